//! The Magic Formula in the steady state, with no turn slip: Pacejka, "Tire and Vehicle Dynamics",
//! section 4.3.2. Its second edition gives PAC2002 (5.2), and its third 6.1. Names follow the book.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use libm::{atan, cos, exp, pow, sin};

use super::{CRAWL, Coefficients, Grip, Rolling, TEST_TRACK_FRICTION};
use crate::math::Vec2;

/// A fit is not followed beyond its greatest load, or with none given beyond this many nominal loads.
const MAX_LOAD: f64 = 2.5;
/// A weighting function falls below zero outside the slips that it was fitted to.
const MIN_WEIGHT: f64 = 0.01;

/// `D·sin(C·atan(B·x - E·(B·x - atan(B·x))))`, with x = slip + SH, plus SV.
#[derive(Clone, Copy)]
struct Curve {
    /// B·C·D.
    k: f64,
    c: f64,
    d: f64,
    /// For negative and for positive x.
    e: [f64; 2],
    sh: f64,
    sv: f64,
}

#[inline]
fn phase(b: f64, c: f64, e: f64, x: f64) -> f64 {
    let bx = b * x;
    c * atan(if e == 0.0 { bx } else { bx - e.min(1.0) * (bx - atan(bx)) })
}

#[inline]
fn cos_atan(x: f64) -> f64 {
    1.0 / (1.0 + x * x).sqrt()
}

impl Curve {
    fn b(&self) -> f64 {
        self.k / (self.c * self.d)
    }

    /// Without its shifts: the force for each unit of `x`, and whether that is past the peak.
    #[inline]
    fn secant(&self, x: f64) -> (f64, bool) {
        if x.abs() < 1e-9 {
            return (self.k, false);
        }
        let phase = phase(self.b(), self.c, self.e[usize::from(x > 0.0)], x);
        (self.d * sin(phase) / x, phase.abs() > FRAC_PI_2)
    }
}

/// The conditions, as the equations take them.
struct At {
    fz: f64,
    dfz: f64,
    dpi: f64,
    gamma: f64,
    /// The ground's part of λμ.
    road: f64,
}

impl At {
    fn new(p: &Coefficients, fz: f64, gamma: f64, road: f64) -> Self {
        let most = if p.fzmax > p.nominal_load() { p.fzmax } else { MAX_LOAD * p.nominal_load() };
        let dpi = if p.nompres > 0.0 && p.inflpres > 0.0 { p.inflpres / p.nompres - 1.0 } else { 0.0 };
        Self { fz, dfz: fz.min(most) / p.nominal_load() - 1.0, dpi, gamma, road }
    }
}

/// A friction coefficient keeps the sign of its nominal value, and a little of its size.
fn keep_sign(mu: f64, nominal: f64) -> f64 {
    (mu / nominal).max(0.05) * nominal
}

fn longitudinal(p: &Coefficients, &At { fz, dfz, dpi, gamma, road }: &At) -> Curve {
    let (lmux, gamma) = (p.lmux * road, gamma * p.lgax);
    let mu =
        (p.pdx1 + p.pdx2 * dfz) * (1.0 + p.ppx3 * dpi + p.ppx4 * dpi * dpi) * (1.0 - p.pdx3 * gamma * gamma);
    let e = (p.pex1 + p.pex2 * dfz + p.pex3 * dfz * dfz) * p.lex;
    Curve {
        k: fz
            * keep_sign(p.pkx1 + p.pkx2 * dfz, p.pkx1)
            * exp(p.pkx3 * dfz)
            * (1.0 + p.ppx1 * dpi + p.ppx2 * dpi * dpi)
            * p.lkx,
        c: p.pcx1 * p.lcx,
        d: keep_sign(mu, p.pdx1) * lmux * fz,
        e: [e * (1.0 + p.pex4), e * (1.0 - p.pex4)],
        sh: (p.phx1 + p.phx2 * dfz) * p.lhx,
        sv: fz * (p.pvx1 + p.pvx2 * dfz) * p.lvx * lmux,
    }
}

