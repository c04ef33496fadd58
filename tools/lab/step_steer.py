"""Turns the hand wheel of an FMU by 30 degrees at 80 km/h, with two loads, and prints the response.

Usage: python tools/lab/step_steer.py sedan.fmu
"""

import sys

import numpy as np
from fmpy import simulate_fmu  # type: ignore[import-untyped]


def main(path: str) -> None:
    rows = [(0.0, 0.0), (1.0, 0.0), (1.1, np.radians(30)), (5.0, np.radians(30))]
    steering = np.array(rows, dtype=[("time", float), ("steering_wheel", float)])
    for mass in [1400, 1900]:
        start = {"vehicle.chassis.mass": mass, "initial_speed": 80 / 3.6, "target_speed": 80 / 3.6}
        result = simulate_fmu(path, stop_time=5, output_interval=0.01, start_values=start, input=steering)
        print(f"{mass} kg: {np.degrees(result['yaw_rate'][-1]):.1f} deg/s, {result['ay'][-1]:.2f} m/s²")


if __name__ == "__main__":
    main(sys.argv[1])
