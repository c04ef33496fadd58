"""Turns the hand wheel of an FMU by 30 degrees at 80 km/h, with two loads, and prints the response.

Usage: python tools/lab/step_steer.py sedan.fmu
"""

import sys

import numpy as np
from fmpy import simulate_fmu  # type: ignore[import-untyped]

SPEED = 80 / 3.6


def main(path: str) -> None:
    rows = [(time, np.radians(angle), SPEED) for time, angle in [(0, 0), (1, 0), (1.1, 30), (5, 30)]]
    steering = np.array(rows, dtype=[("time", float), ("steering_wheel", float), ("target_speed", float)])
    for mass in [1400, 1900]:
        start = {"vehicle.chassis.mass": mass, "initial_speed": SPEED}
        result = simulate_fmu(path, stop_time=5, output_interval=0.01, start_values=start, input=steering)
        yaw_rate, roll = (np.degrees(result[name][-1]) for name in ["yaw_rate", "roll"])
        print(f"{mass} kg: {yaw_rate:.1f} deg/s, {result['ay'][-1]:.2f} m/s², {roll:.2f} deg of roll")


if __name__ == "__main__":
    main(sys.argv[1])
