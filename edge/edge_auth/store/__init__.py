"""Encrypted persistence: records, the keys that protect them, and the anchor that shows an older copy."""
