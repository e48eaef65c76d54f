"""Keys, polar bits and Hamming distances."""
