"""The allocator's passes, one to a file."""
