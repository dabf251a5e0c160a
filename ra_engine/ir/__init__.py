"""The one model of an allocator's run, which the engine and every importer produce."""
