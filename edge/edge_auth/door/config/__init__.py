"""The door file: its tables, and reading it with a line and a fix for each mistake."""
