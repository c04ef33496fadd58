"""Keeps the sedan in its lane with a fixed linear policy, from a random speed and heading."""

import sys

import numpy as np

from grouser.env import DriveEnv

env = DriveEnv(
    randomise=lambda random: {
        "initial_speed": random.uniform(10, 25),
        "terrain.spawn.heading": random.uniform(-0.05, 0.05),
    }
)
observation, _ = env.reset(seed=1)
total, has_left_lane, is_over = 0.0, False, False
while not (has_left_lane or is_over):
    y, yaw = observation[:2]
    observation, reward, has_left_lane, is_over, _ = env.step(
        np.array([-0.3 * y - 8.0 * yaw, -0.4], np.float32)
    )
    total += reward
print(f"return {total:.0f} after {env.sim.time:.0f} s")
sys.exit(has_left_lane)
