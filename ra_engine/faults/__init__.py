"""Known allocator bugs, each switched on by name."""
