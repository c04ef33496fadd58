"""Tests of the installed package. GROUSER names the `grouser` program, which some compare it with."""

import json
import math
import os
import pathlib
import subprocess
import sys
import threading

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import grouser
import grouser.env

EXAMPLES = pathlib.Path(__file__).parents[1] / "examples"
ROLLING = {"initial_speed": 20.0}


def command(*arguments):
    """Runs the program with an empty environment, in which it can find no Python."""
    done = subprocess.run(
        [os.environ["GROUSER"], *map(str, arguments), "--json"], capture_output=True, env={}
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_python_and_a_script_give_the_same_state_hash(tmp_path):
    script = tmp_path / "in.csv"
    script.write_text("time,throttle,steering_wheel,axle0_left_brake_demand\n0,0.3,0.2,\n0.5,,,400\n")
    expected = command(
        "run", "--vehicle=sedan-esc", "--set=initial_speed=20", "--duration=1", "--inputs", script
    )
    sim = grouser.Simulation(vehicle="sedan-esc", terrain="flat", set=ROLLING)
    sim.step(500, throttle=0.3, steering_wheel=0.2)
    for _ in range(500):
        sim.step(axle0_left_brake_demand=400)
    scripted = grouser.Simulation("sedan-esc", inputs=script, set=ROLLING)
    scripted.step(1000)
    assert sim.state_hash() == scripted.state_hash() == expected["state_hash"]
    assert (sim.time, sim.steps) == (1.0, 1000)


def test_overrides_take_units_tables_lists_and_numpy_values():
    settings = {
        "vehicle.chassis.mass": "2 t",
        "vehicle.chassis.centre_of_mass": np.array([0.0, 0.0, 0.5]),
        "vehicle.axle.*.wheel": {"mass": np.float32(25), "inertia": 1},
        "vehicle.brakes.abs": np.True_,
    }
    sim = grouser.Simulation(set=settings)
    loads = sim.read([signal.name for signal in sim.signals if signal.name.endswith("_load")])
    assert loads.sum() == pytest.approx(2100 * 9.80665, rel=1e-4)


def test_inputs_hold_until_they_are_changed_or_released():
    sim = grouser.Simulation()
    trace = sim.trace(1000, ["time", "vx"], every=100, throttle=0.5, gear="R")
    assert trace["time"] == pytest.approx(np.arange(1, 11) / 10)
    assert sim["throttle"] == 0.5 and sim["gear"] == -1 and trace["vx"][-1] == sim["vx"] < -0.1
    sim.step(throttle=None)
    assert sim["throttle"] == 0 and "throttle" in sim and "horn" not in sim


def test_false_switches_an_assist_off_and_a_trace_keeps_the_order_of_its_names():
    sim = grouser.Simulation("sedan-esc", set=ROLLING)
    time, slip = sim.trace(800, ["time", "axle0_left_slip_ratio"], brake=1, abs=False).values()
    assert time[-1] == 0.8 and slip[-1] < -0.99


def test_a_snapshot_and_a_reset_repeat_the_bits():
    sim = grouser.Simulation("sedan-esc", set=ROLLING)
    start = sim.state_hash()
    sim.step(300, brake=1)
    snapshot = sim.snapshot()
    first = sim.trace(300, ["imu_ax"])["imu_ax"]
    sim.step(100, brake=0)
    sim.restore(snapshot)
    assert sim.time == snapshot.time == 0.3
    assert (sim.trace(300, ["imu_ax"])["imu_ax"] == first).all()
    sim.reset()
    assert sim.state_hash() == start


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda sim: sim["yaw_rte"], KeyError, "did you mean `yaw_rate`"),
        (lambda sim: sim["imu_ax"], KeyError, r"needs \[sensors.imu\]"),
        (lambda sim: sim.step(throtle=1), grouser.UnknownNameError, "`throtle`"),
        (lambda sim: sim.step(steering_wheel=math.nan), ValueError, "`steering_wheel` must be .* NaN"),
        (lambda sim: sim.step(throttle="full"), grouser.InputError, "`throttle` must be a number"),
        (lambda sim: sim.step(vx=1), grouser.InputError, "`vx` is an output"),
        (lambda sim: sim.step(axle0_left_drive_demand=1), grouser.InputError, "`axle0_left_drive_demand`"),
        (lambda sim: sim.step(-1), grouser.InputError, "`count`"),
        (lambda sim: sim.restore(grouser.Simulation("sports").snapshot()), grouser.InputError, "another"),
        (lambda _: grouser.Simulation("sedn"), grouser.UnknownNameError, "did you mean `sedan`"),
        (lambda _: grouser.Simulation(set={"vehicle.chassis.mass": -1}), grouser.InputError, "positive"),
        (lambda _: grouser.Simulation(set={"duration": object()}), grouser.InputError, "`duration`"),
        (lambda _: grouser.Batch(2).step(throttle=[0, 2]), grouser.InputError, "simulation 1: `throttle`"),
        (lambda _: grouser.Batch(2).step(throttle=[0]), grouser.InputError, "`throttle` has 1 items"),
        (lambda _: grouser.measure("sedan", "brakng"), grouser.UnknownNameError, "`braking`"),
        (lambda _: grouser.replay_telemetry("missing.mcap"), grouser.InputError, "missing.mcap"),
    ],
)
def test_an_error_is_an_exception_that_names_its_cause(call, error, words):
    sim = grouser.Simulation()
    with pytest.raises(error, match=words):
        call(sim)
    assert sim.steps == 0


