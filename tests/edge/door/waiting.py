"""Tests wait for what they expect, for far longer than it should take, and never for a fixed time."""

import time

PATIENCE_S = 30


def until(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "waited in vain"
        time.sleep(0.01)
    return result


class Inbox(list):
    """Takes the place of the service's inbox."""

    def post(self, message):
        self.append(message)

    def take(self, kind, **fields):
        """Wait for such a message, and forget it and all before it."""

        def fits(message):
            return isinstance(message, kind) and all(getattr(message, key) == value for key, value in fields.items())

        message = until(lambda: next(filter(fits, self), None))
        del self[: self.index(message) + 1]
        return message

    def take_fault(self):
        return until(lambda: next((m.problem for m in self if getattr(m, "problem", None)), None))