fn lateral(p: &Coefficients, &At { fz, dfz, dpi, gamma, road }: &At) -> Curve {
    let (lmuy, fz0, gamma) = (p.lmuy * road, p.nominal_load(), if p.is_61 { gamma } else { gamma * p.lgay });
    let mu =
        (p.pdy1 + p.pdy2 * dfz) * (1.0 + p.ppy3 * dpi + p.ppy4 * dpi * dpi) * (1.0 - p.pdy3 * gamma * gamma);
    let peak_load = (p.pky2 + p.pky5 * gamma * gamma) * (1.0 + p.ppy2 * dpi);
    let k = p.pky1
        * fz0
        * (1.0 + p.ppy1 * dpi)
        * (1.0 - p.pky3 * gamma.abs())
        * sin(p.pky4 * atan(fz / fz0 / peak_load))
        * p.lky;
    let svy_gamma = fz * (p.pvy3 + p.pvy4 * dfz) * gamma * p.lkyc * lmuy;
    let shy_gamma = if p.is_61 {
        (fz * (p.pky6 + p.pky7 * dfz) * (1.0 + p.ppy5 * dpi) * p.lkyc * gamma - svy_gamma) / k
    } else {
        p.phy3 * gamma
    };
    let (e, lean) = ((p.pey1 + p.pey2 * dfz) * p.ley, p.pey3 + p.pey4 * gamma);
    Curve {
        k,
        c: p.pcy1 * p.lcy,
        d: keep_sign(mu, p.pdy1) * lmuy * fz,
        e: [lean, -lean].map(|lean| e * (1.0 + p.pey5 * gamma * gamma + lean)),
        sh: (p.phy1 + p.phy2 * dfz) * p.lhy + shy_gamma,
        sv: fz * (p.pvy1 + p.pvy2 * dfz) * p.lvy * lmuy + svy_gamma,
    }
}

/// Gxα and Gyκ.
fn weights(p: &Coefficients, &At { dfz, gamma, .. }: &At, kappa: f64, alpha: f64) -> Vec2 {
    let weight = |b: f64, c: f64, e: f64, shift: f64, slip: f64| {
        (cos(phase(b, c, e, slip + shift)) / cos(phase(b, c, e, shift))).max(MIN_WEIGHT)
    };
    let bx = (p.rbx1 + p.rbx3 * gamma * gamma) * cos_atan(p.rbx2 * kappa) * p.lxal;
    let by = (p.rby1 + p.rby4 * gamma * gamma) * cos_atan(p.rby2 * (alpha - p.rby3)) * p.lyka;
    Vec2::new(
        weight(bx, p.rcx1, p.rex1 + p.rex2 * dfz, p.rhx1, alpha),
        weight(by, p.rcy1, p.rey1 + p.rey2 * dfz, p.rhy1 + p.rhy2 * dfz, kappa),
    )
}

/// The pneumatic trail and the residual moment, before the factor cos α.
fn trail_and_residual(p: &Coefficients, at: &At, [x, y]: [&Curve; 2], kappa: f64, alpha: f64) -> (f64, f64) {
    let (&At { fz, dfz, dpi, .. }, lmuy) = (at, p.lmuy * at.road);
    let gamma = if p.is_61 { at.gamma } else { at.gamma * p.lgaz };
    let equivalent = |angle: f64| (angle * angle + (x.k * kappa / y.k).powi(2)).sqrt().copysign(angle);
    let alpha_t = alpha + p.qhz1 + p.qhz2 * dfz + (p.qhz3 + p.qhz4 * dfz) * gamma;
    let bt =
        (p.qbz1 + p.qbz2 * dfz + p.qbz3 * dfz * dfz) * (1.0 + p.qbz4 * gamma + p.qbz5 * gamma.abs()) * p.lky
            / lmuy;
    let dt = fz
        * (p.unloaded_radius / p.nominal_load())
        * (p.qdz1 + p.qdz2 * dfz)
        * (1.0 - p.ppz1 * dpi)
        * (1.0 + p.qdz3 * gamma + p.qdz4 * gamma * gamma)
        * p.ltr;
    let et = (p.qez1 + p.qez2 * dfz + p.qez3 * dfz * dfz)
        * (1.0 + (p.qez4 + p.qez5 * gamma) * FRAC_2_PI * atan(bt * p.qcz1 * alpha_t));
    let by_camber = (p.qdz8 + p.qdz9 * dfz) * (1.0 + p.ppz2 * dpi) + (p.qdz10 + p.qdz11 * dfz) * gamma.abs();
    let dr = fz * p.unloaded_radius * ((p.qdz6 + p.qdz7 * dfz) * p.lres + by_camber * gamma * p.lkzc) * lmuy;
    let br = p.qbz9 * p.lky / lmuy + p.qbz10 * y.b() * y.c;
    (
        dt * cos(phase(bt, p.qcz1, et, equivalent(alpha_t))),
        dr * cos_atan(br * equivalent(alpha + y.sh + y.sv / y.k)),
    )
}

fn rolling_moment(p: &Coefficients, &At { fz, dpi, gamma, .. }: &At, fx: f64, speed: f64) -> f64 {
    let (pace, load) = (speed / p.longvl, fz / p.fnomin);
    let share = p.qsy1
        + p.qsy2 * fx / p.fnomin
        + p.qsy3 * pace
        + p.qsy4 * pace.powi(4)
        + (p.qsy5 + p.qsy6 * load) * gamma * gamma;
    let load = if p.is_61 { pow(load, p.qsy7) * pow(1.0 + dpi, p.qsy8) } else { load };
    (p.unloaded_radius * p.fnomin * load * share * p.lmy).max(0.0)
}

