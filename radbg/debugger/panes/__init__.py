"""What each pane shows at the cursor, which `info` also prints. One file a pane."""
