"""The one access decision: `machine` makes it without I/O, and `authenticator` connects it to the store and the log."""
