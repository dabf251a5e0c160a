"""Compare two runs, or two passes of one."""
