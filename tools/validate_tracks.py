"""Checks the tracked vehicles against a measured robot, against Project Chrono, and with odd parameters.

Usage: python3 tools/validate_tracks.py robot TURNS.csv [KEY=VALUE ...]
       python3 tools/validate_tracks.py chrono SPEEDS.csv
       python3 tools/validate_tracks.py parked

docs/tracks.md describes the files and the methods. GROUSER names the program to run.
"""

import csv
import functools
import math
import os
import statistics
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
GROUSER = os.environ.get("GROUSER", str(ROOT / "target/release/grouser"))
# The measured robot's sprocket radius, tread and gear ratio, and the limits in vehicles/tracked-robot.toml.
RADIUS_M, TREAD_M, GEAR_RATIO = 0.0856, 0.606, 34.45
MOTOR_LIMIT_RAD_S, SPEED_DIFFERENCE_M_S = 1600 * math.pi / 30, 0.8
# Chrono's M113 has no converter, losses or air drag, a bevel gear of 2, and shifts at 1500 and 750 rpm.
CHRONO_M113 = """
extends = "m113"
remove = ["converter"]
chassis.drag_area = 0.0
engine = { inertia = 0.01, idle_rpm = 400 }
clutch = { max_torque = 1500.0, launch_rpm = 500 }
[gearbox]
final_drive = 2.0
efficiency = 1.0
inertia = 0.04
shift_time = 0.01
upshift_rpm = [1500, 1500]
downshift_rpm = [750, 750]
"""
# Below this speed, Chrono's engine is under 500 rpm, where it has little torque and a real one stalls.
CHRONO_START_M_S = 2.0
# A parked tank stands still if, in the last of 5 s, it moves less than this.
STILL_M = 0.001

Sample = dict[str, float]


class Refused(Exception):
    """grouser refused its input, or diverged."""


def drive(vehicle: str, script: str, seconds: float, settings: tuple[str, ...] = ()) -> list[Sample]:
    """Drives `vehicle`, a name or the text of a file, on flat ground. Returns the telemetry at 100 Hz."""
    with tempfile.TemporaryDirectory() as folder:
        inputs, log, file = (Path(folder, name) for name in ("in.csv", "out.csv", "vehicle.toml"))
        inputs.write_text(script)
        file.write_text(vehicle if "\n" in vehicle else f'extends = "{vehicle}"')
        command = [GROUSER, "run", f"--vehicle={file}", f"--inputs={inputs}", f"--telemetry={log}"]
        command += [f"--duration={seconds}", "--telemetry-rate=100", "--threads=1"]
        result = subprocess.run(
            command + [f"--set={text}" for text in settings], check=False, capture_output=True, text=True
        )
        if result.returncode != 0:
            raise Refused(result.stderr)
        with log.open() as lines:
            return [{name: float(value) for name, value in row.items()} for row in csv.DictReader(lines)]


def read_numbers(path: str) -> list[list[float]]:
    with open(path, newline="") as lines:
        return [[float(cell) for cell in row] for row in list(csv.reader(lines))[1:]]


@functools.cache
def steering_efficiency(outer: float, inner: float, settings: tuple[str, ...]) -> float:
    """The robot's yaw rate over that with no slip, with its motors at these speeds in rad/s."""
    # At full throttle the faster motor runs at its limit, so the gear ratio sets that track's speed.
    gearing = f"vehicle.gearbox.final_drive={GEAR_RATIO * MOTOR_LIMIT_RAD_S / outer}"
    steering = (outer - inner) / GEAR_RATIO * RADIUS_M / SPEED_DIFFERENCE_M_S
    script = f"time,throttle,steering\n0,{int(outer + inner > 0)},{steering}"
    # The slowest turn must cover a few track lengths before the band's shear is steady.
    seconds = 2 * math.ceil(3 + 1.2 * GEAR_RATIO / (outer * RADIUS_M))
    steady = drive("tracked-robot", script, seconds, (gearing, *settings))[50 * seconds :]
    difference = sum(now["right_sprocket_speed"] - now["left_sprocket_speed"] for now in steady) * RADIUS_M
    return sum(now["yaw_rate"] for now in steady) / (difference / TREAD_M)


