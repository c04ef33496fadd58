"""Regenerates the tables and plots of docs/validation.md from runs of the real binary.

Usage: python3 tools/validate.py [path of grouser] [more .tir files]
"""

import csv
import itertools
import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import magic_formula
import matplotlib.pyplot as plt
from vehiclemodels.init_mb import init_mb  # type: ignore[import-untyped]
from vehiclemodels.parameters_vehicle1 import parameters_vehicle1  # type: ignore[import-untyped]
from vehiclemodels.vehicle_dynamics_mb import vehicle_dynamics_mb  # type: ignore[import-untyped]

ROOT = Path(__file__).resolve().parent.parent
GROUSER = sys.argv[1] if len(sys.argv) > 1 else str(ROOT / "target/release/grouser")
GRAVITY = 9.80665
# The sedan's published time from 0 to 100 km/h.
PUBLISHED_S = 6.3
STIFF_BAR_N_PER_M = 5e5
# The hatchback of the first release has the data of CommonRoad's vehicle 1.
COMMONROAD_CAR = str(ROOT / "tests/compat/35f525a/vehicles/hatchback.toml")
NO_DRAG = ["vehicle.chassis.drag_area=0", "vehicle.axle.*.tyre.rolling_resistance=0"]
NO_GEOMETRY = "vehicle.axle.*.geometry={}"
# From the sedan's file: the distances from its centre of mass to the front and rear axles, and the loaded
# tyre radius.
AHEAD_M, BEHIND_M, RADIUS_M = 1.35, 1.41, 0.303
WHEELBASE_M, SPRUNG_KG, CORNER_KG, HEIGHT_M = AHEAD_M + BEHIND_M, 1442.0, 20.75, 0.52

Sample = dict[str, float]
# One row of an input script: time, throttle, brake, steering and gear.
Controls = tuple[float, float, float, float, str]


def drive(vehicle: str, script: list[Controls], *settings: str) -> list[Sample]:
    """Runs `script`, with each of `settings` as a --set flag, and returns the telemetry at 200 Hz."""
    with tempfile.TemporaryDirectory() as folder:
        inputs, log = Path(folder, "in.csv"), Path(folder, "out.csv")
        rows = (",".join(map(str, row)) for row in script)
        inputs.write_text("\n".join(["time,throttle,brake,steering,gear", *rows]))
        command = [GROUSER, "run", "--vehicle", vehicle, "--inputs", str(inputs), "--telemetry", str(log)]
        command += ["--duration", str(script[-1][0]), "--telemetry-rate", "200"]
        subprocess.run(command + [f"--set={text}" for text in settings], check=True, capture_output=True)
        with log.open() as lines:
            return [{name: float(value) for name, value in row.items()} for row in csv.DictReader(lines)]


def run_up(vehicle: str, speed: float, *settings: str) -> tuple[list[Controls], float]:
    """A script that reaches `speed` and coasts in neutral, and the time at which the car has settled."""
    trial = drive(vehicle, [(0, 0.8, 0, 0, "D"), (40, 0.8, 0, 0, "D")], *settings)
    end = round(next(now["time"] for now in trial if now["vx"] >= speed), 2)
    script: list[Controls] = [(0, 0.8, 0, 0, "D"), (end, 0.8, 0, 0, "D"), (end + 0.01, 0, 0, 0, "N")]
    return [*script, (end + 3, 0, 0, 0, "N")], end + 3


def table(*headings: str) -> None:
    """Prints the heading of a Markdown table."""
    print("\n| " + " | ".join(headings) + " |\n" + "|---" * len(headings) + "|")


def compare(what: str, found: float, expected: float) -> None:
    """Prints a table row: grouser's value, the expected value and their relative difference."""
    print(f"| {what} | {found:.4g} | {expected:.4g} | {100 * (found / expected - 1):+.1f}% |")


