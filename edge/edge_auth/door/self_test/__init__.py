"""The guided test of a door's parts, for its first day on real hardware."""
