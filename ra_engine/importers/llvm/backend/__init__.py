"""The passes around the allocator, from phi elimination on: a chain in which each is the next one's reference."""
