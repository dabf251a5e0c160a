"""Running compilers so that they print their logs."""
