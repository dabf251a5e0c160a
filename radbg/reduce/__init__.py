"""Shrink a failing case to a few lines that fail in the same way."""
