"""Times what Python, a batch and a rig in lockstep add to the step, each beside the program in the same run.

Usage: python tools/bench_controllers.py GROUSER_PROGRAM
"""

import json
import os
import pty
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import tty
from collections.abc import Callable

import grouser

ROUNDS = 9
ROLLING = {"initial_speed": 20.0}
OUTPUTS = ["vx", "vy", "yaw_rate", "ax", "ay", "side_slip"]
WHEELS = ["axle0_left", "axle0_right", "axle1_left", "axle1_right"]


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def call_overhead_us(steps: int = 20_000) -> float:
    """One step, two inputs and six outputs in each call, less the same steps in one call."""
    sim = grouser.Simulation(set=ROLLING)

    def step_by_step() -> None:
        for _ in range(steps):
            sim.step(1, throttle=0.2, steering_wheel=0.1)
            _ = sim["vx"], sim["vy"], sim["yaw_rate"], sim["ax"], sim["ay"], sim["side_slip"]

    separate = seconds(step_by_step)
    sim.reset()
    return (separate - seconds(lambda: sim.step(steps, throttle=0.2, steering_wheel=0.1))) / steps * 1e6


def batch_ratio(program: str, size: int = 64, steps: int = 10, calls: int = 200) -> float:
    """A batch's steps per second, over those of one `grouser run` on each core at once."""
    cores = len(os.sched_getaffinity(0))
    batch = grouser.Batch(size, set=ROLLING)

    def step_batch() -> None:
        for _ in range(calls):
            batch.step(steps, target_speed=20.0, steering_wheel=0.1)
            batch.read(OUTPUTS)

    rate = size * steps * calls / seconds(step_batch)
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as script:
        print("time,target_speed,steering_wheel\n0,20,0.1", file=script, flush=True)
        duration = size * steps * calls / cores / 1000
        command = [
            program,
            "run",
            "--json",
            "--threads=1",
            "--set=initial_speed=20",
            f"--duration={duration}",
        ]
        runs = [
            subprocess.Popen([*command, "--inputs", script.name], stdout=subprocess.PIPE)
            for _ in range(cores)
        ]
        results = [json.loads(run.communicate()[0]) for run in runs]
    return rate / sum(float(result["steps"] / result["wall_time"]) for result in results)


def exchanges_per_second(program: str, is_udp: bool, count: int = 10_000) -> float:
    """Text messages in lockstep, each of which sends four signals and gets twelve back."""
    replies = [*OUTPUTS, "roll", "steering_wheel", *(f"{wheel}_speed" for wheel in WHEELS)]
    message = (" ".join(f"{wheel}_brake_demand=1.25" for wheel in WHEELS) + "\n").encode()
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    with (
        tempfile.NamedTemporaryFile("w", suffix=".toml") as profile,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        print(f"rig.reply = {replies}", file=profile, flush=True)
        port = "udp://127.0.0.1:0" if is_udp else os.ttyname(theirs)
        command = [program, "drive", "--headless", "--lockstep", "--rig", port, "--controls", profile.name]
        drive = subprocess.Popen(
            [*command, "--set=initial_speed=20"], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        assert drive.stderr is not None
        first_line = drive.stderr.readline()
        if is_udp:
            udp.connect(("127.0.0.1", int(first_line.rsplit(b":", 1)[1])))
        link = udp.fileno() if is_udp else ours

        def exchange_all() -> None:
            for _ in range(count):
                os.write(link, message)
                while not os.read(link, 4096).endswith(b"\n"):
                    pass

        elapsed = seconds(exchange_all)
        drive.terminate()
        drive.communicate()
    os.close(ours)
    os.close(theirs)
    return count / elapsed


def main(program: str) -> None:
    measures: dict[str, Callable[[], float]] = {
        "cost of a call beyond its step, µs": call_overhead_us,
        "batch over native speed": lambda: batch_ratio(program),
        "exchanges per second on a pseudo-terminal": lambda: exchanges_per_second(program, False),
        "exchanges per second over UDP": lambda: exchanges_per_second(program, True),
    }
    for name, measure in measures.items():
        values = [measure() for _ in range(ROUNDS)]
        print(f"{name}: {statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