def test_a_recording_verifies_and_gives_its_telemetry(tmp_path):
    path = tmp_path / "drive.mcap"
    with grouser.Simulation(set=ROLLING, record=path) as sim:
        yaw = sim.trace(2000, ["yaw"], every=10, road_wheel_angle=0.01, target_speed=22)["yaw"]
        with pytest.raises(grouser.InputError, match="records"):
            sim.restore(sim.snapshot())
    verdict = command("replay", "verify", path)
    assert verdict["verified"] and not verdict["cut_short"] and verdict["state_hash"] == sim.state_hash()
    assert (grouser.replay_telemetry(path)["yaw"][1:] == yaw).all() and yaw[-1] > 0.05
    with pytest.raises(grouser.InputError, match="cannot write"):
        grouser.Simulation(record=path)


def test_measure_agrees_with_the_command():
    figures = grouser.measure("sedan", "braking", set={"vehicle.chassis.mass": 1800})
    expected = command("measure", "braking", "--vehicle=sedan", "--set=vehicle.chassis.mass=1800")
    assert figures == expected["vehicles"][0]["figures"]


@pytest.mark.parametrize("threads", [1, 3])
def test_a_batch_gives_the_bits_of_single_simulations(threads):
    settings = [{"initial_speed": speed} for speed in (5, 10, 15)]
    throttles = np.array([0.1, 0.5, 0.9])
    batch = grouser.Batch(3, "sedan", set=settings, threads=threads)
    starts = batch.state_hashes()
    batch.step(400, throttle=throttles, steering_wheel=0.1)
    sims = [grouser.Simulation(set=one) for one in settings]
    for sim, throttle in zip(sims, throttles, strict=True):
        sim.step(400, throttle=throttle, steering_wheel=0.1)
    assert batch.state_hashes() == [sim.state_hash() for sim in sims]
    assert (batch.read(["x", "vx"]) == [sim.read(["x", "vx"]) for sim in sims]).all()
    batch.reset(batch["vx"] > 12)
    assert batch.state_hashes() == [sims[0].state_hash(), sims[1].state_hash(), starts[2]]


def test_a_batch_lets_other_threads_run_while_it_steps():
    batch = grouser.Batch(2)
    worker = threading.Thread(target=batch.step, args=(20_000,))
    worker.start()
    # This thread can find the batch busy only if the step has given up the GIL.
    with pytest.raises(RuntimeError, match="borrowed"):
        while worker.is_alive():
            len(batch)
    worker.join()


def test_the_environment_passes_gymnasiums_checker_and_ends_its_episodes():
    env = gymnasium.make("grouser/Drive-v0", set=ROLLING, duration=3.0).unwrapped
    check_env(env, skip_render_check=True)
    for steering, has_left_lane in [(0.0, False), (1.0, True)]:
        env.reset()
        outcome = (False, False)
        while not any(outcome):
            *_, terminated, truncated, _ = env.step(np.array([steering, -1.0], np.float32))
            outcome = (terminated, truncated)
        assert outcome == (has_left_lane, not has_left_lane)


@pytest.mark.parametrize("name", ["brake_bias", "gymnasium_lane"])
def test_an_example_succeeds(name):
    subprocess.run([sys.executable, EXAMPLES / f"{name}.py"], check=True)


def test_the_stability_example_passes_and_its_recording_verifies(tmp_path):
    subprocess.run([sys.executable, EXAMPLES / "stability_control.py", tmp_path / "esc.mcap"], check=True)
    assert command("replay", "verify", tmp_path / "esc.mcap")["verified"]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads an ELF file")
def test_the_package_needs_no_graphics_audio_or_udev_library():
    listing = subprocess.run(
        ["readelf", "-d", "--dyn-syms", "-W", grouser._core.__file__],
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    needed = [line.split("[")[1] for line in listing.splitlines() if "(NEEDED)" in line]
    assert needed and all(
        name.startswith(("libc.", "libm.", "libgcc_s.", "ld-linux", "libpthread.", "libdl."))
        for name in needed
    )
    assert "udev_" not in listing
