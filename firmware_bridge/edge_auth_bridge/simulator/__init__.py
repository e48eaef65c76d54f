"""Simulated people, and sensors on pseudo-terminals."""