pub fn grip(p: &Coefficients, rolling: &Rolling) -> Grip {
    let at = At::new(p, rolling.load, rolling.camber, rolling.ground_friction / TEST_TRACK_FRICTION);
    let (x, y, speed) = (longitudinal(p, &at), lateral(p, &at), rolling.forward_speed.abs());
    // A file whose stiffness has the other sign counts that slip the other way.
    let senses = Vec2::new(-x.k.signum(), -y.k.signum());
    let slips = rolling.slip_velocity.component_mul(&senses) / speed.max(CRAWL);
    let (kappa, alpha, shifted) = (slips.x, slips.y, slips + Vec2::new(x.sh, y.sh));

    let (mut secants, mut offsets, mut by_kappa) = ([(0.0, false); 2], Vec2::new(x.sv, y.sv), 0.0);
    if p.has_combined_slip() {
        let weights = weights(p, &at, kappa, alpha);
        let dvy = y.d * (p.rvy1 + p.rvy2 * at.dfz + p.rvy3 * at.gamma) * cos_atan(p.rvy4 * alpha);
        by_kappa = dvy * sin(p.rvy5 * atan(p.rvy6 * kappa)) * p.lvyka;
        for (axis, curve) in [x, y].iter().enumerate() {
            let (secant, is_past) = curve.secant(shifted[axis]);
            secants[axis] = (secant * weights[axis], is_past);
        }
        offsets = offsets.component_mul(&weights) + Vec2::y() * by_kappa;
    } else {
        // The similarity method: each curve is read at the size of the two slips together.
        let demand = Vec2::new(x.k / x.d * shifted.x, y.k / y.d * shifted.y).norm();
        secants = [0, 1].map(|axis| {
            [x, y][axis].secant((demand * [x, y][axis].d / [x, y][axis].k).copysign(shifted[axis]))
        });
    }
    let force = offsets + Vec2::new(secants[0].0 * shifted.x, secants[1].0 * shifted.y);

    let (trail, residual) = trail_and_residual(p, &at, [&x, &y], kappa, alpha);
    let (cos_alpha, heading) = (cos_atan(alpha), (rolling.forward_speed / CRAWL).clamp(-1.0, 1.0));
    let arm = (p.ssz1 + p.ssz2 * force.y / p.nominal_load() + (p.ssz3 + p.ssz4 * at.dfz) * at.gamma)
        * p.unloaded_radius
        * p.ls;
    // In 6.1 the trail carries only the side force that the tyre would have with no camber.
    let trailed = if p.is_61 {
        let upright = lateral(p, &At { gamma: 0.0, ..at });
        let weight =
            if p.has_combined_slip() { weights(p, &At { gamma: 0.0, ..at }, kappa, alpha).y } else { 1.0 };
        weight * (upright.secant(alpha + upright.sh).0 * (alpha + upright.sh) + upright.sv)
    } else {
        force.y - by_kappa
    };
    let trail = trail * cos_alpha * heading;

    // The speed that the solver's line is drawn for falls to zero once the wheel stands.
    let line_speed = speed.max(rolling.tread_speed.abs().min(CRAWL));
    let creep = Vec2::from_fn(|axis, _| line_speed / secants[axis].0.abs().max(1e-6 * at.fz));
    Grip {
        force,
        creep,
        drift: Vec2::new(x.sh, y.sh).component_mul(&senses) * line_speed - creep.component_mul(&offsets),
        limit: if secants[0].1 || secants[1].1 {
            force.norm()
        } else {
            force.norm().max(x.d.abs()).max(y.d.abs())
        },
        trail,
        residual_moment: trail * (force.y - trailed) + residual * cos_alpha * heading + arm * force.x,
        rolling_moment: rolling_moment(p, &at, force.x, speed),
    }
}

/// At the nominal load, along and across: the slip stiffness, and the carcass' stiffness that gives
/// the file's relaxation lengths. The second is no positive number where the file has none.
pub fn stiffness_and_carcass(p: &Coefficients) -> (Vec2, Vec2) {
    let at = At::new(p, p.nominal_load(), 0.0, 1.0);
    let stiffness = Vec2::new(longitudinal(p, &at).k.abs(), lateral(p, &at).k.abs());
    let lengths = Vec2::new(p.ptx1 * p.lsgkp, p.pty1 * sin(2.0 * atan(1.0 / p.pty2)) * p.lsgal)
        * (p.unloaded_radius * p.lfzo);
    let given = Vec2::new(p.longitudinal_stiffness, p.lateral_stiffness);
    let measured =
        Vec2::from_fn(|axis, _| if lengths[axis] > 0.01 { stiffness[axis] / lengths[axis] } else { 0.0 });
    (stiffness, if given.min() > 0.0 { given } else { measured })
}

