"""One member list for several doors: the office shares it, and the doors send back their logs."""
