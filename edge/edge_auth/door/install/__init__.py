"""Checking a door file against this computer, and installing the service."""
