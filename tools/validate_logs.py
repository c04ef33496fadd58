"""Fits two measured cars to one log each, and scores them on their other logs beside a linear model.

It writes the fitted files in tools/validation and the plot in docs/images, and prints the tables of
docs/validation.md. grouser's scores are worked out again here, from its telemetry.

Usage: python3 tools/validate_logs.py FOLDER [path of grouser]
FOLDER holds the logs, in `ferrari-250lm` and `genesis`.
"""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray
from scipy import optimize, signal  # type: ignore[import-untyped]

ROOT = Path(__file__).resolve().parent.parent
VEHICLES = ROOT / "tools" / "validation"
CHANNELS = {"yaw_rate": "Yaw rate, rad/s", "vy": "Lateral velocity, m/s", "ay": "Lateral acceleration, m/s²"}
FILTER_HZ = 3.0
# The linear model is singular at rest, so its slip angles use at least this speed, m/s.
MIN_SPEED = 0.5

Array = NDArray[np.float64]
Columns = dict[str, Array]


@dataclass(frozen=True)
class Car:
    name: str
    # The log that is fitted, and then the others.
    logs: tuple[str, ...]
    # The flags of each `grouser fit` in turn, with the suffix of the file that it writes.
    fits: tuple[tuple[str, str], ...]
    # The mass in kg, and the distances from the centre of mass to the front and the rear axle in m.
    mass: float
    front: float
    rear: float
    # The steering's column, and the road wheels' angle in radians for each unit of it.
    steering: tuple[str, float]


FERRARI = Car(
    "ferrari-250lm",
    ("lap-2", "lap-1", "lap-4"),
    (
        (
            "--fixed-logger --vary vehicle.axle.0.tyre.cornering_stiffness"
            " --vary vehicle.axle.1.tyre.cornering_stiffness --vary vehicle.axle.0.tyre.peak_grip=1.1..1.6"
            " --vary vehicle.chassis.inertia.2 --vary vehicle.chassis.centre_of_mass.1=-0.1..0.1"
            " --vary vehicle.axle.0.downforce_area=-1..1 --vary vehicle.chassis.centre_of_mass.2=0.35..0.55"
            " --vary vehicle.logger.offset.road_wheel_angle=-0.02..0.02"
            " --vary vehicle.logger.heading=-0.02..0.02",
            "",
        ),
    ),
    982.0,
    1.33,
    1.07,
    ("road_wheel_angle", 1.0),
)
# The road is banked, which upsets vy and ay far more than the yaw rate. So the car is fitted to that, and
# only the logger to the other two.
GENESIS = Car(
    "genesis",
    ("fast", "slow", "auto-fast-1"),
    (
        (
            "--channel yaw_rate --vary vehicle.axle.0.tyre.cornering_stiffness --vary vehicle.steering.ratio",
            "-yaw",
        ),
        (
            "--channel vy,ay --fixed-logger --vary vehicle.logger.heading=-0.05..0.05"
            " --vary vehicle.logger.offset.ay=-2..2 --vary vehicle.logger.lever_arm.x=-2..2",
            "",
        ),
    ),
    2303.1,
    1.5213,
    1.4987,
    ("steering_wheel", np.pi / 180.0 / 15.87),
)


def read(path: Path) -> Columns:
    names = [heading.split(" (")[0] for heading in path.read_text().partition("\n")[0].split(",")]
    return dict(zip(names, np.loadtxt(path, delimiter=",", skiprows=1).T, strict=True))


def filtered(values: Array, log: Columns) -> Array:
    rate = 1.0 / np.median(np.diff(log["time"]))
    return np.asarray(signal.filtfilt(*signal.butter(2, FILTER_HZ, fs=rate), values))


def normalised_errors(model: Columns, log: Columns, channel: str) -> Array:
    return filtered(model[channel] - log[channel], log) / np.std(filtered(log[channel], log))


def score(model: Columns, log: Columns, channel: str) -> float:
    return float(np.sqrt(np.mean(normalised_errors(model, log, channel) ** 2)))


def linear_model(car: Car, log: Columns, values: Array) -> Columns:
    """The linear single-track model, at the log's speed, seen by a logger with offsets and a delay.

    `values` are the axles' cornering stiffnesses and the yaw inertia, each over the mass, the steering's gain
    and offset, and the logger's lever arm, heading, delay, gain in ay, and offsets in yaw rate and ay.
    """
    front, rear, inertia, gain, offset, arm, heading, delay, ay_gain, yaw_offset, ay_offset = values
    time, speed = log["time"], np.maximum(log["vx"], MIN_SPEED)
    steer = gain * signal.medfilt(log[car.steering[0]], 3) * car.steering[1] - offset
    # d[vy, r]/dt = A [vy, r] + B, by the trapezoidal rule.
    balance = (rear * car.rear - front * car.front) / speed
    damping = (front * car.front**2 + rear * car.rear**2) / speed
    a = np.array([[-(front + rear) / speed, balance - log["vx"]], [balance / inertia, -damping / inertia]])
    a = a.transpose(2, 0, 1)
    b = np.outer(steer * log["vx"] / speed, [front, front * car.front / inertia])
    half = np.diff(time)[:, None, None] / 2.0
    inverse = np.linalg.inv(np.eye(2) - half * a[1:])
    maps = np.concatenate(
        [inverse @ (np.eye(2) + half * a[:-1]), inverse @ (half * (b[1:] + b[:-1])[..., None])], 2
    )
    states = [(float(log["vy"][0]), float(log["yaw_rate"][0]))]
    for upper, lower in maps.tolist():
        vy, r = states[-1]
        states.append((upper[0] * vy + upper[1] * r + upper[2], lower[0] * vy + lower[1] * r + lower[2]))
    state = np.array(states)
    rates = (a @ state[..., None])[..., 0] + b
    readings = {
        "yaw_rate": state[:, 1] + yaw_offset,
        "vy": state[:, 0] + arm * state[:, 1] - heading * log["vx"],
        "ay": ay_gain * (rates[:, 0] + log["vx"] * state[:, 1] + arm * rates[:, 1]) + ay_offset,
    }
    return {name: np.interp(time - delay, time, reading) for name, reading in readings.items()}


