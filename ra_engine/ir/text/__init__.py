"""The model as `.ra` text. docs/ra-format.md gives the grammar."""
