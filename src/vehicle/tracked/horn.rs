//! The guide horns, which keep a track in line with its wheels.
//!
//! Seen along the track, a horn runs in a groove between two rounded shoulders of the wheel. A shoulder is an
//! arc. At the horn's root it is nearly upright, and pushes the shoe sideways. Higher up it slopes, and also
//! pushes the shoe away from the wheel. At the horn's tip it is level, and past that crest the wheel comes
//! down on the wrong side.

use super::spec::ShoeSpec;
use crate::math::Vec2;
use crate::physics::dynamics::Spring;

/// The sine and cosine of the taper of a horn's flank at its root, which is 10°.
const TAPER: [f64; 2] = [0.173_648, 0.984_808];
/// A horn's ratio of damping to stiffness, s.
const HORN_RELAXATION: f64 = 0.001;

#[derive(Clone, Copy)]
pub struct GuideHorn {
    pub spring: Spring,
    pub height: f64,
    /// How far a shoe can move sideways from the wheel's plane before its horn touches, m.
    pub clearance: f64,
    /// The radius of a shoulder's arc, m.
    radius: f64,
}

impl GuideHorn {
    pub fn new(shoe: &ShoeSpec) -> Self {
        let stiffness = shoe.horn_stiffness();
        Self {
            spring: Spring { stiffness, damping: stiffness * HORN_RELAXATION },
            height: shoe.horn_height,
            clearance: shoe.horn_clearance(),
            radius: shoe.horn_height / (1.0 - TAPER[0]),
        }
    }

    /// The sideways offset beyond which a wheel has climbed over the horn, m.
    #[inline(always)]
    pub fn crest(&self) -> f64 {
        self.clearance + self.radius * TAPER[1]
    }

    /// The gap between the horn and the nearer shoulder, and the direction in which they would push the shoe:
    /// along the axle, then away from it. The shoe is `offset` along the axle from the wheel's plane, and
    /// `lift` clear of its rim. Lengths are in metres.
    #[inline(always)]
    pub fn contact(&self, offset: f64, lift: f64) -> (f64, Vec2) {
        let above_centre = lift + self.radius * TAPER[0];
        let from_centre = Vec2::new(
            offset - self.crest().copysign(offset),
            if above_centre > 1e-9 { above_centre } else { 1e-9 },
        );
        let distance = from_centre.norm();
        (distance - self.radius, from_centre * (1.0 / distance))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::testing::assert_near;

    #[test]
    fn a_horn_is_free_within_its_clearance_and_is_cleared_by_a_lift_of_its_height() {
        let horn = GuideHorn {
            spring: Spring::RIGID,
            height: 0.09,
            clearance: 0.01,
            radius: 0.09 / (1.0 - TAPER[0]),
        };
        for side in [1.0, -1.0] {
            let (gap, direction) = horn.contact(0.01 * side, 0.0);
            assert_near(gap, 0.0, 1e-6);
            assert_near(direction.y / direction.x, -side * 10_f64.to_radians().tan(), 1e-5);
            assert!(horn.contact(0.009 * side, 0.0).0 > 0.0);
            assert_near(horn.contact(horn.crest() * side, 0.09).0, 0.0, 1e-9);
            assert!(horn.contact((horn.crest() + 0.01) * side, 0.05).1.x * side > 0.0);
        }
    }
}
