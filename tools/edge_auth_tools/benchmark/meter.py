"""Run a command, and print its wall time, CPU time and peak memory in kB.

Linux starts a child's peak memory at that of its parent, so the parent must be a small program of its own.
"""

import os
import sys
import time

if __name__ == "__main__":
    started_s = time.perf_counter()
    silence = (os.POSIX_SPAWN_OPEN, sys.stdout.fileno(), os.devnull, os.O_WRONLY, 0)
    _, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=[silence]), 0)
    print(time.perf_counter() - started_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
    sys.exit(os.waitstatus_to_exitcode(status))
