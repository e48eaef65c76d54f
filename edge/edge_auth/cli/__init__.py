"""The edge-auth command, one module for each subcommand."""
