"""One page on a bundle's accuracy and on how well its templates protect people."""
