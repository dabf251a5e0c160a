"""The model as `.ra` text. docs/reference/ra-format.md gives the grammar."""
