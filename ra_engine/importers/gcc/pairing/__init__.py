"""Two listings as a reference and its output, with instructions and operands paired."""
