"""A Gymnasium environment. It needs the package's `gym` extra, and registers `grouser/Drive-v0`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ._core import Simulation
from .errors import InputError

Vector = NDArray[np.float32]
Settings = Mapping[str, object]

LANE_HALF_WIDTH = 2.0  # m
LANE_OBSERVATIONS = ("y", "yaw", "vx", "vy", "yaw_rate")
LANE_ACTIONS = {"steering_wheel": (-0.5, 0.5), "throttle": (0.0, 1.0)}


def lane_reward(sim: Simulation) -> float:
    """The forward speed in units of 20 m/s, which falls to nothing at the edge of a lane along the x axis."""
    return sim["vx"] / 20.0 * max(0.0, 1.0 - abs(sim["y"]) / LANE_HALF_WIDTH)


def has_left_lane(sim: Simulation) -> bool:
    return abs(sim["y"]) > LANE_HALF_WIDTH


class DriveEnv(gymnasium.Env[Vector, Vector]):
    """Any simulation as an environment. By default the task is to drive fast along a straight lane.

    `observations` names the signals that the agent sees. `actions` maps each input that it drives to the
    values that the actions -1 and 1 stand for. `reward` and `is_terminal` are called after each action, which
    is held for `period` seconds, and an episode is truncated after `duration` seconds. `randomise` takes the
    environment's random generator, and returns further `set` keys for one episode. Other arguments go to
    `Simulation`.
    """

    def __init__(
        self,
        observations: Sequence[str] = LANE_OBSERVATIONS,
        actions: Mapping[str, tuple[float, float]] = LANE_ACTIONS,
        reward: Callable[[Simulation], float] = lane_reward,
        is_terminal: Callable[[Simulation], bool] = has_left_lane,
        period: float = 0.02,
        duration: float = 20.0,
        randomise: Callable[[np.random.Generator], Settings] | None = None,
        **simulation: Any,  # noqa: ANN401
    ) -> None:
        self.sim = Simulation(**simulation)
        self._start, self._arguments, self._randomise = self.sim.snapshot(), simulation, randomise
        self._observations, self._actions = list(observations), list(actions)
        self._bounds = np.array(list(actions.values()), dtype=np.float64)
        self._reward, self._is_terminal = reward, is_terminal
        self._steps, self._last_step = round(period * self.sim.rate), round(duration * self.sim.rate)
        if self._steps < 1:
            raise InputError(f"`period` must be at least one step, but is {period} s")
        # Report a wrong name or range now, and not in the middle of training.
        self.sim.read(self._observations)
        for name, bounds in actions.items():
            for value in bounds:
                self.sim[name] = value
        self.sim.restore(self._start)
        largest = float(np.finfo(np.float32).max)
        self.observation_space = gymnasium.spaces.Box(-largest, largest, (len(observations),), np.float32)
        self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (len(actions),), np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Vector, dict[str, Any]]:
        super().reset(seed=seed)
        if self._randomise is None:
            self.sim.restore(self._start)
        else:
            settings = {**(self._arguments.get("set") or {}), **self._randomise(self.np_random)}
            self.sim = Simulation(**{**self._arguments, "set": settings})
        return self._observe(), {}

    def step(self, action: Vector) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        low, high = self._bounds.T
        fraction = (np.clip(np.asarray(action, dtype=np.float64).reshape(low.shape), -1.0, 1.0) + 1.0) / 2.0
        values = low * (1.0 - fraction) + high * fraction
        self.sim.step(self._steps, **dict(zip(self._actions, values.tolist(), strict=True)))
        is_truncated = self.sim.steps >= self._last_step
        return (
            self._observe(),
            float(self._reward(self.sim)),
            bool(self._is_terminal(self.sim)),
            is_truncated,
            {},
        )

    def _observe(self) -> Vector:
        return self.sim.read(self._observations).astype(np.float32)


gymnasium.register("grouser/Drive-v0", entry_point="grouser.env:DriveEnv")
