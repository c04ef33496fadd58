//! Orthonormal bases, Euler angles and quaternion rates, on plain arrays.
//!
//! A quaternion is `[w, x, y, z]`, has unit length, and rotates vectors from body axes into world axes.

use super::{Mat3, Quat, Vec3, perpendicular};

/// Euler angles are in gimbal lock when the cosine of the middle angle is below this.
const GIMBAL_LOCK: f64 = 1e-8;

/// The order of the axes of three intrinsic rotations: each is about its axis as the earlier rotations have
/// left it.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each name spells its axes")]
pub enum EulerOrder {
    Xyz,
    Xzy,
    Yxz,
    Yzx,
    Zxy,
    /// Yaw, then pitch, then roll, as in ISO 8855.
    #[default]
    Zyx,
}

/// A rotation expressed as Euler angles.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct EulerAngles {
    /// The angles about x, y and z, always listed in that order, rad. The angle of the rotation that is
    /// applied second is within ±π/2.
    pub angles: [f64; 3],
    /// Whether the first and last rotations share an axis. If so, the first angle holds their combined
    /// rotation and the last is 0.
    pub gimbal_lock: bool,
}

impl EulerOrder {
    /// The axis indices, in the order in which the rotations are applied.
    fn axes(self) -> [usize; 3] {
        match self {
            Self::Xyz => [0, 1, 2],
            Self::Xzy => [0, 2, 1],
            Self::Yxz => [1, 0, 2],
            Self::Yzx => [1, 2, 0],
            Self::Zxy => [2, 0, 1],
            Self::Zyx => [2, 1, 0],
        }
    }

    /// The rotation for `angles` about x, y and z, applied in this order.
    pub(crate) fn compose(self, angles: [f64; 3]) -> Quat {
        let rotation_about = |axis: usize| {
            let (sin, cos) = libm::sincos(angles[axis] / 2.0);
            Quat::new_unchecked(nalgebra::Quaternion::from_parts(cos, Vec3::ith(axis, sin)))
        };
        let [first, middle, last] = self.axes().map(rotation_about);
        first * middle * last
    }

    /// The Euler angles of a rotation matrix; the inverse of `compose`.
    pub(crate) fn decompose(self, matrix: &Mat3) -> EulerAngles {
        let [i, j, k] = self.axes();
        let sign = if j == (i + 1) % 3 { 1.0 } else { -1.0 };
        let cos_middle = libm::hypot(matrix[(i, i)], matrix[(i, j)]);
        let (mut angles, gimbal_lock) = ([0.0; 3], cos_middle < GIMBAL_LOCK);
        angles[j] = libm::atan2(sign * matrix[(i, k)], cos_middle);
        if gimbal_lock {
            angles[i] = libm::atan2(sign * matrix[(k, j)], matrix[(j, j)]);
        } else {
            angles[i] = libm::atan2(-sign * matrix[(j, k)], matrix[(k, k)]);
            angles[k] = libm::atan2(-sign * matrix[(i, j)], matrix[(i, i)]);
        }
        EulerAngles { angles, gimbal_lock }
    }
}

/// A right-handed orthonormal basis whose first vector lies along `axis`. Returns `None` if `axis` is zero or
/// not finite.
pub fn orthonormal_basis(axis: [f64; 3]) -> Option<[[f64; 3]; 3]> {
    let axis = Vec3::from(axis).try_normalize(0.0).filter(|axis| axis.sum().is_finite())?;
    Some(basis_along(&axis).into())
}

/// A rotation matrix that takes the x axis to the unit vector `axis`.
pub(crate) fn basis_along(axis: &Vec3) -> Mat3 {
    let across = perpendicular(axis);
    Mat3::from_columns(&[*axis, across, axis.cross(&across)])
}

/// The quaternion for Euler angles about x, y and z, in radians, applied in `order`.
pub fn from_euler(angles: [f64; 3], order: EulerOrder) -> [f64; 4] {
    components(&order.compose(angles))
}

/// The Euler angles that give the quaternion when they are applied in `order`.
pub fn to_euler([w, x, y, z]: [f64; 4], order: EulerOrder) -> EulerAngles {
    order.decompose(Quat::new_normalize(nalgebra::Quaternion::new(w, x, y, z)).to_rotation_matrix().matrix())
}

