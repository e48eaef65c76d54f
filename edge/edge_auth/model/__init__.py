"""The int8 network and the bundle that it ships in."""
