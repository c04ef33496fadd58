//! The steady-state Magic Formula, without turn slip: Pacejka, "Tire and Vehicle Dynamics", section 4.3.2.
//! The second edition gives PAC2002 (version 5.2), and the third version 6.1. Symbols follow the book; `p`
//! holds the `.tir` file's coefficients. The equivalent slip angles, the lever arm of Fx, Mx and My are as
//! MFeval has them, after Besselink, Schmeitz and Pacejka (2010) and TNO's equation manual.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use libm::{atan, cos, exp, pow, sin, tan};

use super::coefficients::{MIN_FACTOR, SlipMode};
use super::{Coefficients, MIN_REFERENCE_SPEED, OperatingPoint, TEST_TRACK_FRICTION, TyreForces};
use crate::math::Vec2;

/// Lower bound on the combined-slip weighting functions, which can turn negative outside their fitted range.
const MIN_WEIGHT: f64 = 0.01;

/// A pure-slip force curve: `D·sin(C·atan(B·x - E·(B·x - atan(B·x)))) + SV`, where x = slip + SH.
#[derive(Clone, Copy)]
struct Curve {
    /// Slip stiffness, B·C·D.
    k: f64,
    c: f64,
    d: f64,
    /// Curvature factor E, for negative and for positive x.
    e: [f64; 2],
    sh: f64,
    sv: f64,
}

/// The argument of the Magic Formula's outer arctangent. E is limited to 1.
#[inline]
fn stretched(b: f64, e: f64, x: f64) -> f64 {
    let bx = b * x;
    if e == 0.0 { bx } else { bx - e.min(1.0) * (bx - atan(bx)) }
}

/// The cosine form of the Magic Formula, with a peak of 1.
#[inline]
fn cosine_form(b: f64, c: f64, e: f64, x: f64) -> f64 {
    if x == 0.0 {
        return 1.0;
    }
    let tangent = stretched(b, e, x);
    if c == 1.0 { cos_atan(tangent) } else { cos(c * atan(tangent)) }
}

#[inline]
fn cos_atan(x: f64) -> f64 {
    if x == 0.0 { 1.0 } else { 1.0 / (1.0 + x * x).sqrt() }
}

/// `sin(c·atan(x))`.
#[inline]
fn sin_atan(c: f64, x: f64) -> f64 {
    if c == 2.0 { 2.0 * x / (1.0 + x * x) } else { sin(c * atan(x)) }
}

/// `factor` times `term`, which is not evaluated if the factor is zero.
#[inline]
fn times(factor: f64, term: impl FnOnce() -> f64) -> f64 {
    if factor == 0.0 { 0.0 } else { factor * term() }
}

impl Curve {
    fn b(&self) -> f64 {
        self.k / (self.c * self.d)
    }

    /// Returns the secant stiffness (force divided by `x`, with no shifts), and whether `x` is past the peak.
    #[inline]
    fn secant(&self, x: f64) -> (f64, bool) {
        if x.abs() < 1e-9 {
            return (self.k, false);
        }
        let phase = self.c * atan(stretched(self.b(), self.e[usize::from(x > 0.0)], x));
        (self.d * sin(phase) / x, phase.abs() > FRAC_PI_2)
    }
}

/// The operating conditions other than slip, in the form that the equations use.
struct Conditions {
    /// Normal load, N.
    fz: f64,
    /// Normalised change in load from nominal.
    dfz: f64,
    /// Normalised change in inflation pressure from nominal.
    dpi: f64,
    /// Camber, rad.
    gamma: f64,
    /// Ground friction relative to that of the test surface. It multiplies the scale factors λμ.
    friction_scale: f64,
}

impl Conditions {
    fn new(p: &Coefficients, fz: f64, gamma: f64, friction_scale: f64) -> Self {
        Self { fz, dfz: p.load_increment(fz), dpi: p.pressure_increment(), gamma, friction_scale }
    }
}

