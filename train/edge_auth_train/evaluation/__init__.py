"""Protocols, scores and error rates, all through the device's own code. Nothing here needs TensorFlow."""
