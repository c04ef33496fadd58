"""python-can and cantools talk to the real program, over SLCAN on a pair of pseudo-terminals."""

import csv
import math
import os
import re
import sys
import time
from pathlib import Path

import can
import cantools
import numpy as np
import pytest

LAB = Path(__file__).parents[1]
DRIVE = "drive --headless --terrain flat --can ./bus-a --telemetry out.csv --telemetry-rate 1000"


def plug(grouser):
    cable = grouser.spawn("socat", "pty,raw,echo=0,link=bus-a", "pty,raw,echo=0,link=bus-b")
    while not (grouser.folder / "bus-b").exists():
        assert cable.poll() is None
        time.sleep(0.01)
    return cable


@pytest.fixture
def bus(grouser):
    plug(grouser)
    with can.Bus(str(grouser.folder / "bus-b"), "slcan", bitrate=500_000, sleep_after_open=0) as bus:
        yield bus


def telemetry(grouser):
    with open(grouser.folder / "out.csv") as file:
        names, *rows = csv.reader(file)
    return dict(zip(names, np.array(rows, dtype=float).T, strict=True))


def exchange(bus, child, reply=lambda frame: ()):
    """Every frame until the program ends. `reply` gives the frames with which to answer one."""
    frames = []
    while (frame := bus.recv(timeout=0.2)) or child.poll() is None:
        if frame:
            frames.append(frame)
            for message, data in reply(frame) if child.poll() is None else ():
                is_extended = message.is_extended_frame
                bus.send(can.Message(arbitration_id=message.frame_id, data=data, is_extended_id=is_extended))
    return frames


def assert_frames_follow(message, frames, columns, expected):
    """Each frame has the values of a later step than the one before, to within one step of each signal."""
    row, count = 0, 0
    for frame in (frame for frame in frames if frame.arbitration_id == message.frame_id):
        matches = np.arange(len(columns["time"])) >= row
        for name, value in message.decode(bytes(frame.data), decode_choices=False).items():
            if name in expected:
                signal = message.get_signal_by_name(name)
                step = 1e-5 * max(1, abs(value)) if signal.is_float else abs(signal.scale)
                matches &= abs(expected[name] - value) <= step
        assert matches.any(), f"frame {count} of {message.name}"
        row, count = matches.argmax() + 1, count + 1
    return count


def test_the_default_messages_carry_the_telemetry_and_take_a_brake_and_an_angle(grouser, bus):
    grouser("dbc --output sedan.dbc")
    database = cantools.database.load_file(grouser.folder / "sedan.dbc", strict=True)
    brake, wheel, clock = map(database.get_message_by_name, ["set_brake", "set_steering_wheel", "state_0"])
    commands = [(brake, brake.encode({"brake": 0.25})), (wheel, wheel.encode({"steering_wheel": 0.5}))]
    child = grouser.start(DRIVE + " --set initial_speed=20 --duration 2 --record a.mcap")
    frames = exchange(bus, child, lambda frame: commands * (frame.arbitration_id == clock.frame_id))
    result, columns = grouser.finish(child), telemetry(grouser)

    sent = [message for message in database.messages if "grouser" in message.senders]
    assert {signal.name for message in sent for signal in message.signals} == set(columns)
    for message in sent:
        assert assert_frames_follow(message, frames, columns, columns) > 0, message.name
    assert result["can"]["bad_frames"] == 0 and result["can"]["received"] > 20
    assert 0.25 in columns["brake"] and columns["vx"][-1] < 18 and columns["yaw_rate"][-1] > 0.05
    assert grouser("replay verify a.mcap")["state_hash"] == result["state_hash"]


def test_a_map_sends_both_byte_orders_pages_and_checksums_and_bad_frames_trip_the_watchdog(grouser, bus):
    database = cantools.database.load_file(LAB / "car.dbc")
    motion, wheels, command = map(database.get_message_by_name, ["Motion", "Wheels", "Command"])
    counts = iter(range(10**6))

    def reply(frame):
        if frame.arbitration_id == motion.frame_id:
            count = next(counts)
            values = {"Steering": -40, "Throttle": 50, "Brake": 0, "Active": 1, "Checksum": 0}
            data = command.encode(values | {"Counter": count % 16})[:-1]
            yield command, data + bytes([(sum(data) + (count >= 100)) % 256])

    child = grouser.start(DRIVE + " --set initial_speed=15 --duration 3 --can-map", LAB / "car.toml")
    frames = exchange(bus, child, reply)
    counted, columns = grouser.finish(child)["can"], telemetry(grouser)

    expected = {"Speed": columns["vx"] * 3.6, "YawRate": np.degrees(columns["yaw_rate"])}
    expected |= {"Acceleration": columns["ax"], "FrontLeft": columns["axle0_left_speed"]}
    expected |= {"RearRight": columns["axle1_right_speed"]}
    assert assert_frames_follow(motion, frames, columns, expected) == 300
    assert assert_frames_follow(wheels, frames, columns, expected) in (149, 150)
    own = [bytes(frame.data) for frame in frames if frame.arbitration_id == motion.frame_id]
    assert [motion.decode(data)["Counter"] for data in own] == [count % 16 for count in range(300)]
    assert all(data[7] == sum(data[:7]) % 256 for data in own)
    assert {frame.data[0] for frame in frames if frame.is_extended_id} == {0, 1}

    assert counted["received"] == 100 and counted["bad_checksums"] > 50 and counted["timeouts"] >= 1
    assert 0.5 in columns["throttle"] and min(columns["yaw_rate"]) < -0.1
    # The default profile's `silence_brake`. The steering stays where it was.
    assert (columns["throttle"][-1], columns["brake"][-1]) == (0, 0.3) and columns["yaw_rate"][-1] < -0.01


