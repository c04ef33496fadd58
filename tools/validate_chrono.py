"""Compares grouser's HMMWV with Project Chrono's, in four steering traces at 15 m/s.

The vehicle file is worked out from Chrono's data files, and nothing is fitted.

Usage: python3 tools/validate_chrono.py FOLDER [path of grouser]
FOLDER holds Chrono's `json/hmmwv` files and the `hmmwv_*_steer_*.csv` traces.
"""

import csv
import json
import math
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

ROOT = Path(__file__).resolve().parent.parent
TRACES = ("step_steer_small", "step_steer_large", "sine_steer_0.5Hz", "sine_steer_1Hz")
# Each compared channel: its label, and its column in Chrono's traces and in grouser's telemetry.
CHANNELS = (
    ("Yaw rate, rad/s", "yaw_rate", "yaw_rate"),
    ("Lateral acceleration, m/s²", "lateral_acceleration", "ay"),
    ("Roll, rad", "roll", "roll"),
)
# The force that Chrono adds past a spring's stop, at each 10 mm of overrun, N.
STOP_FORCES = (0.0, 1e3, 2.5e3, 4.5e3, 7.5e3, 12.5e3, 125e3)
# The vertical stiffness in Chrono's tyre file, with its scale factor, N/m.
TYRE_STIFFNESS = 441900.0
GRAVITY = 9.81

Table = dict[str, Any]
Columns = dict[str, list[float]]


def read_json(path: Path) -> Table:
    """Reads one of Chrono's data files, which may have comments."""
    table: Table = json.loads(re.sub(r"//.*", "", path.read_text()))
    return table


def read_csv(path: Path) -> Columns:
    """Reads a table of numbers. A heading's unit, in square brackets, is dropped."""
    with path.open() as lines:
        rows = list(csv.DictReader(lines))
    return {name.split(" [")[0]: [float(row[name]) for row in rows] for name in rows[0]}


def spring_curve(spring: Table) -> list[list[float]]:
    """The spring's force against its compression from its free length, with its rebound stop."""
    extensions, tensions = np.array(spring["Spring Curve Data"]).T
    stop = spring["Free Length"] - spring["Maximum Length"]
    overruns = 0.01 * np.arange(len(STOP_FORCES))
    compressions = np.unique(np.round(np.concatenate([-extensions, stop - overruns]), 6))
    forces = -np.interp(-compressions, extensions, tensions) - np.interp(
        stop - compressions, overruns, STOP_FORCES
    )
    return [[float(x), float(force)] for x, force in zip(compressions, forces, strict=True)]


def wishbones(suspension: Table) -> list[Table]:
    """The upper arm and the lower."""
    return [suspension[f"{level} Control Arm"] for level in ("Upper", "Lower")]


def linkage(suspension: Table, ride_travel: float, rack_travel: float | None) -> str:
    """The `[axle.linkage]` table of one of Chrono's double wishbones."""
    lines = [
        "[axle.linkage]",
        f"wheel_centre = {suspension['Spindle']['COM']}",
        f"ride_travel = {ride_travel}",
    ]
    for key, name in (("upper_wishbone", "Upper Control Arm"), ("lower_wishbone", "Lower Control Arm")):
        front, rear, outer = (
            suspension[name][f"Location {end}"] for end in ("Chassis Front", "Chassis Back", "Upright")
        )
        lines.append(f"{key} = {{ front = {front}, rear = {rear}, outer = {outer} }}")
    for key, name in (("spring", "Spring"), ("damper", "Shock")):
        chassis, mount = suspension[name]["Location Chassis"], suspension[name]["Location Arm"]
        lines.append(f"{key} = {{ chassis = {chassis}, mount = {mount}, on = 'lower_wishbone' }}")
    inner, outer = (suspension["Tierod"][f"Location {end}"] for end in ("Chassis", "Upright"))
    rod = f"{{ inner = {inner}, outer = {outer} }}"
    lines += (
        [f"link = [{rod}]"] if rack_travel is None else [f"tie_rod = {rod}", f"rack_travel = {rack_travel}"]
    )
    return "\n".join(lines)


