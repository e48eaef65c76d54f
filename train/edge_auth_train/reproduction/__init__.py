"""Both papers' experiments on ECG, beside their published figures and the shipped model."""