def robot(path: str, *settings: str) -> bool:
    def yaw_rates(row: list[float]) -> tuple[float, float, float]:
        """The yaw rate with no slip, that measured and that simulated, all made positive."""
        left, right, left_slip, right_slip = row[:4]
        no_slip = (right - left) / GEAR_RATIO * RADIUS_M / TREAD_M
        outer, inner = (left, right) if abs(left) > abs(right) else (right, left)
        efficiency = steering_efficiency(abs(outer), inner * math.copysign(1, outer), settings)
        measured = no_slip - (right_slip - left_slip) / TREAD_M
        return abs(no_slip), measured * math.copysign(1, no_slip), abs(no_slip) * efficiency

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        turns = list(pool.map(yaw_rates, [row for row in read_numbers(path) if row[0] != row[1]]))
    print("| Yaw rate with no slip, rad/s | Turns | Measured | Simulated | Error | Scatter of one turn |")
    print("|---|---|---|---|---|---|")
    errors = []
    for low in (0.0, 0.2, 0.4, 0.6, 0.8, 1.0):
        high = 1.4 if low == 1.0 else low + 0.2
        band = [turn for turn in turns if low <= turn[0] < high]
        measured, simulated = (statistics.mean(turn[column] for turn in band) for column in (1, 2))
        scatter = statistics.stdev(turn[1] - turn[2] for turn in band) / measured
        errors.append(simulated / measured - 1)
        print(
            f"| {low:.1f} to {high:.1f} | {len(band)} | {measured:.3f} | {simulated:.3f} "
            f"| {errors[-1]:+.1%} | {scatter:.0%} |"
        )
    within = sum(abs(simulated - measured) <= 0.1 * abs(measured) for _, measured, simulated in turns)
    print(f"{within} of {len(turns)} single turns are within 10%")
    return max(map(abs, errors)) <= 0.1


def chrono(path: str) -> bool:
    theirs = [(row[0], row[1]) for row in read_numbers(path)]
    ours = [(now["time"], now["vx"]) for now in drive(CHRONO_M113, "time,throttle\n0,1", theirs[-1][0])]
    theirs, ours = ([point for point in run if point[1] >= CHRONO_START_M_S] for run in (theirs, ours))
    # Both runs are sampled at 100 Hz, and start as they pass the same speed.
    errors = [speed / their_speed - 1 for (_, their_speed), (_, speed) in zip(theirs, ours, strict=False)]
    print("| Chrono's time, s | Chrono, m/s | grouser, m/s | Error |\n|---|---|---|---|")
    for index in range(100, len(errors), 300):
        (time, their_speed), (_, speed) = theirs[index], ours[index]
        print(f"| {time:.1f} | {their_speed:.2f} | {speed:.2f} | {errors[index]:+.1%} |")
    print(f"The errors lie from {min(errors):+.1%} to {max(errors):+.1%}")
    return max(map(abs, errors)) <= 0.05


def numbers_in(value: object, key: str) -> Iterator[tuple[str, float]]:
    """Each number in a TOML value that is not zero or a colour, with its dotted key."""
    if isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            if name not in ("format", "colour"):
                yield from numbers_in(item, f"{key}.{name}")
    elif isinstance(value, int | float) and not isinstance(value, bool) and value != 0:
        yield key, value


def parked() -> bool:
    def outcome(case: tuple[str, float]) -> str:
        key, value = case
        try:
            samples = drive("m113", "time,handbrake,gear\n0,1,N", 5, (f"{key}={value}",))
        except Refused as error:
            names_a_key = "diverged" not in str(error) and "-->" in str(error)
            return "refused" if names_a_key else f"{key}={value}: {error}"
        places = [(now["x"], now["y"], now["z"]) for now in samples[-100:]]
        moved = max(math.dist(places[0], place) for place in places)
        return "still" if moved < STILL_M else f"{key}={value} moves {moved * 1e3:.1f} mm in a second"

    numbers = numbers_in(tomllib.loads((ROOT / "vehicles/m113.toml").read_text()), "vehicle")
    cases = [
        (key, max(round(value * scale), 1) if isinstance(value, int) else value * scale)
        for key, value in numbers
        for scale in (0.1, 0.3, 3, 10)
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = list(pool.map(outcome, cases))
    failures = [text for text in outcomes if text not in ("still", "refused")]
    print(*failures, sep="\n")
    still, refused = outcomes.count("still"), outcomes.count("refused")
    print(f"{still} stand still, {refused} are refused, {len(failures)} fail")
    return not failures


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["robot", path, *settings]:
            sys.exit(not robot(path, *settings))
        case ["chrono", path]:
            sys.exit(not chrono(path))
        case ["parked"]:
            sys.exit(not parked())
        case _:
            sys.exit(__doc__)