def rest_position(grouser: str, folder: Path, suspension: Table, load: float) -> list[float]:
    """The wheel centre's displacement from its hard point where the spring carries `load`, N."""
    file = folder / "sweep.toml"
    table = linkage(suspension, 0.0, None).replace("[axle.linkage]", "").strip().replace("\n", ", ")
    file.write_text("extends = 'hmmwv'\n")
    settings = [f"vehicle.axle.1.linkage={{ {table} }}", "vehicle.axle.1.suspension.droop_travel=0.15"]
    command = [
        grouser,
        "kc",
        "--vehicle",
        str(file),
        "--axle",
        "1",
        "--json",
        *(f"--set={text}" for text in settings),
    ]
    points = json.loads(subprocess.check_output(command))["points"]
    spring = suspension["Spring"]
    preload = spring["Free Length"] - math.dist(spring["Location Chassis"], spring["Location Arm"])
    compressions, forces = np.array(spring_curve(spring)).T
    at_wheel = [
        point["motion_ratio"] * np.interp(preload + point["spring"], compressions, forces) for point in points
    ]
    return [float(np.interp(load, at_wheel, [point[f"centre_{axis}"] for point in points])) for axis in "xyz"]


def tyre_file(text: str, like_chrono: bool) -> str:
    """The `.tir` file. Chrono's tyre ignores camber, and its opposite sign of slip angle mirrors it."""
    if not like_chrono:
        return text
    return re.sub(r"(LGA[XYZ]\s*=\s*)\S+", r"\g<1>0", text).replace("'LEFT'", "'RIGHT'")


def vehicle_file(grouser: str, data: Path, folder: Path, like_chrono: bool) -> str:
    """The vehicle file. With `like_chrono`, each tyre is a thin disc with almost no relaxation."""
    chassis = read_json(data / "chassis/HMMWV_Chassis.json")["Components"][0]
    rim, tyre = read_json(data / "wheel/HMMWV_Wheel.json"), read_json(data / "tire/HMMWV_Pac02Tire.json")
    steering, vehicle = (
        read_json(data / "steering/HMMWV_PitmanArm.json"),
        read_json(data / "vehicle/HMMWV_Vehicle_4WD.json"),
    )
    tir = (data / "tire/HMMWV_Pac02Tire.tir").read_text()
    (folder / "tyre.tir").write_text(tyre_file(tir, like_chrono))
    rack_travel = steering["Universal Joint"]["Location"][0] * math.sin(lock(data))

    # The sprung masses and their places. Half of each wishbone counts as sprung.
    centre = np.array(chassis["Centroidal Frame"]["Location"])
    steering_mass = steering["Steering Link"]["Mass"] + steering["Pitman Arm"]["Mass"]
    masses = [
        (chassis["Mass"], centre),
        (steering_mass, np.array(vehicle["Steering Subsystems"][0]["Location"])),
    ]
    origins = [np.array(axle["Suspension Location"]) for axle in vehicle["Axles"]]
    suspensions = [read_json(data.parent / axle["Suspension Input File"]) for axle in vehicle["Axles"]]
    for origin, suspension in zip(origins, suspensions, strict=True):
        for arm in wishbones(suspension):
            pivot = (np.array(arm["Location Chassis Front"]) + arm["Location Chassis Back"]) / 2
            masses += [(arm["Mass"] / 2, origin + pivot * [1, side, 1]) for side in (1, -1)]
    mass = sum(part for part, _ in masses)
    middle = np.sum([part * place for part, place in masses], axis=0) / mass
    spread = sum(part * (np.sum((place - middle) ** 2) - (place - middle) ** 2) for part, place in masses)

    hubs = [
        origin + suspension["Spindle"]["COM"] for origin, suspension in zip(origins, suspensions, strict=True)
    ]
    axles, heights, wheel_mass = [], [], 0.0
    for axle, suspension, hub, other in zip(vehicle["Axles"], suspensions, hubs, reversed(hubs), strict=True):
        parts, is_steered = (
            (suspension["Spindle"], suspension["Upright"], rim, tyre),
            "Steering Index" in axle,
        )
        wheel_mass = (
            sum(part["Mass"] for part in parts) + sum(arm["Mass"] for arm in wishbones(suspension)) / 2
        )
        inertia = suspension["Axle"]["Inertia"] + sum(
            part["Inertia"][1] for part in (suspension["Spindle"], rim, tyre)
        )
        load = mass * GRAVITY / 2 * (middle[0] - other[0]) / (hub[0] - other[0])
        displacement = rest_position(grouser, folder, suspension, load)
        (x, y, z), ride_travel = hub + displacement, displacement[2]
        heights.append(z)
        axles.append(f"""[[axle]]
position = {x}
track = {2 * y}
steered = {str(is_steered).lower()}
driven = true
brake_torque = 4000.0
wheel = {{ mass = {wheel_mass}, inertia = {inertia} }}
tyre = {{ file = 'tyre.tir'{", width = 0.02, relaxation_length = 0.01" if like_chrono else ""} }}
[axle.suspension]
spring_curve = {spring_curve(suspension["Spring"])}
damping = {suspension["Shock"]["Damping Coefficient"]}
at_damper = true
bump_travel = 0.2
droop_travel = 0.05
{linkage(suspension, ride_travel, rack_travel if is_steered else None)}""")

    radius = (
        float(re.findall(r"UNLOADED_RADIUS\s*=\s*(\S+)", tir)[0])
        - (mass / 4 + wheel_mass) * GRAVITY / TYRE_STIFFNESS
    )
    powertrain = (ROOT / "vehicles/hmmwv.toml").read_text()
    return f"""[chassis]
mass = {mass}
inertia = {(spread + chassis["Moments of Inertia"]).tolist()}
centre_of_mass = [{middle[0]}, 0.0, {middle[2] - np.mean(heights) + radius}]
shape = [{{ box = {{ size = [4.5, 2.0, 0.6] }}, position = [0.0, 0.0, 1.0] }}]
{powertrain[powertrain.index("[engine]") : powertrain.index("[differential]")]}
[differential]
type = 'open'
[steering]
max_rate = 100.0
""" + "\n".join(axles)


