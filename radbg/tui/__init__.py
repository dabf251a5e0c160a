"""The terminal app. It draws the debugger's answers and computes none."""
