"""The network and recipe of Pinto, Cardoso and Correia, "Secure Triplet Loss for End-to-End Deep Biometrics" (2020)."""
