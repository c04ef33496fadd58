use super::Plane;
use crate::math::Vec3;

#[derive(Clone, Copy, Debug)]
pub struct Triangle(pub [Vec3; 3]);

impl Triangle {
    /// Along the normal, and twice as long as the area.
    #[inline]
    pub fn area_vector(&self) -> Vec3 {
        let [a, b, c] = self.0;
        (b - a).cross(&(c - a))
    }

    /// Whether it is wide enough to have a normal.
    pub fn has_area(&self) -> bool {
        self.area_vector().norm() > 1e-12 * super::Aabb::around(&self.0).size().norm_squared()
    }

    pub fn plane(&self) -> Plane {
        Plane::through(&self.0[0], self.area_vector().normalize())
    }

    pub fn centre(&self) -> Vec3 {
        self.0.iter().sum::<Vec3>() / 3.0
    }

    #[inline]
    pub fn support(&self, direction: &Vec3) -> Vec3 {
        self.0[Vec3::from(self.0.map(|corner| corner.dot(direction))).imax()]
    }

    /// Whether the line through `point` along `direction` meets the triangle or its border.
    #[inline]
    pub fn is_pierced(&self, point: &Vec3, direction: &Vec3) -> bool {
        let sides = self.sides(point, direction);
        sides.min() >= 0.0 || sides.max() <= 0.0
    }

    /// The barycentric weights of the foot of `point` on its plane.
    #[inline]
    pub fn weights(&self, point: &Vec3) -> Vec3 {
        let sides = self.sides(point, &self.area_vector());
        sides / sides.sum()
    }

    pub fn nearest(&self, point: &Vec3) -> Vec3 {
        let ([a, b, c], weights) = (self.0, self.weights(point));
        if weights.iter().all(|&weight| weight >= 0.0) {
            return a * weights.x + b * weights.y + c * weights.z;
        }
        let on_edge = |from: Vec3, to: Vec3| {
            from.lerp(&to, ((point - from).dot(&(to - from)) / (to - from).norm_squared()).clamp(0.0, 1.0))
        };
        let feet = [on_edge(a, b), on_edge(b, c), on_edge(c, a)];
        feet[Vec3::from(feet.map(|foot| (foot - point).norm_squared())).imin()]
    }

    /// For each corner, how far inside the opposite edge the line passes.
    #[inline]
    fn sides(&self, point: &Vec3, direction: &Vec3) -> Vec3 {
        let [a, b, c] = self.0.map(|corner| corner - point);
        Vec3::new(b.cross(&c).dot(direction), c.cross(&a).dot(direction), a.cross(&b).dot(direction))
    }
}