def tyres(files: list[Path]) -> None:
    """Compares `grouser tyre` with magic_formula.py. Errors are relative to the peak of each curve."""
    table("Tyre", "Slip", "Points", "Fx error", "Fy error", "Mz error")
    for file in files:
        tyre, worst, count = magic_formula.read(file), {"fx": 0.0, "fy": 0.0, "mz": 0.0}, 0
        is_combined = tyre["RBX1"] != 0 and tyre["RBY1"] != 0
        others = [(0, 0), (-0.05, 0.05), (0.1, -0.1)] if is_combined else [(0, 0)]
        loads = [f"--load={share * tyre['FNOMIN'] * tyre['LFZO']}" for share in (0.5, 1, 1.4)]
        for camber, (ratio, angle) in itertools.product((0, 0.05, -0.03), others):
            flags = [f"--camber={camber}", f"--slip-ratio={ratio}", f"--slip-angle={angle}", "--json"]
            report = json.loads(subprocess.check_output([GROUSER, "tyre", str(file), *loads, *flags]))
            for curves in report["loads"]:
                for sweep, names in (("longitudinal", ["fx"]), ("lateral", ["fy", "mz"])):
                    points, load = curves[sweep], curves["load"]
                    slips = [(point["slip_ratio"], point["slip_angle"]) for point in points]
                    theirs = [magic_formula.forces(tyre, load, *slip, math.sin(camber)) for slip in slips]
                    count += len(points)
                    for name in names:
                        error = max(abs(a[name] - b[name]) for a, b in zip(points, theirs, strict=True))
                        worst[name] = max(worst[name], error / max(abs(b[name]) for b in theirs))
        errors = " | ".join(f"{100 * error:.2f}%" for error in worst.values())
        print(f"| `{file.name}` | {'combined' if is_combined else 'pure'} | {count} | {errors} |")


def single_track() -> None:
    """Compares the sedan's steady cornering with the linear single-track (bicycle) model."""
    settings = [*NO_DRAG, NO_GEOMETRY, "vehicle.differential={}"]
    settings += [f"vehicle.axle.*.tyre.{key}=0" for key in ("camber_stiffness", "stiffness_sensitivity")]
    trail_m = 0.09 * 0.317
    gradient = ((1 + trail_m / BEHIND_M) / 14 - (1 - trail_m / AHEAD_M) / 20) / GRAVITY
    table("`sedan`", "grouser", "Formula", "Difference")
    for speed, angle in ((10, 0.03), (20, 0.015), (30, 0.01)):
        script, start = run_up("sedan", speed, *settings)
        script += [(start + after, 0, 0, angle / 0.58, "N") for after in (0.5, 4)]
        now = drive("sedan", script, *settings)[-1]
        gain, curvature = now["vx"] / (WHEELBASE_M + gradient * now["vx"] ** 2), now["yaw_rate"] / now["vx"]
        where = f"at {now['vx']:.0f} m/s and {now['ay'] / GRAVITY:.2f} g"
        compare(f"Yaw gain {where}, 1/s", now["yaw_rate"] / angle, gain)
        to_degrees_per_g = math.degrees(GRAVITY)
        found = (angle - WHEELBASE_M * curvature) / now["ay"]
        compare("Understeer gradient, °/g", found * to_degrees_per_g, gradient * to_degrees_per_g)


