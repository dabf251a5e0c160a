"""The passes around the allocator, as a chain in which each is the next one's reference."""
