"""One module per file format. Each has `read(contents, options)`, which returns None for a file of another kind."""
