"""The allocator's passes, a folder for each stage. The files beside them are what all stages build on."""
