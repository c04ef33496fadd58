"""Finds the front brake bias that stops the sedan soonest, by braking a batch of them at once."""

import numpy as np

import grouser

biases = np.linspace(0.5, 0.9, 21)
batch = grouser.Batch(
    len(biases), "sedan", set=[{"initial_speed": "100 km/h", "vehicle.brakes.bias": bias} for bias in biases]
)
batch.step(6000, brake=0.7, gear="N")
distances = batch["x"]
best = int(np.argmin(distances))
print(
    f"a bias of {biases[best]:.0%} stops in {distances[best]:.1f} m; the worst takes {distances.max():.1f} m"
)