/// Keeps `value` at 5% or more of `nominal` and of the same sign, so that extrapolation cannot reverse a
/// friction coefficient or a stiffness.
fn keep_sign(value: f64, nominal: f64) -> f64 {
    (value / nominal).max(MIN_FACTOR) * nominal
}

/// The curve of Fx against slip ratio in pure slip.
fn longitudinal(p: &Coefficients, &Conditions { fz, dfz, dpi, gamma, friction_scale }: &Conditions) -> Curve {
    let (lmux, gamma) = (p.lmux * friction_scale, gamma * p.lgax);
    let mu =
        (p.pdx1 + p.pdx2 * dfz) * (1.0 + p.ppx3 * dpi + p.ppx4 * dpi * dpi) * (1.0 - p.pdx3 * gamma * gamma);
    let e = (p.pex1 + p.pex2 * dfz + p.pex3 * dfz * dfz) * p.lex;
    Curve {
        k: fz
            * keep_sign(p.pkx1 + p.pkx2 * dfz, p.pkx1)
            * if p.pkx3 == 0.0 { 1.0 } else { exp(p.pkx3 * dfz) }
            * (1.0 + p.ppx1 * dpi + p.ppx2 * dpi * dpi)
            * p.lkx,
        c: p.pcx1 * p.lcx,
        d: keep_sign(mu, p.pdx1) * lmux * fz,
        e: [e * (1.0 + p.pex4), e * (1.0 - p.pex4)],
        sh: (p.phx1 + p.phx2 * dfz) * p.lhx,
        sv: fz * (p.pvx1 + p.pvx2 * dfz) * p.lvx * lmux,
    }
}

/// The curve of Fy against slip angle in pure slip.
fn lateral(p: &Coefficients, &Conditions { fz, dfz, dpi, gamma, friction_scale }: &Conditions) -> Curve {
    let (lmuy, fz0, gamma) =
        (p.lmuy * friction_scale, p.nominal_load(), if p.is_61 { gamma } else { gamma * p.lgay });
    let mu =
        (p.pdy1 + p.pdy2 * dfz) * (1.0 + p.ppy3 * dpi + p.ppy4 * dpi * dpi) * (1.0 - p.pdy3 * gamma * gamma);
    let peak_load = (p.pky2 + p.pky5 * gamma * gamma) * (1.0 + p.ppy2 * dpi);
    let k = p.pky1
        * fz0
        * (1.0 + p.ppy1 * dpi)
        * (1.0 - p.pky3 * gamma.abs())
        * sin_atan(p.pky4, fz / (fz0 * peak_load))
        * p.lky;
    let svy_gamma = fz * (p.pvy3 + p.pvy4 * dfz) * gamma * p.lkyc * lmuy;
    let shy_gamma = if p.is_61 {
        (fz * (p.pky6 + p.pky7 * dfz) * (1.0 + p.ppy5 * dpi) * p.lkyc * gamma - svy_gamma) / k
    } else {
        p.phy3 * gamma * p.lkyc
    };
    let (e, asymmetry) = ((p.pey1 + p.pey2 * dfz) * p.ley, p.pey3 + p.pey4 * gamma);
    Curve {
        k,
        c: p.pcy1 * p.lcy,
        d: keep_sign(mu, p.pdy1) * lmuy * fz,
        e: [asymmetry, -asymmetry].map(|asymmetry| e * (1.0 + p.pey5 * gamma * gamma + asymmetry)),
        sh: (p.phy1 + p.phy2 * dfz) * p.lhy + shy_gamma,
        sv: fz * (p.pvy1 + p.pvy2 * dfz) * p.lvy * lmuy + svy_gamma,
    }
}

