"""From a trained network to a calibrated int8 bundle."""
