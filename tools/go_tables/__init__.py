"""Generates the table of Go's machines from its toolchains' own sources."""