/// The combined-slip weighting functions Gxα and Gyκ.
fn weights(p: &Coefficients, &Conditions { dfz, gamma, .. }: &Conditions, kappa: f64, alpha: f64) -> Vec2 {
    let weight = |b: f64, c: f64, e: f64, shift: f64, slip: f64| {
        (cosine_form(b, c, e, slip + shift) / cosine_form(b, c, e, shift)).max(MIN_WEIGHT)
    };
    let bx = (p.rbx1 + p.rbx3 * gamma * gamma) * cos_atan(p.rbx2 * kappa) * p.lxal;
    let by = (p.rby1 + p.rby4 * gamma * gamma) * cos_atan(p.rby2 * (alpha - p.rby3)) * p.lyka;
    Vec2::new(
        weight(bx, p.rcx1, p.rex1 + p.rex2 * dfz, p.rhx1, alpha),
        weight(by, p.rcy1, p.rey1 + p.rey2 * dfz, p.rhy1 + p.rhy2 * dfz, kappa),
    )
}

/// The factors by which the friction ellipse scales the pure-slip forces. `slips` includes the curves' shifts,
/// and `secants` holds the secant stiffnesses there.
///
/// With tan β the sine of the slip angle over the slip ratio, `1/Fx² = 1/Fx0² + (tan β/Dy)²` and
/// `1/Fy² = 1/Fy0² + (cot β/Dx)²`.
fn ellipse_weights([x, y]: [&Curve; 2], slips: Vec2, secants: Vec2) -> Vec2 {
    // Each slip acts on the other force from the point at which its own force is zero.
    let (kappa, alpha) = (slips.x + x.sv / x.k, slips.y + y.sv / y.k);
    let cos_alpha = cos_atan(alpha);
    Vec2::new(cos_atan(secants.x * alpha * cos_alpha / y.d), cos_atan(secants.y * kappa / (cos_alpha * x.d)))
}

/// The slip angle that stands for `angle` together with a slip ratio, which is given as the tangent of the slip
/// angle that has the same linear force.
fn equivalent_angle(angle: f64, longitudinal: f64) -> f64 {
    // The result reaches ±π/2 together with `angle`. Beyond that the tangent would wrap round.
    if longitudinal == 0.0 || angle.abs() >= FRAC_PI_2 {
        return angle;
    }
    atan((tan(angle).powi(2) + longitudinal * longitudinal).sqrt()).copysign(angle)
}

/// The pneumatic trail in m and the residual moment in N·m, both before the factor cos α.
fn trail_and_residual(
    p: &Coefficients,
    conditions: &Conditions,
    [x, y]: [&Curve; 2],
    kappa: f64,
    alpha: f64,
) -> (f64, f64) {
    let (&Conditions { fz, dfz, dpi, .. }, lmuy) = (conditions, p.lmuy * conditions.friction_scale);
    let gamma = if p.is_61 { conditions.gamma } else { conditions.gamma * p.lgaz };
    let equivalent = |angle: f64| equivalent_angle(angle, x.k * kappa / y.k);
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
        * (1.0 + times(p.qez4 + p.qez5 * gamma, || FRAC_2_PI * atan(bt * p.qcz1 * alpha_t)));
    let camber_term =
        (p.qdz8 + p.qdz9 * dfz) * (1.0 + p.ppz2 * dpi) + (p.qdz10 + p.qdz11 * dfz) * gamma.abs();
    let dr =
        fz * p.unloaded_radius * ((p.qdz6 + p.qdz7 * dfz) * p.lres + camber_term * gamma * p.lkzc) * lmuy;
    let br = p.qbz9 * p.lky / lmuy + p.qbz10 * y.b() * y.c;
    (
        times(dt, || cosine_form(bt, p.qcz1, et, equivalent(alpha_t))),
        times(dr, || cos_atan(br * equivalent(alpha + y.sh + y.sv / y.k))),
    )
}

