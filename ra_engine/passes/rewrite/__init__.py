"""The passes that rewrite the program before allocation."""
