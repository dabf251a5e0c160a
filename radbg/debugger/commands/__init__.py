"""The debugger's commands. registry.py lists them."""
