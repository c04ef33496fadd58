"""A rig with no hardware: it starts grouser on a pseudo-terminal and drives a slalom at 1 kHz.

At the end it prints the time from each message to the reply with its `seq`, beside that of a bare
1 kHz echo loop on another pseudo-terminal.

Usage: python3 tools/virtual_rig.py PATH_OF_GROUSER SECONDS [arguments of `grouser drive`]
"""

import math
import multiprocessing
import os
import pty
import select
import signal
import statistics
import subprocess
import sys
import time
import tty
from collections import deque

# A little off 1 ms, so that messages meet the host's ticks at every phase.
INTERVAL_S = 0.001013


def open_line() -> tuple[int, int]:
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    return ours, theirs


def echo(port: int) -> None:
    """Answers the newest message once a millisecond, and does nothing else."""
    due, pending = time.monotonic(), b""
    while True:
        due += 0.001
        time.sleep(max(due - time.monotonic(), 0))
        if select.select([port], [], [], 0)[0]:
            *lines, pending = (pending + os.read(port, 4096)).split(b"\n")
            os.write(port, lines[-1].split()[-1] + b"\n" if lines else b"")


def slalom(port: int, seconds: float) -> list[float]:
    """Returns each message's delay, in ms. A reply also answers all messages before its own."""
    start, seq, pending, delays_ms = time.monotonic(), 0, b"", []
    unanswered: deque[tuple[int, float]] = deque()
    while (now := time.monotonic()) < start + seconds:
        if now >= start + seq * INTERVAL_S:
            seq += 1
            unanswered.append((seq, now))
            os.write(port, f"steering={0.15 * math.sin(now - start):.4f} throttle=0.3 seq={seq}\n".encode())
        elif select.select([port], [], [], start + seq * INTERVAL_S - now)[0]:
            *lines, pending = (pending + os.read(port, 4096)).split(b"\n")
            while (
                lines and unanswered and unanswered[0][0] <= int(lines[-1].split()[0].removeprefix(b"seq="))
            ):
                delays_ms.append(1e3 * (time.monotonic() - unanswered.popleft()[1]))
    return delays_ms


def main(grouser: str, seconds: float, arguments: list[str]) -> None:
    ours, theirs = open_line()
    with subprocess.Popen([grouser, "drive", "--rig", os.ttyname(theirs), *arguments]) as host:
        # The host says nothing until the rig has spoken.
        while not select.select([ours], [], [], 0.1)[0]:
            os.write(ours, b"seq=0\n")
            if host.poll() is not None:
                sys.exit(host.returncode)
        delays = {"grouser": slalom(ours, seconds)}
        host.send_signal(signal.SIGINT)
    ours, theirs = open_line()
    multiprocessing.get_context("fork").Process(target=echo, args=[theirs], daemon=True).start()
    delays["bare echo"] = slalom(ours, seconds)
    for name, delays_ms in delays.items():
        cuts = statistics.quantiles(delays_ms, n=100)
        print(f"{name:<11} median {cuts[49]:.2f} ms, p99 {cuts[98]:.2f} ms, of {len(delays_ms)} messages")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(sys.argv[1], float(sys.argv[2]), sys.argv[3:])
