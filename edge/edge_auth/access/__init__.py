"""Who may come in, and when: badges, PINs, schedules, expiry and suspension."""
