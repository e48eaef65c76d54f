"""Text with one sample a row: its layout, its numbers, which column is the signal and which is the clock."""
