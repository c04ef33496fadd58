"""FMPy validates and simulates the FMUs that the real program writes."""

import re
import sys
import tempfile
from pathlib import Path

import fmpy
import pytest
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu

CONTROLS = {"throttle": 0.7, "steering": 0.125}
both_versions = pytest.mark.parametrize("version", [2, 3])


class Instance:
    """An initialised instance of either version, whose variables go by name."""

    def __init__(self, path, **start):
        self.description = fmpy.read_model_description(path)
        self.references = {it.name: it.valueReference for it in self.description.modelVariables}
        self.is_three = self.description.fmiVersion == "3.0"
        self.fmu = fmpy.instantiate_fmu(
            fmpy.extract(path, tempfile.mkdtemp(dir=path.parent)), self.description
        )
        self.initialise(**start)

    def initialise(self, **start):
        self.set(**start)
        if not self.is_three:
            self.fmu.setupExperiment()
        self.fmu.enterInitializationMode()
        self.fmu.exitInitializationMode()

    def set(self, **values):
        write = self.fmu.setFloat64 if self.is_three else self.fmu.setReal
        write([self.references[name] for name in values], list(values.values()))

    def __getitem__(self, name):
        return (self.fmu.getFloat64 if self.is_three else self.fmu.getReal)([self.references[name]])[0]

    def run(self, step, count):
        """Returns the state hash at the end."""
        for _ in range(count):
            self.fmu.doStep(self["time"], step)
        reference = [self.references["state_hash"]]
        return (
            f"{self.fmu.getUInt64(reference)[0]:016x}"
            if self.is_three
            else self.fmu.getString(reference)[0].decode()
        )


def run(grouser, arguments):
    (grouser.folder / "a.csv").write_text(
        "time,throttle,steering\n0,{throttle},{steering}\n".format(**CONTROLS)
    )
    return grouser("run --inputs a.csv --duration 2 " + arguments)["state_hash"]


@both_versions
@pytest.mark.parametrize("model", ["--vehicle sedan --terrain hill-circuit", "--vehicle m113"])
def test_an_fmu_is_valid_and_gives_the_programs_bits_at_any_communication_step(grouser, version, model):
    grouser(f"fmu {model} --fmi {version} --output a.fmu")
    path, expected = grouser.folder / "a.fmu", run(grouser, model)
    assert validate_fmu(str(path)) == []
    first, second = Instance(path, **CONTROLS), Instance(path, **CONTROLS)
    first.run(0.001, 1000)
    assert second.run(0.25, 8) == expected
    state = first.fmu.getFMUState()
    assert first.run(0.01, 100) == expected and first["vx"] > 1

    first.set(throttle=0, brake=1)
    assert first.run(0.01, 10) != expected
    for instance in first, second:
        instance.fmu.setFMUState(state)
        assert instance["time"] == 1 and instance.run(0.5, 2) == expected
    first.fmu.reset()
    first.initialise(**CONTROLS)
    assert first.run(2, 1) == expected


@both_versions
def test_an_fmu_holds_its_files_and_its_parameters_act_as_overrides(grouser, version):
    (grouser.folder / "car.toml").write_text("extends = 'sports'\nchassis.drag_area = 2.0")
    expected = run(grouser, "--vehicle car.toml --set vehicle.chassis.mass=1777 --set initial_speed=12")
    parameters = "--parameter vehicle.chassis.mass --parameter initial_speed"
    grouser(f"fmu --vehicle car.toml --fmi {version} {parameters} --output a.fmu")
    (grouser.folder / "car.toml").unlink()
    model = Instance(
        grouser.folder / "a.fmu", **CONTROLS, **{"vehicle.chassis.mass": 1777, "initial_speed": 12}
    )
    assert model.run(0.1, 20) == expected
    variables = {it.name: it for it in model.description.modelVariables}
    assert variables["vehicle.chassis.mass"].unit == "kg" and variables["vx"].unit == "m/s"
    for signal in grouser("signals --vehicle sports")["signals"][1:]:
        assert variables[signal["name"]].description.startswith(signal["description"])


@both_versions
def test_a_bad_call_is_an_error_that_says_why(grouser, version, capfd):
    grouser(f"fmu --fmi {version} --parameter vehicle.chassis.mass --output a.fmu")
    path = grouser.folder / "a.fmu"
    calls = {
        "a multiple of 0.001 s": lambda: Instance(path).run(0.0015, 1),
        "the FMU is at 0 s": lambda: Instance(path).fmu.doStep(1, 0.001),
        "cannot be set": lambda: Instance(path).set(vx=1),
        "chassis.mass": lambda: Instance(path, **{"vehicle.chassis.mass": -1}),
    }
    for cause, call in calls.items():
        with pytest.raises(FMICallException):
            call()
        assert cause in "".join(capfd.readouterr())


def test_the_driver_model_follows_a_scenarios_path(grouser):
    (grouser.folder / "a.toml").write_text(
        "vehicle = 'sedan'\nterrain = 'flat'\npath = 'a.csv'\ninitial_speed = 10"
    )
    (grouser.folder / "a.csv").write_text("x,y\n0,0\n20,2\n40,10\n60,25\n")
    grouser("fmu a.toml --output a.fmu")
    model = Instance(grouser.folder / "a.fmu")
    assert model.run(1, 4) == grouser("run a.toml --duration 4")["state_hash"] and model["y"] > 5


def test_the_example_turns_with_the_lateral_acceleration_of_its_speed_and_yaw_rate(grouser):
    signals = "steering_wheel,target_speed,yaw_rate,ay,roll"
    grouser(f"fmu --parameter vehicle.chassis.mass,initial_speed --signals {signals} --output sedan.fmu")
    example = grouser.spawn(sys.executable, Path(__file__).parents[1] / "step_steer.py", "sedan.fmu")
    output, errors = example.communicate()
    results = re.findall(r"([\d.]+) deg/s, ([\d.]+)", output)
    assert len(set(results)) == 2, errors
    for yaw_rate, acceleration in results:
        assert float(acceleration) == pytest.approx(80 / 3.6 * float(yaw_rate) / 57.3, rel=0.05)
