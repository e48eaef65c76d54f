"""The device's side of key rotation, and the files that carry it."""
