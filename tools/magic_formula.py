"""A reference implementation of the Magic Formula tyre model, which shares no code with grouser's.

It follows the equations of Pacejka, "Tire and Vehicle Dynamics", section 4.3.2. It reads only files in
SI units, and always combines slips with the weighting functions. The equivalent slip angles and the
lever arm of Fx are MFeval's. From version 6.1 (FITTYP = 61) it takes only two things: the camber
stiffness, and the use of the side force at zero camber in the moment of the pneumatic trail.
"""

import re
from collections import defaultdict
from math import atan, copysign, cos, exp, hypot, pi, sin, tan
from pathlib import Path

Coefficients = dict[str, float]


def read(path: Path) -> Coefficients:
    """Reads a .tir file's numeric keys. Missing scale factors are 1, and other missing coefficients are 0."""
    found = re.findall(r"^\s*(\w+)\s*=\s*([-+]?[\d.]+(?:[eE][-+]?\d+)?)", path.read_text("latin-1"), re.M)
    scales = "FZO CX MUX EX KX HX VX GAX CY MUY EY KY HY VY GAY TR RES GAZ XAL YKA VYKA S".split()
    return defaultdict(float, {f"L{key}": 1.0 for key in scales} | {k.upper(): float(v) for k, v in found})


def shape(b: float, c: float, e: float, x: float) -> float:
    """The argument of the Magic Formula's sine or cosine: C·atan(Bx - E·(Bx - atan(Bx))), with E ≤ 1."""
    return c * atan(b * x - min(e, 1) * (b * x - atan(b * x)))


def forces(p: Coefficients, fz: float, kappa: float, angle: float, gamma: float) -> dict[str, float]:
    """The forces `fx` and `fy` (N) and the aligning moment `mz` (N·m) under combined slip.

    `fz` is the load (N), `kappa` the slip ratio, `angle` the slip angle (rad) and `gamma` the sine of the
    camber angle. The result's `trail_force` is the side force that acts at the pneumatic trail.
    """
    fz0, r0, alpha = p["FNOMIN"] * p["LFZO"], p["UNLOADED_RADIUS"], tan(angle)
    dfz = fz / fz0 - 1

    def by_load(*keys: str) -> float:
        """The polynomial in the load increment `dfz` that has these coefficients, lowest power first."""
        return sum(p[key] * dfz**power for power, key in enumerate(keys))

    kappa_x = kappa + by_load("PHX1", "PHX2") * p["LHX"]
    cx = p["PCX1"] * p["LCX"]
    dx = by_load("PDX1", "PDX2") * (1 - p["PDX3"] * (gamma * p["LGAX"]) ** 2) * p["LMUX"] * fz
    ex = by_load("PEX1", "PEX2", "PEX3") * (1 - p["PEX4"] * copysign(1, kappa_x)) * p["LEX"]
    kx = fz * by_load("PKX1", "PKX2") * exp(p["PKX3"] * dfz) * p["LKX"]
    svx = fz * by_load("PVX1", "PVX2") * p["LVX"] * p["LMUX"]
    fx0 = dx * sin(shape(kx / (cx * dx), cx, ex, kappa_x)) + svx

    gy = gamma * p["LGAY"]
    shy = by_load("PHY1", "PHY2") * p["LHY"] + p["PHY3"] * gy
    svy = fz * (by_load("PVY1", "PVY2") * p["LVY"] + by_load("PVY3", "PVY4") * gy) * p["LMUY"]
    cy = p["PCY1"] * p["LCY"]
    dy = by_load("PDY1", "PDY2") * (1 - p["PDY3"] * gy**2) * p["LMUY"] * fz
    ey = by_load("PEY1", "PEY2") * (1 - (p["PEY3"] + p["PEY4"] * gy) * copysign(1, alpha + shy)) * p["LEY"]
    ky = p["PKY1"] * fz0 * sin(2 * atan(fz / (p["PKY2"] * fz0))) * (1 - p["PKY3"] * abs(gy)) * p["LKY"]
    by = ky / (cy * dy)
    if p["FITTYP"] == 61:
        shy += fz * (by_load("PKY6", "PKY7") - by_load("PVY3", "PVY4") * p["LMUY"]) * gamma / ky
    fy0 = dy * sin(shape(by, cy, ey, alpha + shy)) + svy

    bxa, exa = p["RBX1"] * cos(atan(p["RBX2"] * kappa)) * p["LXAL"], by_load("REX1", "REX2")
    gxa = cos(shape(bxa, p["RCX1"], exa, alpha + p["RHX1"])) / cos(shape(bxa, p["RCX1"], exa, p["RHX1"]))
    byk = p["RBY1"] * cos(atan(p["RBY2"] * (alpha - p["RBY3"]))) * p["LYKA"]
    eyk, shyk = by_load("REY1", "REY2"), by_load("RHY1", "RHY2")
    gyk = cos(shape(byk, p["RCY1"], eyk, kappa + shyk)) / cos(shape(byk, p["RCY1"], eyk, shyk))
    dvyk = dy * (by_load("RVY1", "RVY2") + p["RVY3"] * gamma) * cos(atan(p["RVY4"] * alpha))
    fx, fy = gxa * fx0, gyk * fy0 + dvyk * sin(p["RVY5"] * atan(p["RVY6"] * kappa)) * p["LVYKA"]

    gz = gamma * p["LGAZ"]
    alpha_t = alpha + by_load("QHZ1", "QHZ2") + by_load("QHZ3", "QHZ4") * gz
    bt = by_load("QBZ1", "QBZ2", "QBZ3") * (1 + p["QBZ4"] * gz + p["QBZ5"] * abs(gz)) * p["LKY"] / p["LMUY"]
    dt = fz * by_load("QDZ1", "QDZ2") * (1 + p["QDZ3"] * gz + p["QDZ4"] * gz**2) * r0 / fz0 * p["LTR"]
    et_correction = (p["QEZ4"] + p["QEZ5"] * gz) * 2 / pi * atan(bt * p["QCZ1"] * alpha_t)
    et = by_load("QEZ1", "QEZ2", "QEZ3") * (1 + et_correction)
    br = p["QBZ9"] * p["LKY"] / p["LMUY"] + p["QBZ10"] * by * cy
    dr = fz * r0 * (by_load("QDZ6", "QDZ7") * p["LRES"] + by_load("QDZ8", "QDZ9") * gz) * p["LMUY"]
    alpha_t_eq, alpha_r_eq = (
        copysign(atan(hypot(tan(a), kx / ky * kappa)), a) for a in (alpha_t, alpha + shy + svy / ky)
    )
    trail = dt * cos(shape(bt, p["QCZ1"], et, alpha_t_eq)) * cos(angle)
    arm = (p["SSZ1"] + p["SSZ2"] * fy / p["FNOMIN"] + by_load("SSZ3", "SSZ4") * gamma) * r0 * p["LS"]
    trail_force = forces(p, fz, kappa, angle, 0)["trail_force"] if p["FITTYP"] == 61 and gamma else gyk * fy0
    mz = -trail * trail_force + dr * cos(atan(br * alpha_r_eq)) * cos(angle) + arm * fx
    return {"fx": fx, "fy": fy, "mz": mz, "trail_force": trail_force}
