"""A file for each subcommand, imported only when it runs."""
