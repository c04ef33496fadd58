//! Turns a box or a hull of a vehicle into bodywork: its edges are rounded, its facets blend into curves, and arches are
//! cut for the wheels.

use super::{MeshBuilder, Tint, circle};
use crate::math::Vec3;
use crate::physics::geometry::{Convex, Core, Hull, HullFace, Plane};

/// Faces that meet at an angle whose cosine is more than this are parts of one curved panel.
const PANEL_COSINE: f64 = 0.87;
/// A rounded edge takes at most this fraction of the way from a face's corner to its middle.
const MAX_INSET: f64 = 0.45;
/// The number of sides of an arch.
const ARCH_SIDES: u32 = 10;
/// The width of the dark lip round an arch, as a fraction of its radius.
const LIP: f64 = 0.07;
const WELL: Tint = Tint::fixed([0.06; 3]);

/// Corners, anticlockwise from the front, each with its normal.
type Polygon = Vec<(Vec3, Vec3)>;

/// The space for a wheel, in the frame of the body.
pub struct Arch {
    /// The point of the axle from which the arch reaches outwards.
    pub inner: Vec3,
    pub radius: f64,
}

impl Arch {
    /// The planes that bound it, facing outwards. It is open below and to the outside.
    fn planes(&self, radius: f64) -> Vec<Plane> {
        let normals = (0..=ARCH_SIDES).map(|side| circle(0.5 * f64::from(side) / f64::from(ARCH_SIDES)));
        let sides = normals.map(|normal| Vec3::new(normal.x, 0.0, normal.y));
        let sides = sides.map(|normal| Plane::through(&(self.inner + normal * radius), normal));
        [Plane::through(&self.inner, Vec3::y() * -self.inner.y.signum())].into_iter().chain(sides).collect()
    }
}

/// The parts of a polygon behind a plane and in front of it.
fn split(polygon: &Polygon, plane: &Plane) -> [Polygon; 2] {
    let mut parts = [Vec::new(), Vec::new()];
    for (from, to) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
        let [before, after] = [from, to].map(|corner| plane.signed_distance(&corner.0));
        parts[usize::from(before > 0.0)].push(*from);
        if (before > 0.0) != (after > 0.0) {
            let fraction = before / (before - after);
            parts
                .iter_mut()
                .for_each(|part| part.push((from.0.lerp(&to.0, fraction), from.1.lerp(&to.1, fraction))));
        }
    }
    parts
}

/// The part of a polygon that is inside a convex region, and the pieces that are outside it.
fn carve(polygon: &Polygon, region: &[Plane]) -> (Polygon, Vec<Polygon>) {
    let (mut inside, mut outside) = (polygon.clone(), Vec::new());
    for plane in region {
        let [behind, in_front] = split(&inside, plane);
        outside.extend((in_front.len() >= 3).then_some(in_front));
        inside = behind;
    }
    if inside.len() >= 3 { (inside, outside) } else { (Vec::new(), vec![polygon.clone()]) }
}

/// The hull of a box or a hull, with its margin, or `None` for any other shape.
pub fn polyhedron(convex: &Convex) -> Option<Vec<Vec3>> {
    match &convex.core {
        Core::Box { half_size } => {
            let corner =
                |bits: u32| Vec3::from([1, 2, 4].map(|bit| if bits & bit == 0 { -1.0 } else { 1.0 }));
            Some(
                (0..8).map(|bits| corner(bits).component_mul(&half_size.add_scalar(convex.margin))).collect(),
            )
        }
        Core::Hull(hull) => {
            let outwards = |corner: &Vec3| {
                corner + (corner - hull.centre).try_normalize(0.0).unwrap_or_default() * convex.margin
            };
            Some(hull.faces.iter().flat_map(|face| &face.corners).map(outwards).collect())
        }
        _ => None,
    }
}

