"""Writes terrains/rough-field.obj: rolling ground that sinks below z = 0 at its border."""

import math
from pathlib import Path

LENGTH_M, WIDTH_M, CELL_M = 80.0, 40.0, 1.25
# Amplitude (m), wavelength (m) and direction (rad) of each wave.
WAVES = [(0.45, 23.0, 0.3), (0.25, 13.0, 1.9), (0.10, 6.1, -0.6), (0.05, 3.7, 1.1)]


def height(x: float, y: float) -> float:
    to_border = min(LENGTH_M / 2 - abs(x), WIDTH_M / 2 - abs(y))
    fade = 0.5 - 0.5 * math.cos(math.pi * min(to_border / 10.0, 1.0))
    waves = sum(
        amplitude * (1 + math.sin(math.tau * (x * math.cos(angle) + y * math.sin(angle)) / length))
        for amplitude, length, angle in WAVES
    )
    return fade * (waves + 0.1) - 0.02


def main() -> None:
    columns, rows = round(LENGTH_M / CELL_M) + 1, round(WIDTH_M / CELL_M) + 1
    lines = ["# Made by tools/make_rough_field.py. Metres, z up."]
    for row in range(rows):
        for column in range(columns):
            x, y = column * CELL_M - LENGTH_M / 2, row * CELL_M - WIDTH_M / 2
            lines.append(f"v {x:g} {y:g} {height(x, y):.3f}")
    for row in range(rows - 1):
        for column in range(columns - 1):
            corner = row * columns + column + 1
            lines.append(f"f {corner} {corner + 1} {corner + columns + 1} {corner + columns}")
    output = Path(__file__).resolve().parent.parent / "terrains" / "rough-field.obj"
    output.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