#[cfg(test)]
mod tests {
    use super::super::tir::tests::{ROUND, read};
    use super::*;
    use crate::math::testing::assert_near;

    const COMBINED: &str = "RBX1 = 10\nRCX1 = 1\nRBY1 = 5\nRCY1 = 1\nQDZ1 = 0.1\nQBZ1 = 10\nQCZ1 = 1\nPVY3 = -0.3\nPHY3 = 0.03\nPKY6 = -0.8\n";

    fn on_rig(text: &str, kappa: f64, alpha: f64, camber: f64, load: f64, friction: f64) -> Grip {
        grip(&read(text).unwrap(), &Rolling::on_a_rig(20.0, kappa, alpha, camber, load, friction))
    }

    #[test]
    fn the_peak_is_mu_times_the_load_and_follows_the_ground_but_the_stiffness_does_not() {
        for (load, friction, mu) in [(4000.0, 0.9, 1.2), (8000.0, 0.9, 1.1), (4000.0, 0.3, 0.4)] {
            // sin(C·atan(B·κ)) is 1 at B·κ = tan(π/2C), and B = K/(C·D).
            let at_peak = (FRAC_PI_2 / 1.6).tan() * 1.6 * mu / 20.0;
            assert_near(on_rig(ROUND, at_peak, 0.0, 0.0, load, friction).force.x, mu * load, 1e-6);
            assert_near(on_rig(ROUND, 1e-6, 0.0, 0.0, load, friction).force.x, 20.0 * load * 1e-6, 1e-8);
        }
        // sin(2·atan(2)) is 0.8.
        assert_near(on_rig(ROUND, 0.0, 1e-6, 0.0, 8000.0, 0.9).force.y, -15.0 * 4000.0 * 0.8 * 1e-6, 1e-8);
    }

    #[test]
    fn combined_slip_and_the_trail_follow_their_cosines() {
        let (text, alpha) = (format!("{ROUND}{COMBINED}"), 0.1_f64.atan());
        let [both, along, across] = [(0.2, alpha), (0.2, 0.0), (0.0, alpha)]
            .map(|(kappa, alpha)| on_rig(&text, kappa, alpha, 0.0, 4000.0, 0.9));
        // Each B times the other slip is 1, and cos(atan(1)) is √½.
        assert_near(both.force.x, along.force.x * 0.5_f64.sqrt(), 1e-6);
        assert_near(both.force.y, across.force.y * 0.5_f64.sqrt(), 1e-6);
        assert_near(
            across.aligning_moment(across.force.y),
            -across.force.y * 0.03 * 0.5_f64.sqrt() * alpha.cos(),
            1e-6,
        );
    }

    #[test]
    fn camber_thrust_comes_from_the_shifts_in_5_2_and_from_its_own_stiffness_in_6_1() {
        let thrust = |version| {
            on_rig(&format!("{ROUND}{COMBINED}FITTYP = {version}"), 0.0, 0.0, 1e-4, 4000.0, 0.9).force.y
                / 1e-4
        };
        assert_near(thrust(6), 4000.0 * (-0.3 - 15.0 * 0.03), 0.01);
        assert_near(thrust(61), 4000.0 * -0.8, 0.01);
    }

    #[test]
    fn with_no_combined_figures_the_force_stays_within_the_friction_ellipse() {
        let force = on_rig(ROUND, 0.15, 0.15, 0.0, 4000.0, 0.9).force;
        assert!((0.85..=1.0).contains(&(force.x / 4800.0).hypot(force.y / 4000.0)), "{force}");
    }

    #[test]
    fn the_solvers_line_passes_through_the_steady_state() {
        let (tyre, mut rng) = (
            read(&format!("{ROUND}{COMBINED}PHX1 = 0.002\nPVY1 = 0.03")).unwrap(),
            fastrand::Rng::with_seed(1),
        );
        for _ in 0..200 {
            let rolling = Rolling::on_a_rig(
                10.0,
                rng.f64() - 0.5,
                rng.f64() - 0.5,
                0.2 * rng.f64(),
                1000.0 + 6000.0 * rng.f64(),
                0.7,
            );
            let grip = grip(&tyre, &rolling);
            assert!(
                (rolling.slip_velocity + grip.creep.component_mul(&grip.force) + grip.drift).norm() < 1e-9
            );
            assert!(grip.limit >= grip.force.norm());
        }
    }
}
