"""A controller on a CAN bus: it holds 50 km/h and a yaw rate of 5 deg/s, and then stops.

Usage: python tools/lab/cruise.py PORT_OR_INTERFACE
"""

import sys
from pathlib import Path
from typing import cast

import can
import cantools

SPEED, YAW_RATE = 50.0, 5.0
# Counts of the vehicle's `Motion` message, which comes every 10 ms.
BRAKE_FROM, GIVE_UP_AT = 800, 2000


def clip(percent: float) -> float:
    return min(max(percent, 0.0), 100.0)


def main(channel: str) -> None:
    database = cast(
        cantools.database.Database, cantools.database.load_file(Path(__file__).with_name("car.dbc"))
    )
    motion, command = (database.get_message_by_name(name) for name in ["Motion", "Command"])
    interface = "slcan" if "/" in channel else "socketcan"
    count, steering = 0, 0.0
    with can.Bus(channel, interface, bitrate=500_000, sleep_after_open=0) as bus:
        while count < GIVE_UP_AT and (frame := bus.recv(timeout=10)):
            if frame.arbitration_id != motion.frame_id:
                continue
            state = cast(dict[str, float], motion.decode(bytes(frame.data)))
            count += 1
            is_braking = count > BRAKE_FROM
            if count == BRAKE_FROM:
                print(f"{state['Speed']:.1f} km/h, {state['YawRate']:.1f} deg/s")
            if is_braking and state["Speed"] < 0.5:
                print(f"stopped in {(count - BRAKE_FROM) / 100} s")
                return
            if not is_braking and state["Speed"] > 20:
                steering += 0.03 * (YAW_RATE - state["YawRate"])
            throttle = 0.0 if is_braking else clip(15 * (SPEED - state["Speed"]))
            values = {"Steering": steering, "Throttle": throttle, "Brake": 60.0 * is_braking}
            data = bytearray(command.encode(values | {"Counter": count % 16, "Active": 1, "Checksum": 0}))
            data[-1] = sum(data) % 256
            bus.send(can.Message(arbitration_id=command.frame_id, data=data, is_extended_id=False))
    sys.exit("the vehicle did not stop")


if __name__ == "__main__":
    main(sys.argv[1])