/// The rows of the matrix E that relates the quaternion's rate q̇ to the angular velocity ω in world axes: ω
/// = 2·E·q̇, and q̇ = ½·Eᵀ·ω.
pub fn world_rate_matrix([w, x, y, z]: [f64; 4]) -> [[f64; 4]; 3] {
    [[-x, w, -z, y], [-y, z, w, -x], [-z, -y, x, w]]
}

/// The rows of the matrix G that relates the quaternion's rate q̇ to the angular velocity ω in body axes: ω =
/// 2·G·q̇, and q̇ = ½·Gᵀ·ω.
pub fn body_rate_matrix([w, x, y, z]: [f64; 4]) -> [[f64; 4]; 3] {
    [[-x, w, z, -y], [-y, -z, w, x], [-z, y, -x, w]]
}

/// The quaternion as `[w, x, y, z]`.
pub(crate) fn components(quaternion: &Quat) -> [f64; 4] {
    [quaternion.w, quaternion.i, quaternion.j, quaternion.k]
}

#[cfg(test)]
mod tests {
    use std::f64::consts::FRAC_PI_2;

    use super::EulerOrder::*;
    use super::*;
    use crate::math::testing::*;

    #[test]
    fn a_basis_is_orthonormal_right_handed_and_along_its_axis() {
        let mut rng = fastrand::Rng::with_seed(1);
        for axis in (0..100).map(|_| random_vector(&mut rng, 5.0)).chain([Vec3::z(), -Vec3::z(), Vec3::x()]) {
            let basis = Mat3::from(orthonormal_basis(axis.into()).unwrap());
            assert!((basis.transpose() * basis - Mat3::identity()).norm() < 1e-12);
            assert_near(basis.determinant(), 1.0, 1e-12);
            assert_near(basis.column(0).dot(&axis), axis.norm(), 1e-12);
        }
        assert_eq!([[0.0; 3], [f64::INFINITY; 3]].map(orthonormal_basis), [None; 2]);
    }

    #[test]
    fn euler_angles_round_trip_in_all_six_orders_and_flag_gimbal_lock() {
        let mut rng = fastrand::Rng::with_seed(2);
        for order in [Xyz, Xzy, Yxz, Yzx, Zxy, Zyx].into_iter().cycle().take(600) {
            let (mut angles, middle): ([f64; 3], _) = (random_vector(&mut rng, 3.1).into(), order.axes()[1]);
            angles[middle] /= 2.0;
            let found = to_euler(from_euler(angles, order), order);
            assert!(!found.gimbal_lock && (Vec3::from(found.angles) - Vec3::from(angles)).norm() < 1e-9);

            angles[middle] = FRAC_PI_2.copysign(angles[middle]);
            let found = to_euler(from_euler(angles, order), order);
            assert!(found.gimbal_lock && order.compose(found.angles).angle_to(&order.compose(angles)) < 1e-7);
        }
    }

    #[test]
    fn the_iso_order_is_nalgebras_roll_pitch_and_yaw() {
        assert!(Zyx.compose([0.3, -0.7, 2.0]).angle_to(&Quat::from_euler_angles(0.3, -0.7, 2.0)) < 1e-7);
    }

    #[test]
    fn the_rate_matrices_turn_a_finite_difference_into_the_angular_velocity() {
        let mut rng = fastrand::Rng::with_seed(3);
        let (start, spin, dt) =
            (random_pose(&mut rng, 1.0).orientation(), random_vector(&mut rng, 3.0), 1e-7);
        let (q, next) = (components(&start), components(&(Quat::from_scaled_axis(spin * dt) * start)));
        let times_rate = |row: [f64; 4]| 2.0 * (0..4).map(|i| row[i] * (next[i] - q[i]) / dt).sum::<f64>();
        assert!((Vec3::from(world_rate_matrix(q).map(times_rate)) - spin).norm() < 1e-6);
        assert!((Vec3::from(body_rate_matrix(q).map(times_rate)) - start.inverse() * spin).norm() < 1e-6);
    }
}
