"""Each row is a function from the workbench to its findings."""