def ride_and_load_transfer() -> None:
    """Compares the sedan's bounce frequency and load transfer with their formulas."""
    table("`sedan`", "grouser", "Formula", "Difference")
    for spring in (28e3, 50e3):
        springs = f"{{ stiffness = {spring}, damping = 0, bump_travel = 0.1, droop_travel = 0.1 }}"
        settings = [NO_GEOMETRY, f"vehicle.axle.*.suspension={springs}", "vehicle.axle.1.position=-1.35"]
        settings += ["vehicle.axle.*.tyre.stiffness=250e3", "terrain.spawn.drop=0.004"]
        log = drive("sedan", [(0, 0, 0, 0, "N"), (6, 0, 0, 0, "N")], *settings)
        rises = [b["time"] for a, b in itertools.pairwise(log) if a["z"] < HEIGHT_M <= b["z"]]
        expected = math.sqrt(4 / (1 / spring + 1 / 250e3) / SPRUNG_KG) / math.tau
        found = (len(rises) - 1) / (rises[-1] - rises[0])
        compare(f"Bounce frequency on springs of {spring / 1e3:.0f} kN/m, Hz", found, expected)
    moment_kgm = SPRUNG_KG * HEIGHT_M + 4 * CORNER_KG * RADIUS_M
    script, start = run_up("sedan", 25, *NO_DRAG)
    log = drive("sedan", script + [(start + after, 0, 0.25, 0, "N") for after in (0.2, 4)], *NO_DRAG)
    found, spin_kgm = log[-1]["axle0_left_load"] - log[0]["axle0_left_load"], 5.0 / RADIUS_M
    expected = -log[-1]["ax"] * (moment_kgm + spin_kgm) / (2 * WHEELBASE_M)
    compare(
        f"Load transfer to a front wheel, braking at {-log[-1]['ax'] / GRAVITY:.2f} g, N", found, expected
    )
    now = drive("sedan", script + [(start + after, 0, 0, 0.04, "N") for after in (0.5, 4)], *NO_DRAG)[-1]
    found = sum(now[f"axle{axle}_right_load"] - now[f"axle{axle}_left_load"] for axle in (0, 1)) / 2
    compare(
        f"Load transfer to the outer wheels at {now['ay'] / GRAVITY:.2f} g, N",
        found,
        now["ay"] * moment_kgm / 1.505,
    )


def run_commonroad(
    speed: float, angle_at: Callable[[float], float], seconds: float, is_matched: bool
) -> list[Sample]:
    """Runs CommonRoad's multi-body model by Euler steps, and returns samples at 200 Hz.

    `angle_at` gives the steer angle at a time. That model's y axis and positive steer both point right.
    `is_matched` is as for `steering_traces`.
    """
    car, step_s, log = parameters_vehicle1(), 1e-4, []
    if is_matched:
        unsprung_kg, wheelbase_m = car.m_uf + car.m_ur, car.a + car.b
        car.m_uf, car.m_ur = unsprung_kg * car.b / wheelbase_m, unsprung_kg * car.a / wheelbase_m
        car.tire.p_hy1 = car.tire.p_vy1 = 0
        car.K_tsf = car.K_tsr = -STIFF_BAR_N_PER_M * car.T_f**2
        car.K_ras *= 20
    state = init_mb([0, 0, 0, speed, 0, 0, 0], car)
    for step in range(round(seconds / step_s) + 1):
        rates = vehicle_dynamics_mb(state, [(angle_at((step + 1) * step_s) - state[2]) / step_s, 0], car)
        if step % 50 == 0:
            log.append({"yaw_rate": state[5], "ay": rates[10] + state[5] * state[3]})
        state = [value + rate * step_s for value, rate in zip(state, rates, strict=True)]
    return log


