"""RTL as text and as trees, and the registers that it names."""