/// The polygons of a hull whose edges are rounded by `radius`: those of its panels, and those of the sharp edges between
/// panels. Unless `is_curved`, each face is a panel.
fn rounded(hull: &Hull, radius: f64, is_curved: bool) -> [Vec<Polygon>; 2] {
    let is_same_panel = |a: &HullFace, b: &HullFace| {
        a.plane.normal.dot(&b.plane.normal) > if is_curved { PANEL_COSINE } else { 0.9999 }
    };
    let faces_at = |corner: Vec3| hull.faces.iter().filter(move |face| face.corners.contains(&corner));
    let inset = |face: &HullFace, corner: Vec3| {
        let inwards = face.corners.iter().sum::<Vec3>() / face.corners.len() as f64 - corner;
        // Moving along both edges of the corner keeps the strip that is left beside each about equally wide.
        let at = face.corners.iter().position(|other| *other == corner).unwrap_or(0);
        let edges =
            [1, face.corners.len() - 1].map(|step| face.corners[(at + step) % face.corners.len()] - corner);
        let sine = edges[0].normalize().cross(&edges[1].normalize()).norm();
        let shift = match sine > 0.2 {
            true => edges
                .iter()
                .map(|edge| edge.normalize() * (radius / sine).min(0.6 * MAX_INSET * edge.norm()))
                .sum(),
            false => (inwards * MAX_INSET).cap_magnitude(radius),
        };
        let panel = faces_at(corner).filter(|other| is_same_panel(face, other));
        (corner + shift, panel.map(|other| other.plane.normal).sum::<Vec3>().normalize())
    };
    let mut polygons = [Vec::new(), Vec::new()];
    for (index, face) in hull.faces.iter().enumerate() {
        polygons[0].push(face.corners.iter().map(|&corner| inset(face, corner)).collect());
        for (&from, &to) in face.corners.iter().zip(face.corners.iter().cycle().skip(1)) {
            for other in hull.faces[index + 1..]
                .iter()
                .filter(|other| other.corners.contains(&from) && other.corners.contains(&to))
            {
                let strip = vec![inset(face, to), inset(face, from), inset(other, from), inset(other, to)];
                polygons[usize::from(!is_same_panel(face, other))].push(strip);
            }
            if faces_at(from).next().is_some_and(|first| std::ptr::eq(first, face)) {
                // Walk round the corner from face to face, each across the edge that arrives at it.
                let before = |face: &HullFace| {
                    let at = face.corners.iter().position(|corner| *corner == from)?;
                    Some(face.corners[(at + face.corners.len() - 1) % face.corners.len()])
                };
                let next = |current: &&HullFace| {
                    let shared = before(current)?;
                    faces_at(from)
                        .find(|other| !std::ptr::eq(*other, *current) && other.corners.contains(&shared))
                };
                let ring = std::iter::successors(Some(face), next).take(faces_at(from).count());
                let is_sharp = faces_at(from).any(|other| !is_same_panel(face, other));
                polygons[usize::from(is_sharp)].push(ring.map(|face| inset(face, from)).collect());
            }
        }
    }
    polygons
}

/// Adds the bodywork with these `corners` to `panels`, but its sharp edges to `frames` if that is given, as for the
/// pillars round glass. Returns whether the corners enclose a volume.
pub fn add(
    corners: &[Vec3],
    radius: f64,
    is_curved: bool,
    arches: &[Arch],
    panels: &mut MeshBuilder,
    mut frames: Option<&mut MeshBuilder>,
) -> bool {
    let Some(hull) = Hull::new(corners) else { return false };
    for (is_edge, mut polygons) in
        [false, true].into_iter().zip(rounded(&hull, radius.min(0.25 * hull.bounds.size().min()), is_curved))
    {
        let builder = frames.as_deref_mut().filter(|_| is_edge).unwrap_or(&mut *panels);
        for arch in arches {
            let (inner, outer) = (arch.planes(arch.radius), arch.planes(arch.radius * (1.0 + LIP)));
            let (lips, rest): (Vec<_>, Vec<_>) =
                polygons.iter().map(|polygon| carve(polygon, &outer)).unzip();
            let lips = lips.iter().filter(|lip| !lip.is_empty()).flat_map(|lip| carve(lip, &inner).1);
            lips.for_each(|lip| builder.tinted(Tint::shade(0.55)).smooth_polygon(&lip));
            polygons = rest.concat();
        }
        polygons.iter().for_each(|polygon| builder.tinted(Tint::OWN).smooth_polygon(polygon));
    }
    // The walls of each well are the arch's own planes, as far as they lie within the hull.
    let within: Vec<Plane> =
        hull.faces.iter().map(|face| Plane { offset: face.plane.offset - 0.004, ..face.plane }).collect();
    for arch in arches {
        let (planes, reach) = (arch.planes(arch.radius), 2.0 * (hull.bounds.size().norm() + arch.radius));
        for (index, plane) in planes.iter().enumerate() {
            let [along, across, _] = crate::math::tangent_basis(plane.normal);
            let centre = arch.inner - plane.normal * plane.signed_distance(&arch.inner);
            let square = [0.0, 0.25, 0.5, 0.75]
                .map(circle)
                .map(|at| (centre + (along * at.x + across * at.y) * reach, plane.normal));
            let bounds: Vec<Plane> =
                planes[..index].iter().chain(&planes[index + 1..]).chain(&within).copied().collect();
            let wall: Vec<Vec3> = carve(&square.into(), &bounds).0.iter().map(|corner| corner.0).collect();
            if !wall.is_empty() {
                panels.tinted(WELL).polygon(&wall, -plane.normal);
            }
        }
    }
    true
}
