"""Which recordings to train on, and the beats in them."""
