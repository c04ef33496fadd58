//! What the mesh readers share: their limits, and the cutting of faces into triangles.

use crate::math::{Vec3, perpendicular};
use crate::physics::geometry::Mesh;

pub const SIZE_LIMIT_MIB: u64 = 512;
pub const MAX_TRIANGLES: usize = 20_000_000;
pub const FARTHEST: f64 = 1e12;
pub const NO_FACES: &str = "the file has no faces, so it describes no surface";
const MAX_CORNERS: usize = 10_000;

/// Exporters that follow the user's locale write a decimal comma.
pub fn number(word: &str) -> Option<f64> {
    word.parse().or_else(|_| word.replacen(',', ".", 1).parse()).ok()
}

pub fn coordinate(word: Option<&str>) -> Result<f64, String> {
    let word = word.ok_or("a vertex needs three coordinates")?;
    number(word).filter(|number| number.abs() <= FARTHEST).ok_or_else(|| {
        format!("a coordinate must be a finite number within {FARTHEST:e}, but is `{word:.40}`")
    })
}

/// Faces as a file lists them. One may name a vertex that comes later.
#[derive(Default)]
pub struct Faces {
    corners: Vec<u32>,
    /// Each face's line, and where its corners end.
    ends: Vec<(usize, usize)>,
}

impl Faces {
    pub fn add(
        &mut self,
        corners: impl Iterator<Item = Result<u32, String>>,
        line: usize,
    ) -> Result<(), String> {
        let start = self.corners.len();
        for corner in corners {
            self.corners.push(corner?);
        }
        let count = self.corners.len() - start;
        if !(3..=MAX_CORNERS).contains(&count) {
            return Err(format!("a face needs from 3 to {MAX_CORNERS} corners, but this has {count}"));
        }
        self.ends.push((line, self.corners.len()));
        if self.corners.len() - 2 * self.ends.len() > MAX_TRIANGLES {
            return Err(format!("the mesh has more than the limit of {MAX_TRIANGLES} triangles"));
        }
        Ok(())
    }

    /// A fault comes with the line of its face, if it has one.
    pub fn triangulate(self, vertices: Vec<Vec3>) -> Result<Mesh, (Option<usize>, String)> {
        if self.ends.is_empty() {
            return Err((None, NO_FACES.into()));
        }
        let (mut mesh, mut start) = (Mesh { vertices, indices: Vec::with_capacity(self.ends.len()) }, 0);
        for (line, end) in self.ends {
            let (face, count) = (&self.corners[start..end], mesh.vertices.len());
            if let Some(&beyond) = face.iter().find(|&&index| index as usize >= count) {
                return Err((
                    Some(line),
                    format!("the face names vertex {}, but the file has {count}", u64::from(beyond) + 1),
                ));
            }
            triangulate(face, &mesh.vertices, &mut mesh.indices);
            start = end;
        }
        Ok(mesh)
    }
}

fn triangulate(face: &[u32], vertices: &[Vec3], triangles: &mut Vec<[u32; 3]>) {
    let point = |corner: usize| vertices[face[corner % face.len()] as usize] - vertices[face[0] as usize];
    let normal: Vec3 = (1..face.len() - 1).map(|corner| point(corner).cross(&point(corner + 1))).sum();
    let turn = |corner| (point(corner + 1) - point(corner)).cross(&(point(corner + 2) - point(corner + 1)));
    if face.len() == 3 || (0..face.len()).all(|corner| turn(corner).dot(&normal) >= 0.0) {
        triangles.extend(face[1..].windows(2).map(|pair| [face[0], pair[0], pair[1]]));
        return;
    }
    let normal = normal.normalize();
    let u = perpendicular(&normal);
    let flat = (0..face.len()).map(|corner| [point(corner).dot(&u), point(corner).dot(&normal.cross(&u))]);
    let mut ears: Vec<u32> = Vec::new();
    earcut::Earcut::new().earcut(flat, &[], &mut ears);
    triangles.extend(ears.as_chunks::<3>().0.iter().map(|ear| ear.map(|corner| face[corner as usize])));
}
