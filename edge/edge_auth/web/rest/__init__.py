"""The API."""

ROUTERS = []
