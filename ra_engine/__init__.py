"""Allocate registers, import compilers' runs, validate them, and store them as traces."""
