"""A rig with no hardware: it starts grouser on a pseudo-terminal and drives a slalom at 1 kHz.

At the end it prints the round-trip latency, from each message to the reply that carries its `seq`. As a
baseline, it also prints the latency of a bare 1 kHz echo loop on another pseudo-terminal.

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


def open_pty() -> tuple[int, int]:
    """Opens a raw pseudo-terminal, and returns the descriptors of the rig's end and the host's end."""
    rig_end, host_end = pty.openpty()
    tty.setraw(host_end)
    return rig_end, host_end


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
    """Drives a slalom, and returns each message's round-trip latency, in ms.

    A reply also acknowledges all messages before its own.
    """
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
    rig_end, host_end = open_pty()
    with subprocess.Popen([grouser, "drive", "--rig", os.ttyname(host_end), *arguments]) as host:
        # grouser sends nothing until it has received a first message.
        while not select.select([rig_end], [], [], 0.1)[0]:
            os.write(rig_end, b"seq=0\n")
            if host.poll() is not None:
                sys.exit(host.returncode)
        delays = {"grouser": slalom(rig_end, seconds)}
        host.send_signal(signal.SIGINT)
    rig_end, host_end = open_pty()
    multiprocessing.get_context("fork").Process(target=echo, args=[host_end], daemon=True).start()
    delays["bare echo"] = slalom(rig_end, seconds)
    for name, delays_ms in delays.items():
        percentiles = statistics.quantiles(delays_ms, n=100)
        median, p99 = percentiles[49], percentiles[98]
        print(f"{name:<11} median {median:.2f} ms, p99 {p99:.2f} ms, of {len(delays_ms)} messages")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(sys.argv[1], float(sys.argv[2]), sys.argv[3:])
