"""One adapter for each piece of hardware at the door."""
