"""A real-time, deterministic vehicle simulator on its own physics engine.

    sim = grouser.Simulation(vehicle="sedan", set={"initial_speed": "72 km/h"})
    sim.step(1000, throttle=0.3, steering_wheel=0.2)
    print(sim["yaw_rate"])

Units are SI, and axes follow ISO 8855: x forward, y left, z up. `grouser.env` has a Gymnasium environment.
"""

from ._core import Batch, Signal, Simulation, Snapshot, measure, replay_telemetry
from .errors import DivergenceError, Error, InputError, UnknownNameError

__all__ = [
    "Batch",
    "DivergenceError",
    "Error",
    "InputError",
    "Signal",
    "Simulation",
    "Snapshot",
    "UnknownNameError",
    "measure",
    "replay_telemetry",
]
