"""The bounded, tamper-evident record of what happened."""
