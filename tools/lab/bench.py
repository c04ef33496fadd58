"""Measures the timing of CAN frames beside a bare loop's, and what an FMU adds to the step.

Usage: python tools/lab/bench.py GROUSER_PROGRAM
"""

import os
import pty
import select
import subprocess
import sys
import tempfile
import time
import tty
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

LAB = Path(__file__).parent
CYCLE, SECONDS = 0.01, 20
# How each line of the `Motion` message starts.
MOTION = b"t100"


def bare_loop(port: int) -> None:
    start = time.monotonic()
    for count in range(round(SECONDS / CYCLE)):
        time.sleep(max(start + count * CYCLE - time.monotonic(), 0))
        os.write(port, MOTION + b"80000000000000000\r")
    os._exit(0)


def frame_timing(program: str) -> None:
    """The error of a frame is how far its arrival is from the median one's place in the cycle."""
    (own, own_port), (bare, bare_port) = pty.openpty(), pty.openpty()
    tty.setraw(bare_port)
    bus = ["--can", os.ttyname(own_port), "--can-map", str(LAB / "car.toml")]
    child = subprocess.Popen(
        [program, "drive", "--headless", "--terrain", "flat", "--duration", str(SECONDS), *bus]
    )
    if os.fork() == 0:
        bare_loop(bare_port)
    arrivals: dict[int, list[float]] = {own: [], bare: []}
    while child.poll() is None:
        ready, now = select.select([own, bare], [], [], 0.1)[0], time.monotonic()
        for port in ready:
            arrivals[port] += [now] * os.read(port, 65536).count(MOTION)
    for name, port in [("grouser", own), ("bare loop", bare)]:
        lag = np.array(arrivals[port]) - CYCLE * np.arange(len(arrivals[port]))
        errors = np.percentile(abs(lag - np.median(lag)), [50, 99, 100]) * 1e3
        print(f"{name}: {len(lag)} frames; p50, p99 and greatest error: {errors.round(3)} ms")


def fmu_overhead(program: str, folder: Path) -> None:
    subprocess.run([program, "fmu", "--set", "initial_speed=20", "--output", folder / "a.fmu"], check=True)
    subprocess.run(["cc", "-O2", "-o", folder / "host", LAB / "fmu_overhead.c", "-ldl"], check=True)
    zipfile.ZipFile(folder / "a.fmu").extractall(folder)
    model = ElementTree.parse(folder / "modelDescription.xml").getroot()
    references = {it.attrib["name"]: it.attrib["valueReference"] for it in model.iter("Float64")}
    names = ["throttle", "steering", "vx", "vy", "yaw_rate", "ax", "ay", "side_slip"]
    command = [str(folder / "host"), str(next(folder.glob("binaries/*/*"))), str(folder / "resources")]
    command += [model.attrib["instantiationToken"], *(references[name] for name in names)]
    apart, together = np.loadtxt(subprocess.check_output(command, text=True).splitlines()).T
    step, extra = np.median(together), np.median(apart - together)
    print(f"FMU: a step takes {step:.2f} µs, and {extra:.2f} µs more in its own call")


if __name__ == "__main__":
    frame_timing(sys.argv[1])
    with tempfile.TemporaryDirectory() as name:
        fmu_overhead(sys.argv[1], Path(name))
