"""Bytes and files to timed samples, and a sensor simulator."""