def steering_traces(is_matched: bool) -> None:
    """Compares the hatchback's response to step and sine steering with that of CommonRoad's model.

    `is_matched` removes, from both models, the effects that they treat differently.
    """
    alike = [
        "tyre.pneumatic_trail=0",
        "tyre.relaxation_length=0.03",
        f"suspension.anti_roll={STIFF_BAR_N_PER_M}",
    ]
    settings = NO_DRAG + [f"vehicle.axle.*.{setting}" for setting in alike if is_matched]
    manoeuvres: dict[str, Callable[[float], float]] = {
        "Step": lambda time: 0.03 * min(max((time - 0.5) / 0.2, 0), 1),
        "Sine": lambda time: 0.03 * math.sin(math.pi * max(time - 0.5, 0)),
    }
    figure, panels = plt.subplots(2, 2, figsize=(9, 5), layout="constrained", sharex=True)
    script, start = run_up(COMMONROAD_CAR, 20, *settings)
    times = [index / 200 for index in range(901)]
    table(
        "Matched models" if is_matched else "Unmodified models",
        "Peak",
        "CommonRoad",
        "Difference",
        "Greatest error",
        "RMS error",
    )
    for column, (name, angle_at) in enumerate(manoeuvres.items()):
        steering = [(start + time, 0.0, 0.0, angle_at(time) / 0.62, "N") for time in times[1:]]
        ours = drive(COMMONROAD_CAR, script + steering, *settings)[-len(times) :]
        theirs = run_commonroad(ours[0]["vx"], angle_at, times[-1], is_matched)
        for row, (key, label) in enumerate(
            (("yaw_rate", "yaw rate, rad/s"), ("ay", "lateral acceleration, m/s²"))
        ):
            found, expected = [now[key] for now in ours], [now[key] for now in theirs]
            gaps, peak = [abs(a - b) for a, b in zip(found, expected, strict=True)], max(expected)
            shares = [max(found) - peak, max(gaps), math.hypot(*gaps) / math.sqrt(len(gaps))]
            cells = " | ".join(f"{100 * share / peak:.1f}%" for share in shares)
            print(f"| {name}: {label} | {max(found):.3f} | {peak:.3f} | {cells} |")
            panels[row, column].plot(times, found, label="grouser")
            panels[row, column].plot(times, expected, "--", label="CommonRoad")
            panels[row, column].set_ylabel(label)
        panels[0, column].set_title(f"{name} steer of 0.03 rad at {ours[0]['vx']:.0f} m/s")
        panels[1, column].set_xlabel("time, s")
    panels[0, 0].legend()
    figure.savefig(ROOT / f"docs/images/steering{'-alike' if is_matched else ''}.png")


def acceleration() -> None:
    table("`sedan`", "grouser", "Published", "Difference")
    log = drive("sedan", [(0, 1, 0, 0, "D"), (10, 1, 0, 0, "D")])
    compare("0 to 100 km/h, s", next(now["time"] for now in log if now["vx"] >= 100 / 3.6), PUBLISHED_S)


def energy() -> None:
    """Checks that the engine's work equals the energy stored and dissipated, throughout a hill drive."""
    sinks = ["motion", "height", "drag", "brakes", "slip", "rolling", "driveline", "suspension"]
    script: list[Controls] = [(0, 1, 0, 0, "D"), (9, 1, 0, 0, "D"), (9.5, 0.4, 0, 0.12, "D")]
    script += [(15, 0.4, 0, 0.12, "D"), (16, 0, 0, -0.1, "D"), (18, 0, 0, -0.1, "D"), (24, 0, 1, 0, "D")]
    table("Vehicle", "engine", *sinks[1:], "Worst imbalance")
    for vehicle in ("sedan", "hatchback", "sports", "hmmwv", "truck-8x8", "electric", "formula"):
        log = drive(vehicle, script, "terrain.ground.plane.grade=0.06")
        spent = [{name: now[f"energy_{name}"] - log[0][f"energy_{name}"] for name in sinks} for now in log]
        work = [now["energy_engine"] for now in log]
        gap = max(abs(sum(now.values()) - done) for now, done in zip(spent, work, strict=True)) / work[-1]
        cells = " | ".join(f"{joules / 1e3:.0f}" for joules in [work[-1], *list(spent[-1].values())[1:]])
        print(f"| `{vehicle}` | {cells} | {100 * gap:.2f}% |")


if __name__ == "__main__":
    tyres([ROOT / "vehicles/sports.tir", *map(Path, sys.argv[2:])])
    single_track()
    ride_and_load_transfer()
    steering_traces(is_matched=False)
    steering_traces(is_matched=True)
    acceleration()
    energy()
