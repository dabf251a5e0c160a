"""Sizes past which input is refused. Each lies well above what real compilers print."""

MAX_REGISTERS = 65_536  # in one file
MAX_OPERAND_BYTES = 4096
MAX_ADDRESS = 1 << 32  # of a byte in any file, spill memory included
