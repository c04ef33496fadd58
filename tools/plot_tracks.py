"""Regenerates the plots of docs/tracks.md from drives of the real binary, and prints their figures.

Usage: python3 tools/plot_tracks.py [path of grouser]
"""

import csv
import math
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from statistics import fmean
from typing import Any

import matplotlib.pyplot as plt

ROOT = Path(__file__).resolve().parent.parent
GROUSER = sys.argv[1] if len(sys.argv) > 1 else str(ROOT / "target/release/grouser")
GRAVITY = 9.80665
TANKS = ["m113", "mbt"]
SETTLING_S, MEASURING_S = 36, 4


class Tank:
    """A built-in tracked vehicle, with the dimensions and mass that the theory needs, read from its file."""

    def __init__(self, name: str) -> None:
        spec: dict[str, Any] = tomllib.loads((ROOT / "vehicles" / f"{name}.toml").read_text())
        tracks, wheels = spec["tracks"], spec["tracks"]["road_wheels"]
        self.name = name
        self.tread_m: float = tracks["tread"]
        self.radius_m: float = tracks["sprocket"]["teeth"] * tracks["shoe"]["pitch"] / math.tau
        self.wheels_m: list[float] = [x - fmean(wheels["positions"]) for x in wheels["positions"]]
        self.mass_kg: float = (
            sum(spec[part]["mass"] for part in ("chassis", "turret", "gun") if part in spec)
            + sum(tracks["shoes"]) * tracks["shoe"]["mass"]
            + 2 * (len(self.wheels_m) * (wheels["mass"] + wheels["arm_mass"]) + tracks["idler"]["mass"])
        )

    def steady_state(self, throttle: float, steering: float, gear: str, *settings: str) -> dict[str, float]:
        """The mean of each telemetry channel at the end of a drive with fixed controls."""
        with tempfile.TemporaryDirectory() as folder:
            script, log = Path(folder, "in.csv"), Path(folder, "out.csv")
            rows = f"0,{throttle},0,{gear}\n3,{throttle},0,{gear}\n4,{throttle},{steering},{gear}\n"
            script.write_text("time,throttle,steering,gear\n" + rows)
            command = [GROUSER, "run", "--vehicle", self.name, "--inputs", str(script)]
            command += ["--duration", str(SETTLING_S + MEASURING_S), "--telemetry", str(log)]
            command += ["--telemetry-rate", "500", *(f"--set={setting}" for setting in settings)]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            with log.open() as lines:
                samples = [row for row in csv.DictReader(lines) if float(row["time"]) > SETTLING_S]
        return {name: fmean(float(row[name]) for row in samples) for name in samples[0]}

    def resistance_percent(self, mean: dict[str, float]) -> float:
        """Running resistance as a percentage of the weight: the sprockets' pull, less the inertial force."""
        pull = (mean["left_sprocket_torque"] + mean["right_sprocket_torque"]) / self.radius_m
        return 100 * (pull - self.mass_kg * mean["ax"]) / (self.mass_kg * GRAVITY)

    def skidding_torque_nm(self, friction: float, is_combined: bool) -> float:
        """Half the difference of the sprocket torques in a skid turn, for equal loads on the road wheels.

        With `is_combined`, friction opposes each wheel's total sliding velocity; without, it acts only
        sideways.
        """
        grip = friction * self.mass_kg * GRAVITY / (2 * len(self.wheels_m))
        if not is_combined:
            return 2 * grip * sum(abs(x) for x in self.wheels_m) / self.tread_m * self.radius_m
        # Each track slides about an instantaneous centre `a` metres to its side. Find the offset at which
        # the moment of the thrust balances the turning resistance.
        for a in (mm / 1000 for mm in range(1, 5000)):
            thrust = grip * sum(a / math.hypot(x, a) for x in self.wheels_m)
            if thrust * self.tread_m >= 2 * grip * sum(x * x / math.hypot(x, a) for x in self.wheels_m):
                return thrust * self.radius_m
        raise ValueError(f"{self.name} is too long to turn")


def plot_resistance(tanks: list[Tank]) -> None:
    figure, axes = plt.subplots(figsize=(6.5, 3.4), layout="constrained")
    axes.axhspan(2, 6, color="0.92")
    for tank in tanks:
        controls = [(0.12, "1"), (0.2, "1"), (0.25, "2"), (0.4, "3"), (0.5, "D"), (0.7, "D"), (1.0, "D")]
        means = [tank.steady_state(throttle, 0, gear) for throttle, gear in controls]
        points = sorted((mean["vx"], tank.resistance_percent(mean)) for mean in means)
        print(tank.name, "m/s and %:", [(round(speed, 1), round(share, 2)) for speed, share in points])
        axes.plot(*zip(*points, strict=True), "o-", label=tank.name)
    axes.set(xlabel="speed (m/s)", ylabel="sprocket pull (% of weight)", xlim=(0, 20), ylim=(0, 7))
    axes.legend()
    figure.savefig(ROOT / "docs/images/track-resistance.png")


def plot_steering(tanks: list[Tank]) -> None:
    figure, panels = plt.subplots(1, len(tanks), figsize=(9, 3.6), layout="constrained")
    for tank, axes in zip(tanks, panels, strict=True):
        means = [tank.steady_state(0.45, steering, "1") for steering in (0.05, 0.1, 0.2, 0.4, 0.7, 0.9)]
        radii = [mean["vx"] / mean["yaw_rate"] for mean in means]
        rolling = fmean(mean["left_sprocket_torque"] + mean["right_sprocket_torque"] for mean in means) / 2
        for side, sign, label in (("right", 1, "outer"), ("left", -1, "inner")):
            axes.semilogx(radii, [mean[f"{side}_sprocket_torque"] / 1e3 for mean in means], "o-", label=label)
            for is_combined, style, name in ((True, "--", "combined sliding"), (False, ":", "sideways only")):
                torque = (rolling + sign * tank.skidding_torque_nm(0.9, is_combined)) / 1e3
                axes.axhline(torque, color="0.3", linestyle=style, label=name if sign < 0 else None)
        halves = [(mean["right_sprocket_torque"] - mean["left_sprocket_torque"]) / 2 for mean in means]
        ratios = [round(half / tank.skidding_torque_nm(0.9, True), 2) for half in halves]
        print(tank.name, "radius and share of theory:", list(zip(map(round, radii), ratios, strict=True)))
        axes.set(title=tank.name, xlabel="turning radius (m)", ylabel="sprocket torque (kN·m)")
        axes.legend(loc="center")
    figure.savefig(ROOT / "docs/images/track-steering.png")


if __name__ == "__main__":
    all_tanks = [Tank(name) for name in TANKS]
    plot_resistance(all_tanks)
    plot_steering(all_tanks)
