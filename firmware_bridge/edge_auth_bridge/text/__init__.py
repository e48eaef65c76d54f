"""The grammar of a line of text, which a port and a file share. Free of I/O."""
