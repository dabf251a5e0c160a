"""The debugger's core. It answers commands and knows no screen."""
