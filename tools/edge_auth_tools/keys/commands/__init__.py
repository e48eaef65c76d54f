"""One module for each command of `edge-auth-keys`."""
