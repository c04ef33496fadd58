"""Times roads and scenery against flat ground, taking turns within one run.

Usage: python tools/bench_roads.py GROUSER_PROGRAM [ROAD_FILE ...]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ROUNDS = 9
# The sedan rolls straight ahead for three seconds, which keeps it on most roads.
DRIVE = ["--vehicle", "sedan", "--set", "initial_speed=15", "--duration", "3", "--threads", "1", "--json"]
STRAIGHT = """<OpenDRIVE><road id="1" junction="-1" length="1000">
<planView><geometry s="0" x="0" y="0" hdg="0" length="1000"><line/></geometry></planView>
<elevationProfile><elevation s="0" a="0" b="0.01" c="1e-5" d="0"/></elevationProfile>
<lanes><laneSection s="0"><right><lane id="-1" type="driving">
<width sOffset="0" a="3.5" b="0" c="0" d="0"/></lane></right></laneSection></lanes></road></OpenDRIVE>"""
WOODS = """extends = "flat"
[[scenery]]
kind = "tree"
scatter = { count = 50000, position = [0.0, 1010.0], size = [2000.0, 2000.0] }
"""


def write_long_road(path: Path) -> None:
    """Writes 10 km by 4 m at 1 cm in both directions, with waves of 3 mm and a texture of 1 mm."""
    rows, columns, chunk = 1_000_000, 401, 10_000
    channels = "".join(f"D:long section {index + 1},m\n" for index in range(columns))
    road = f"reference_line_end_u={(rows - 1) / 100}\nreference_line_increment=0.01\n"
    road += "long_section_v_right=-2\nlong_section_v_left=2\n"
    texture = np.random.default_rng(0).uniform(-5e-4, 5e-4, (chunk, columns))
    with path.open("wb") as file:
        file.write(f"$ROAD_CRG\n{road}$\n$KD_DEFINITION\n#:KRBI\n{channels}$\n$$$$$$$$\n".encode())
        for first in range(0, rows, chunk):
            waves = 0.003 * np.sin(np.arange(first, first + chunk) / 100)
            file.write((texture + waves[:, None]).astype(">f4").tobytes())


def measure(program: str, terrain: str) -> tuple[float, float, float]:
    """The mean step in µs, the time in seconds that was not spent stepping, and the peak memory in MB."""
    start = time.perf_counter()
    child = subprocess.Popen([program, "run", "--terrain", terrain, *DRIVE], stdout=subprocess.PIPE)
    assert child.stdout is not None
    result = json.load(child.stdout)
    usage = os.wait4(child.pid, 0)[2]
    return result["step_us"]["mean"], time.perf_counter() - start - result["wall_time"], usage.ru_maxrss / 977


def main(program: str, roads: list[str]) -> None:
    with tempfile.TemporaryDirectory() as name:
        straight, woods, long_road = (
            Path(name, file) for file in ["straight.xodr", "woods.toml", "long.crg"]
        )
        straight.write_text(STRAIGHT)
        woods.write_text(WOODS)
        write_long_road(long_road)
        print(f"long.crg is {long_road.stat().st_size / 1e6:.0f} MB")
        for terrain in ["flat", "hill-circuit", str(straight), str(woods), str(long_road), *roads]:
            turns = [(measure(program, terrain), measure(program, "flat")[0]) for _ in range(ROUNDS)]
            ratio = statistics.median(own[0] / flat for own, flat in turns)
            step, load, memory = (statistics.median(own[index] for own, _ in turns) for index in range(3))
            print(
                f"{Path(terrain).name:32} {step:6.2f} µs {ratio:5.2f} of flat {load:6.2f} s {memory:6.0f} MB"
            )


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
