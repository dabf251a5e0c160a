"""The forward state of each register and slot, for the panes. It gives no verdict."""
