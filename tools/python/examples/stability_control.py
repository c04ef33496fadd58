"""A stability controller that gets the sedan through FMVSS 126's sine with dwell, where it would spin.

Usage: python stability_control.py [REPLAY.mcap]
"""

import math
import sys

import numpy as np

import grouser

AMPLITUDE = math.radians(200)
PERIOD = 0.01  # s
STEER_END = 1 / 0.7 + 0.5  # s
SENSORS = {
    "imu": {"rate": 100, "delay": "10 ms", "gyroscope": {"noise": 0.002}},
    "gnss": {"rate": 10, "delay": "100 ms", "velocity": {"noise": 0.05}},
}


def steering_wheel(time: float) -> float:
    """One period of a 0.7 Hz sine, which dwells for 0.5 s at its second peak."""
    dwelt = min(max(time - 0.75 / 0.7, 0.0), 0.5)
    return AMPLITUDE * math.sin(2 * math.pi * 0.7 * (time - dwelt)) if time < STEER_END else 0.0


def brake_demands(sim: grouser.Simulation, angle: float) -> dict[str, float]:
    """Brakes the outer front wheel while the car yaws faster than its steering, or its grip, allows."""
    speed, yaw_rate = max(math.hypot(sim["gnss_vx"], sim["gnss_vy"]), 1.0), sim["imu_yaw_rate"]
    limit = 8.5 / speed
    wanted = min(max(speed * angle / 16.0 / (2.76 + 0.002 * speed**2), -limit), limit)
    excess = math.copysign(1.0, yaw_rate) * (yaw_rate - wanted) - 0.05
    torque = min(max(8000.0 * excess, 0.0), 1800.0)
    return {
        "axle0_left_brake_demand": torque if yaw_rate < 0 else 0.0,
        "axle0_right_brake_demand": torque if yaw_rate > 0 else 0.0,
    }


def passes(is_controlled: bool, record: str | None = None) -> bool:
    """Drives the manoeuvre from 80 km/h, and prints the three figures that the standard limits."""
    settings = {"initial_speed": "80 km/h", "vehicle.sensors": SENSORS}
    rows = []
    with grouser.Simulation("sedan", set=settings, record=record) as sim:
        while sim.time < STEER_END + 2.0:
            angle = steering_wheel(sim.time)
            sim.step(
                round(PERIOD * sim.rate),
                steering_wheel=angle,
                **(brake_demands(sim, angle) if is_controlled else {}),
            )
            rows.append(sim.read(["time", "yaw_rate", "y"]))
    time, yaw_rate, y = np.array(rows).T
    peak = next(now for now, later in zip(yaw_rate, yaw_rate[1:], strict=False) if now < -0.1 and later > now)
    early, late = np.interp([STEER_END + 1.0, STEER_END + 1.75], time, yaw_rate) / peak
    moved = np.interp(1.07, time, y)
    has_passed = bool(early <= 0.35 and late <= 0.20 and moved >= 1.83)
    print(f"{'with' if is_controlled else 'without'} control: {'passes' if has_passed else 'fails'}")
    print(f"  yaw rate {early:.0%} and {late:.0%} of its peak (limits 35%, 20%); moved {moved:.2f} m (1.83)")
    return has_passed


if __name__ == "__main__":
    sys.exit(passes(False) or not passes(True, *sys.argv[1:2]))
