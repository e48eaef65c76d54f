"""Data sets, networks, losses, int8 export, evaluation and reports."""