/// The overturning moment Mx, N·m, or `None` if the file has no term of it.
fn overturning_moment(
    p: &Coefficients,
    &Conditions { fz, dpi, gamma, .. }: &Conditions,
    fy: f64,
) -> Option<f64> {
    if [p.qsx1, p.qsx2, p.qsx3, p.qsx4, p.qsx10, p.qsx12, p.qsx13, p.qsx14].iter().all(|&term| term == 0.0) {
        return None;
    }
    let (load, side_force) = (fz / p.fnomin, fy / p.fnomin);
    let arm = p.qsx1 * p.lvmx - p.qsx2 * gamma * (1.0 + p.ppmx1 * dpi)
        + p.qsx3 * side_force
        + times(p.qsx4, || {
            cos(p.qsx5 * atan((p.qsx6 * load).powi(2)))
                * sin(p.qsx7 * gamma + p.qsx8 * atan(p.qsx9 * side_force))
        })
        + times(p.qsx10 * gamma, || atan(p.qsx11 * load))
        - p.qsx12 * gamma * gamma.abs();
    Some(p.unloaded_radius * p.lmx * (fz * arm + fy * (p.qsx13 + p.qsx14 * gamma.abs())))
}

/// Magnitude of the rolling resistance moment My, N·m.
fn rolling_moment(
    p: &Coefficients,
    &Conditions { fz, dpi, gamma, .. }: &Conditions,
    fx: f64,
    speed: f64,
) -> f64 {
    let (speed_ratio, load) = (speed / p.longvl, fz / p.fnomin);
    let coefficient = p.qsy1
        + p.qsy2 * fx / p.fnomin
        + p.qsy3 * speed_ratio
        + p.qsy4 * speed_ratio.powi(4)
        + (p.qsy5 + p.qsy6 * load) * gamma * gamma;
    let power =
        |base: f64, exponent: f64| if base == 1.0 || exponent == 1.0 { base } else { pow(base, exponent) };
    let load = if p.is_61 { power(load, p.qsy7) * power(1.0 + dpi, p.qsy8) } else { load };
    (p.unloaded_radius * p.fnomin * load * coefficient * p.lmy).max(0.0)
}

