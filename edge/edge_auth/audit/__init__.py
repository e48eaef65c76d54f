"""The bounded, encrypted and tamper-evident record of what happened."""
