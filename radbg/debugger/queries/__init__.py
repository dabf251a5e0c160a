"""Questions about a pass that commands and panes share."""
