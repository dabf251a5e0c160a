"""Compilers' logs as runs, one package to a compiler."""
