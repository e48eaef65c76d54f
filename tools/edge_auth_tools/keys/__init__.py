"""The offline key tool."""
