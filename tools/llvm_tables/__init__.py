"""Generates ra_engine/targets/llvm/tables from LLVM itself; docs/internals/llvm-tables.md says how."""
