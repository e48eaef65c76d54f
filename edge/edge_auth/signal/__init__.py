"""From timed samples to beats and a verdict on their quality."""