/// The forces and moments in combined slip, for a tyre mounted on the side that it was measured for.
pub fn steady_state(p: &Coefficients, state: &OperatingPoint) -> TyreForces {
    let conditions =
        Conditions::new(p, state.load, state.camber, state.ground_friction / TEST_TRACK_FRICTION);
    let (x, y, speed) = (longitudinal(p, &conditions), lateral(p, &conditions), state.forward_speed.abs());
    // Sign conventions differ between files, so the sign of each slip stiffness gives the direction in which
    // that slip is positive.
    let signs = Vec2::new(-x.k.signum(), -y.k.signum());
    let slips = state.slip_velocity.component_mul(&signs) / speed.max(MIN_REFERENCE_SPEED);
    let (kappa, alpha, shifted) = (slips.x, slips.y, slips + Vec2::new(x.sh, y.sh));

    let curve_slips = if p.slip_mode == SlipMode::Similarity {
        // Each pure-slip curve is evaluated at the magnitude of the normalised slip vector.
        let scales = Vec2::new(x.k / x.d, y.k / y.d);
        let magnitude = scales.component_mul(&shifted).norm();
        scales.zip_map(&shifted, |scale, slip| (magnitude / scale).copysign(slip))
    } else {
        shifted
    };
    let ((secant_x, is_past_peak_x), (secant_y, is_past_peak_y)) =
        (x.secant(curve_slips.x), y.secant(curve_slips.y));
    let pure_secants = Vec2::new(secant_x, secant_y);
    let (weights, svy_kappa) = match p.slip_mode {
        SlipMode::Weighted => {
            let dvy = y.d * (p.rvy1 + p.rvy2 * conditions.dfz + p.rvy3 * conditions.gamma) * p.lvyka;
            let svy_kappa = times(dvy, || cos_atan(p.rvy4 * alpha) * sin_atan(p.rvy5, p.rvy6 * kappa));
            (weights(p, &conditions, kappa, alpha), svy_kappa)
        }
        SlipMode::Similarity => (Vec2::repeat(1.0), 0.0),
        SlipMode::FrictionEllipse => (ellipse_weights([&x, &y], shifted, pure_secants), 0.0),
        SlipMode::Uncombined { longitudinal, lateral } => {
            (Vec2::new(longitudinal.into(), lateral.into()), 0.0)
        }
    };
    let secants = pure_secants.component_mul(&weights);
    let offsets = Vec2::new(x.sv * weights.x, y.sv * weights.y + svy_kappa);
    let force = offsets + secants.component_mul(&shifted);

    // Uncombined forces have the aligning moment of pure side slip, to which Fx adds nothing.
    let (is_combined, has_longitudinal, has_lateral) = match p.slip_mode {
        SlipMode::Uncombined { longitudinal, lateral } => (0.0, longitudinal, lateral),
        _ => (1.0, true, true),
    };
    let (trail, residual) = if has_lateral {
        trail_and_residual(p, &conditions, [&x, &y], kappa * is_combined, alpha)
    } else {
        (0.0, 0.0)
    };
    let (cos_alpha, direction) =
        (cos_atan(alpha), (state.forward_speed / MIN_REFERENCE_SPEED).clamp(-1.0, 1.0));
    let arm = (p.ssz1 + p.ssz2 * force.y / p.fnomin + (p.ssz3 + p.ssz4 * conditions.dfz) * conditions.gamma)
        * p.unloaded_radius
        * p.ls
        * is_combined;
    // In version 6.1 the trail multiplies only the side force that the tyre would have at zero camber.
    let trail_force = if p.is_61 && conditions.gamma != 0.0 {
        let upright = lateral(p, &Conditions { gamma: 0.0, ..conditions });
        let slip = alpha + upright.sh;
        let curve_slip = if p.slip_mode == SlipMode::Similarity {
            Vec2::new(shifted.x * x.k / x.d * upright.d / upright.k, slip).norm().copysign(slip)
        } else {
            slip
        };
        weights.y * (upright.secant(curve_slip).0 * slip + upright.sv)
    } else {
        force.y - svy_kappa
    };
    let trail = trail * cos_alpha * direction;

    // The speed that converts slip to slip velocity for the solver. It has no lower bound, so the compliance
    // vanishes when the wheel is at rest.
    let reference_speed = speed.max(state.tread_speed.abs().min(MIN_REFERENCE_SPEED));
    let creep = secants.map(|secant| reference_speed / secant.abs().max(1e-6 * conditions.fz));
    TyreForces {
        force,
        slip_compliance: creep,
        slip_offset: Vec2::new(x.sh, y.sh).component_mul(&signs) * reference_speed
            - creep.component_mul(&offsets),
        force_limit: if is_past_peak_x || is_past_peak_y || !(has_longitudinal || has_lateral) {
            force.norm()
        } else {
            force.norm().max(x.d.abs()).max(y.d.abs())
        },
        trail,
        residual_moment: trail * (force.y - trail_force) + residual * cos_alpha * direction + arm * force.x,
        overturning_moment: if has_lateral { overturning_moment(p, &conditions, force.y) } else { None },
        rolling_moment: if has_longitudinal { rolling_moment(p, &conditions, force.x, speed) } else { 0.0 },
    }
}

/// Returns the slip stiffness and the carcass stiffness at the nominal load, each as longitudinal and
/// lateral.
///
/// The carcass stiffness is the file's own, or else the one that gives the file's relaxation lengths. Where
/// the file has neither, that component is not a positive, finite number.
pub fn slip_and_carcass_stiffness(p: &Coefficients) -> (Vec2, Vec2) {
    let conditions = Conditions::new(p, p.nominal_load(), 0.0, 1.0);
    let stiffness = Vec2::new(longitudinal(p, &conditions).k.abs(), lateral(p, &conditions).k.abs());
    let lengths = Vec2::new(p.ptx1 * p.lsgkp, p.pty1 * sin(2.0 * atan(1.0 / p.pty2)) * p.lsgal)
        * (p.unloaded_radius * p.lfzo);
    let explicit = Vec2::new(p.longitudinal_stiffness, p.lateral_stiffness);
    let from_lengths =
        Vec2::from_fn(|axis, _| if lengths[axis] > 0.01 { stiffness[axis] / lengths[axis] } else { 0.0 });
    (stiffness, if explicit.min() > 0.0 { explicit } else { from_lengths })
}