def lock(data: Path) -> float:
    """The Pitman arm's angle at full lock, rad."""
    return math.radians(
        read_json(data / "steering/HMMWV_PitmanArm.json")["Revolute Joint"]["Maximum Angle (deg)"]
    )


def drive(grouser: str, folder: Path, trace: Columns, arm_lock: float) -> Columns:
    """Drives the vehicle in `folder` at the trace's speed, with the rack where the Pitman arm puts it."""
    racks = (math.sin(arm_lock * value) / math.sin(arm_lock) for value in trace["steering_input"])
    rows = (",".join(map(str, row)) for row in zip(trace["time"], racks, trace["speed"], strict=True))
    (folder / "in.csv").write_text("\n".join(["time,steering,target_speed", *rows]))
    command = [grouser, "run", "--vehicle", "hmmwv.toml", "--terrain", "flat", "--inputs", "in.csv"]
    command += ["--set", f"initial_speed={trace['speed'][0]}", "--duration", str(trace["time"][-1])]
    command += ["--telemetry", "out.csv", "--telemetry-rate", "100", "--overwrite"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=folder)
    return read_csv(folder / "out.csv")


def main() -> None:
    """Prints the table of errors, and saves the plot."""
    samples = Path(sys.argv[1])
    grouser = str(Path(sys.argv[2]).resolve() if len(sys.argv) > 2 else ROOT / "target/release/grouser")
    data = samples / "json/hmmwv"
    figure, charts = plt.subplots(
        len(CHANNELS), len(TRACES), figsize=(13, 7), sharex="col", layout="constrained"
    )
    print("| Tyres | Trace | Yaw rate | Lateral acceleration | Roll |\n" + "|---" * 5 + "|")
    for like_chrono in (True, False):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "hmmwv.toml").write_text(vehicle_file(grouser, data, folder, like_chrono))
            for column, title in enumerate(TRACES):
                theirs = read_csv(samples / f"hmmwv_{title}.csv")
                ours, cells = drive(grouser, folder, theirs, lock(data)), []
                for chart, (label, their_name, our_name) in zip(charts[:, column], CHANNELS, strict=True):
                    reference = np.array(theirs[their_name])
                    found = np.interp(theirs["time"], ours["time"], ours[our_name])
                    cells.append(
                        f"{np.sqrt(np.mean((found - reference) ** 2)) / np.abs(reference).max():.1%}"
                    )
                    if like_chrono:
                        chart.plot(theirs["time"], reference, "k", theirs["time"], found, "C1--")
                        chart.set_ylabel(label if column == 0 else "")
                charts[0, column].set_title(title.replace("_", " "))
                charts[-1, column].set_xlabel("Time, s")
                print(
                    f"| {'As in Chrono' if like_chrono else 'Whole file'} | {title} | {' | '.join(cells)} |"
                )
    charts[0, 0].legend(["Chrono", "grouser"])
    figure.savefig(ROOT / "docs/images/chrono-hmmwv.png", dpi=80)


if __name__ == "__main__":
    main()