def fit_linear_model(car: Car, log: Columns) -> Array:
    """Least squares on all three channels. As in grouser's fit, each ends up weighed by its own error."""
    values = np.array([70.0, 110.0, 1.8, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0])
    scales = np.array([10.0, 10.0, 0.3, 0.1, 0.002, 0.3, 0.005, 0.03, 0.05, 0.005, 0.3])
    weights = dict.fromkeys(CHANNELS, 1.0)

    def residuals(values: Array) -> Array:
        model = linear_model(car, log, values)
        return np.concatenate([weights[name] * normalised_errors(model, log, name) for name in CHANNELS])

    for _ in range(3):
        values = optimize.least_squares(residuals, values, x_scale=scales, ftol=1e-5).x
        weights.update({name: 1.0 / score(linear_model(car, log, values), log, name) for name in CHANNELS})
    return values


def grouser(binary: str, *arguments: str | Path) -> dict[str, Any]:
    done = subprocess.run([binary, *arguments, "--json"], capture_output=True, text=True, cwd=VEHICLES)
    if done.returncode != 0:
        sys.exit(done.stderr)
    result: dict[str, Any] = json.loads(done.stdout)
    return result


def fit(binary: str, car: Car, log: Path) -> None:
    """Writes the car's fitted files. Their comments name the log, so it is linked under its bare name."""
    vehicle, link = f"{car.name}-start.toml", VEHICLES / log.name
    link.symlink_to(log)
    try:
        for flags, suffix in car.fits:
            output = f"{car.name}{suffix}.toml"
            files = ("--vehicle", vehicle, "--log", link.name, "--output", output, "--overwrite")
            grouser(binary, "fit", *files, *flags.split())
            vehicle = output
    finally:
        link.unlink()


def simulate(binary: str, car: Car, path: Path, log: Columns) -> Columns:
    """grouser's readings at the log's times. It fails if they do not give the scores that grouser prints."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "telemetry.csv"
        result = grouser(
            binary, "compare", "--vehicle", f"{car.name}.toml", "--log", path, "--telemetry", file
        )
        telemetry = read(file)
    model = {name: np.interp(log["time"], telemetry["time"], telemetry[name]) for name in CHANNELS}
    for name in CHANNELS:
        printed, found = result["channels"][name]["normalised"], score(model, log, name)
        if abs(printed - found) > 0.003:
            sys.exit(f"{path}: grouser scores {name} at {printed:.4f}, but its telemetry gives {found:.4f}")
    return model


def plot(log: Columns, ours: Columns, linear: Columns) -> None:
    figure, axes = plt.subplots(len(CHANNELS), sharex=True, figsize=(11, 7), layout="constrained")
    for axis, (name, label) in zip(axes, CHANNELS.items(), strict=True):
        for source, title, colour in (
            (linear, "Linear model", "0.7"),
            (log, "Measured", "C0"),
            (ours, "grouser", "C1"),
        ):
            axis.plot(log["time"], filtered(source[name], log), color=colour, linewidth=1, label=title)
        axis.set(ylabel=label, xlim=(0, log["time"][-1]))
    axes[0].legend(loc="lower center", bbox_to_anchor=(0.5, 1.0), ncols=3, frameon=False)
    axes[-1].set_xlabel("Time, s")
    figure.savefig(ROOT / "docs" / "images" / "ferrari.png", dpi=90)


def compare_laps(binary: str, folder: Path) -> None:
    """Prints the Ferrari's keys from each of two laps, with their difference in standard errors of it."""
    start = ("fit", "--vehicle", f"{FERRARI.name}-start.toml", *FERRARI.fits[0][0].split(), "--log")
    laps = [grouser(binary, *start, folder / FERRARI.name / f"lap-{number}.csv")["keys"] for number in (2, 4)]
    print("\n| Key | Lap 2 | Lap 4 | Difference, in standard errors |\n|---|---|---|---|")
    for pair in zip(*laps, strict=True):
        cells = " | ".join(f"{key['value']:.4g} ± {key['standard_error']:.2g}" for key in pair)
        distance = abs(pair[0]["value"] - pair[1]["value"]) / np.hypot(
            *(key["standard_error"] for key in pair)
        )
        print(f"| `{pair[0]['key']}` | {cells} | {distance:.1f} |")


def main(folder: Path, binary: str) -> None:
    print("| Log | Yaw rate | Linear | Lateral velocity | Linear | Lateral acceleration | Linear |")
    print("|---|---|---|---|---|---|---|")
    for car in (FERRARI, GENESIS):
        paths = [folder / car.name / f"{name}.csv" for name in car.logs]
        fit(binary, car, paths[0])
        values = fit_linear_model(car, read(paths[0]))
        for path in paths:
            log = read(path)
            models = simulate(binary, car, path, log), linear_model(car, log, values)
            cells = " | ".join(f"{score(model, log, name):.1%}" for name in CHANNELS for model in models)
            print(
                f"| {car.name}, `{path.stem}`{', fitted' if path == paths[0] else ''} | {cells} |", flush=True
            )
            if path.stem == "lap-4":
                plot(log, *models)
    compare_laps(binary, folder)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), str(Path(sys.argv[2]).resolve()) if len(sys.argv) == 3 else "grouser")
