"""`edge-auth demo --web`: the real page, stores and door services, with simulated parts, people and broker."""
