"""Training the quality gate's network on real hearts and on faults made from them."""
