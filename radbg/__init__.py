"""The debugger: questions a trace."""
