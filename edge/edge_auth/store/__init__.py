"""The encrypted store of people, and the lockout that guards it."""