#[cfg(test)]
mod tests {
    use super::super::tir::tests::{ROUND, read};
    use super::*;
    use crate::math::testing::assert_near;

    const COMBINED: &str = "RBX1 = 10\nRCX1 = 1\nRBY1 = 5\nRCY1 = 1\nQDZ1 = 0.1\nQBZ1 = 10\nQCZ1 = 1\nPVY3 = -0.3\nPHY3 = 0.03\nPKY6 = -0.8\n";

    fn on_rig(text: &str, kappa: f64, alpha: f64, camber: f64, load: f64, friction: f64) -> TyreForces {
        steady_state(
            &read(text).unwrap(),
            &OperatingPoint::from_slips(20.0, kappa, alpha, camber, load, friction),
        )
    }

    #[test]
    fn peak_force_is_mu_times_load_and_slip_stiffness_is_independent_of_ground_friction() {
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
    fn combined_slip_weights_and_pneumatic_trail_follow_the_cosine_formula() {
        let (text, alpha) = (format!("{ROUND}{COMBINED}"), 0.1_f64.atan());
        let [combined, pure_longitudinal, pure_lateral] = [(0.2, alpha), (0.2, 0.0), (0.0, alpha)]
            .map(|(kappa, alpha)| on_rig(&text, kappa, alpha, 0.0, 4000.0, 0.9));
        // Each B times the other slip is 1, and cos(atan(1)) is √½.
        assert_near(combined.force.x, pure_longitudinal.force.x * 0.5_f64.sqrt(), 1e-6);
        assert_near(combined.force.y, pure_lateral.force.y * 0.5_f64.sqrt(), 1e-6);
        assert_near(
            pure_lateral.aligning_moment(pure_lateral.force.y),
            -pure_lateral.force.y * 0.03 * 0.5_f64.sqrt() * alpha.cos(),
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
    fn without_combined_slip_coefficients_the_force_stays_within_the_friction_ellipse() {
        let force = on_rig(ROUND, 0.15, 0.15, 0.0, 4000.0, 0.9).force;
        assert!((0.85..=1.0).contains(&(force.x / 4800.0).hypot(force.y / 4000.0)), "{force}");
    }

    #[test]
    fn the_equivalent_slip_angle_adds_tangents() {
        // Kx/Ky is 20/15, so the tangents 0.3 and 0.4 combine to 0.5.
        let alpha = 0.3_f64.atan();
        let trail = on_rig(&format!("{ROUND}{COMBINED}"), 0.3, alpha.atan(), 0.0, 4000.0, 0.9).trail;
        assert_near(trail, 0.03 * (10.0 * 0.5_f64.atan()).atan().cos() * alpha.atan().cos(), 1e-12);
        // The trail of a tyre that slides sideways does not come back where the tangent is zero again.
        assert_eq!(equivalent_angle(std::f64::consts::PI, 0.1), std::f64::consts::PI);
    }

    #[test]
    fn lkyg_scales_camber_thrust_and_qpz1_the_trail_with_pressure() {
        let text = format!("{ROUND}{COMBINED}LKYG = 0.5\nQPZ1 = 0.4\nIP = 3e5\nIP_NOM = 2e5");
        assert_near(
            on_rig(&text, 0.0, 0.0, 1e-4, 4000.0, 0.9).force.y / 1e-4,
            2000.0 * (-0.3 - 15.0 * 0.03),
            0.01,
        );
        assert_near(on_rig(&text, 0.0, 0.0, 0.0, 4000.0, 0.9).trail, 0.03 * (1.0 - 0.4 * 0.5), 1e-12);
    }

    #[test]
    fn use_mode_selects_the_pure_slip_forces() {
        let force = |mode: i32, kappa, alpha| {
            on_rig(&format!("{ROUND}{COMBINED}USE_MODE = {mode}"), kappa, alpha, 0.0, 4000.0, 0.9).force
        };
        let (fx, fy) = (force(4, 0.1, 0.0).x, force(4, 0.0, 0.1).y);
        for (mode, expected) in
            [(0, [0.0, 0.0]), (1, [fx, 0.0]), (12, [0.0, fy]), (3, [fx, fy]), (113, [fx, fy])]
        {
            assert!((force(mode, 0.1, 0.1) - Vec2::from(expected)).norm() < 1e-9, "{mode}");
        }
    }

    #[test]
    fn fe_method_combines_the_pure_slip_forces_on_a_friction_ellipse() {
        let force = |kappa, alpha| {
            on_rig(&format!("{ROUND}{COMBINED}FE_METHOD = 'YES'"), kappa, alpha, 0.0, 4000.0, 0.9).force
        };
        let (fx0, fy0, tan_beta) = (force(0.05, 0.0).x, force(0.0, -0.1).y, 0.1_f64.sin() / 0.05);
        assert_near(force(0.05, -0.1).x, 1.0 / (1.0 / fx0).hypot(tan_beta / 4000.0), 1e-6);
        assert_near(force(0.05, -0.1).y, tan_beta / (1.0 / 4800.0_f64).hypot(tan_beta / fy0), 1e-6);
    }

    #[test]
    fn the_overturning_moment_has_each_term_of_the_equation_manual() {
        assert!(on_rig(ROUND, 0.0, 0.1, 0.1, 4000.0, 0.9).overturning_moment.is_none());
        let (gamma, fy) = (-0.1, on_rig(ROUND, 0.0, 0.1, -0.1, 8000.0, 0.9).force.y);
        let sine = (3.0 * gamma + 0.7 * (0.4 * fy / 4000.0).atan()).sin();
        for (terms, over_radius) in [
            ("QSX1 = 0.01\nLVMX = 2\nLMX = 3", 8000.0 * 0.06),
            ("QSX2 = 0.5\nPPMX1 = 1\nIP = 3\nIP_NOM = 2", -8000.0 * 0.75 * gamma),
            ("QSX3 = 0.05", 0.1 * fy),
            (
                "QSX4 = 2\nQSX5 = 1\nQSX6 = 0.5\nQSX7 = 3\nQSX8 = 0.7\nQSX9 = 0.4",
                16e3 * 0.5_f64.sqrt() * sine,
            ),
            ("QSX10 = 0.2\nQSX11 = 0.5", 1600.0 * FRAC_PI_2 / 2.0 * gamma),
            ("QSX12 = 2\nQSX13 = 0.1\nQSX14 = 1", 160.0 + 0.2 * fy),
        ] {
            let forces = on_rig(&format!("{ROUND}{terms}"), 0.0, 0.1, gamma, 8000.0, 0.9);
            assert_near(forces.overturning_moment.unwrap(), 0.3 * over_radius, 1e-9);
        }
    }

    #[test]
    fn the_secant_form_reproduces_the_steady_state_force() {
        let (tyre, mut rng) = (
            read(&format!("{ROUND}{COMBINED}PHX1 = 0.002\nPVY1 = 0.03")).unwrap(),
            fastrand::Rng::with_seed(1),
        );
        for _ in 0..200 {
            let state = OperatingPoint::from_slips(
                10.0,
                rng.f64() - 0.5,
                rng.f64() - 0.5,
                0.2 * rng.f64(),
                1000.0 + 6000.0 * rng.f64(),
                0.7,
            );
            let grip = steady_state(&tyre, &state);
            assert!(
                (state.slip_velocity + grip.slip_compliance.component_mul(&grip.force) + grip.slip_offset)
                    .norm()
                    < 1e-9
            );
            assert!(grip.force_limit >= grip.force.norm());
        }
    }
}
