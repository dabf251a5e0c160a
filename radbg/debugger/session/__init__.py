"""Sessions: their files, and playing them again."""