def test_the_example_controller_holds_its_speed_and_its_turn_and_stops(grouser):
    plug(grouser)
    controller = grouser.spawn(sys.executable, LAB / "cruise.py", "./bus-b")
    grouser.start(DRIVE + " --can-map", LAB / "car.toml")
    output, errors = controller.communicate(timeout=60)
    speed, yaw_rate, stop = map(float, re.findall(r"[\d.]+", output) or pytest.fail(errors))
    # No stop on a friction of 1.2 is quicker than v / μg.
    assert abs(speed - 50) < 3 and abs(yaw_rate - 5) < 1 and 50 / 3.6 / 1.2 / 9.81 < stop < 5


def test_a_lost_adapter_brakes_the_vehicle_and_is_found_again(grouser):
    cable = plug(grouser)
    grouser("dbc --output sedan.dbc")
    throttle = cantools.database.load_file(grouser.folder / "sedan.dbc").get_message_by_name("set_throttle")
    child = grouser.start(DRIVE + " --duration 5")
    for pedal, message in [(0.5, "lost the CAN bus"), (0.75, None)]:
        with can.Bus(str(grouser.folder / "bus-b"), "slcan", bitrate=500_000, sleep_after_open=0) as bus:
            data = throttle.encode({"throttle": pedal})
            for _ in range(1000):
                assert bus.recv(timeout=10)
                bus.send(can.Message(arbitration_id=throttle.frame_id, data=data, is_extended_id=False))
        if message:
            cable.terminate()
            cable.wait()
            assert any(message in line for line in child.stderr)
            time.sleep(0.3)
            cable = plug(grouser)
    assert grouser.finish(child)["can"]["reconnects"] == 1
    columns = telemetry(grouser)
    gap = slice(np.argmax(columns["throttle"] == 0.5), np.argmax(columns["throttle"] == 0.75))
    assert 0.3 in columns["brake"][gap] and 0 in columns["throttle"][gap]


def test_silence_releases_a_target_speed(grouser, bus):
    grouser("dbc --output sedan.dbc")
    target = cantools.database.load_file(grouser.folder / "sedan.dbc").get_message_by_name("set_target_speed")
    commands = [(target, target.encode({"target_speed": 30}))] * 2000
    child = grouser.start(DRIVE + " --duration 2")
    exchange(bus, child, lambda frame: [commands.pop()] if commands else [])
    grouser.finish(child)
    columns = telemetry(grouser)
    assert max(columns["throttle"]) > 0.5 and (columns["throttle"][-1], columns["brake"][-1]) == (0, 0.3)


def test_messages_that_cannot_fit_the_bit_rate_are_refused_at_the_start(grouser):
    child = grouser.start(DRIVE + " --can-bitrate 10000 --can-map", LAB / "car.toml")
    assert "the bus has 10 kbit/s" in child.communicate()[1] and child.returncode == 2


CARS = {
    # file: the speed's message and signal, and the steering command's message, signal, counter and checksum
    "toyota_prius_2010_pt": ("SPEED", "SPEED", "STEERING_IPAS", "ANGLE", None, ("CHECKSUM", "toyota")),
    "hyundai_i30_2014": ("TCS5", "WHEEL_FL", "SAS1", "SAS_Angle", "MsgCount", None),
    "bmw_e9x_e8x": ("Speed", "VehicleSpeed", "SteeringWheelAngle_DSC", "SteeringPosition", None, None),
}


@pytest.mark.skipif("OPENDBC" not in os.environ, reason="needs commaai/opendbc's DBC files in $OPENDBC")
@pytest.mark.parametrize("name", CARS)
def test_a_production_cars_messages_report_the_speed_and_steer(grouser, bus, name):
    sent, speed, received, angle, counter, checksum = CARS[name]
    path = Path(os.environ["OPENDBC"], name + ".dbc").resolve()
    text = f"dbc = '{path}'\n[[send]]\nmessage = '{sent}'\ncycle = 0.02\nsignals.{speed} = 'vx'\n"
    text += f"[[receive]]\nmessage = '{received}'\nsignals.{angle} = 'steering_wheel'\n"
    text += f"scale.{angle} = 57.2958\n" if "toyota" in name else ""  # its file gives no unit
    text += f"counter = '{counter}'\n" if counter else ""
    text += "checksum = {{ signal = '{}', method = '{}' }}\n".format(*checksum) if checksum else ""
    (grouser.folder / "map.toml").write_text(text)
    report, command = map(
        cantools.database.load_file(path, strict=False).get_message_by_name, [sent, received]
    )
    counts = iter(range(10**6))

    def reply(frame):
        values = {signal.name: signal.offset for signal in command.signals} | {angle: 45}
        data = bytearray(
            command.encode(values | ({counter: next(counts) % 16} if counter else {}), strict=False)
        )
        if checksum:
            data[-1] = (sum(data) + sum(command.frame_id.to_bytes(4, "big")) + len(data)) % 256
        yield command, data

    child = grouser.start(DRIVE + " --set initial_speed=15 --duration 2 --can-map map.toml")
    frames = exchange(bus, child, reply)
    assert grouser.finish(child)["can"]["bad_frames"] == 0
    columns = telemetry(grouser)
    factor = 3600 / 1609.344 if report.get_signal_by_name(speed).unit.lower() == "mph" else 3.6
    assert assert_frames_follow(report, frames, columns, {speed: columns["vx"] * factor}) == 100
    assert columns["steering_wheel"][-1] == pytest.approx(math.radians(45), abs=0.03)
