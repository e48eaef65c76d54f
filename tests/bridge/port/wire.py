"""A serial line on a pseudo-terminal, on which the baud matters and opening resets the board."""

import os
import select
import termios
import threading
import time
import tty
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

from edge_auth_bridge.recording import join

SPEEDS = {getattr(termios, name): int(name[1:]) for name in dir(termios) if name[0] == "B" and name[1:].isdigit()}


def mishear(data, sent_baud, heard_baud):
    """What a UART at one speed makes of bytes sent at another."""
    if sent_baud == heard_baud:
        return data
    bits = [bit for byte in data for bit in (0, *(byte >> shift & 1 for shift in range(8)), 1)]
    step, heard, at = sent_baud / heard_baud, bytearray(), 0.0
    while at + 9.5 * step < len(bits):
        if bits[int(at)]:
            at = int(at) + 1
            continue
        heard.append(sum(bits[int(at + (1.5 + shift) * step)] << shift for shift in range(8)))
        at += 9.5 * step
        while int(at) < len(bits) and not bits[int(at)]:
            at = int(at) + 1
    return bytes(heard)


class Wire:
    """`board(received, now_s)` returns the bytes to send. With `baud`, any other speed garbles both directions."""

    def __init__(self, board, *, baud=None, boot_s=0.0, burst_s=0.02):
        self.board, self.baud, self.boot_s, self.burst_s = board, baud, boot_s, burst_s
        self.received = b""
        self._board_end, self._port_end = os.openpty()
        tty.setraw(self._port_end)
        os.set_blocking(self._board_end, False)
        self.port = os.ttyname(self._port_end)
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._thread.join()
        self._receive()
        os.close(self._board_end)
        os.close(self._port_end)

    def _receive(self):
        received = os.read(self._board_end, 1024) if select.select([self._board_end], [], [], 0)[0] else b""
        self.received += received
        return received

    def _serve(self):
        started_s = time.monotonic() + self.boot_s
        while not self._stopped.wait(self.burst_s):
            received, now_s = self._receive(), time.monotonic() - started_s
            if now_s > 0:
                host_baud = SPEEDS.get(termios.tcgetattr(self._port_end)[4], 250000)
                own_baud = self.baud or host_baud
                sent = self.board(mishear(received, host_baud, own_baud), now_s)
                with suppress(BlockingIOError):
                    os.write(self._board_end, mishear(sent, own_baud, host_baud))


def replay(data, bytes_hz):
    """A board that sends these bytes at a steady pace, then nothing."""
    sent = 0

    def board(_, now_s):
        nonlocal sent
        start, sent = sent, int(now_s * bytes_hz)
        return data[start:sent]

    return board


def listen(sensor, seconds):
    """So many seconds of signal."""
    chunks = [sensor.read(0.2)]
    while sum(chunk.seconds for chunk in chunks) < seconds:
        chunks.append(sensor.read(0.2))
    return join(chunks)


def likeness(heard, original):
    """The correlation of what was heard with the best-matching stretch of the original, each at its own rate."""
    present = np.flatnonzero(np.isfinite(heard.samples))
    times_s, grid_s = present / heard.rate_hz, np.arange(len(original.samples)) / original.rate_hz
    shifts_s = np.arange(-0.5, original.seconds - heard.seconds, 0.002)
    return max(
        np.corrcoef(heard.samples[present], np.interp(times_s + shift_s, grid_s, original.samples))[0, 1]
        for shift_s in shifts_s
    )


def side_by_side(jobs, home):
    """Finished futures of jobs that spend their time waiting for real time to pass."""
    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(len(jobs)) as pool:
        patch.setenv("XDG_CACHE_HOME", str(home))
        return {name: pool.submit(job) for name, job in jobs.items()}
