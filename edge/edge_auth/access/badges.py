"""One spelling for each badge, however a reader or a person writes it."""

from edge_auth.errors import UsageError

MAX_BADGE_LENGTH = 64


def normalise_badge(text: str) -> str:
    """Readers pad with zeros and differ in case: `00004a11` and `4A11` are one badge."""
    badge = text.strip()
    if not (0 < len(badge) <= MAX_BADGE_LENGTH and badge.isascii() and badge.isprintable()):
        raise UsageError(
            f"A badge is 1 to {MAX_BADGE_LENGTH} plain letters, digits or signs, as the reader sends them. "
            "Show it to the reader, and `edge-auth log` gives its number."
        )
    return badge.upper().lstrip("0 ") or "0"
