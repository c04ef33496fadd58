//! How the triangles of a mesh hang together: welding, edges and winding.

use std::collections::BTreeMap;

use super::Mesh;
use crate::math::Vec3;

/// Vertices closer than this share of the mesh's size are one.
const WELD: f64 = 1e-5;

/// An edge, with the lower vertex first, and the triangles that have it.
pub type Edges = BTreeMap<[u32; 2], Vec<usize>>;

impl Mesh {
    /// Merges vertices that lie together, and drops unused ones and the triangles that collapse.
    /// Also gives the new index of each old vertex; that of an unused one is 0.
    pub fn welded(&self) -> (Self, Vec<u32>) {
        let (bounds, mut welded, mut map) = (self.bounds(), Self::default(), vec![None; self.vertices.len()]);
        let (tolerance, mut cells) = (WELD * bounds.size().max(), BTreeMap::<[i64; 3], u32>::new());
        for &old in self.indices.iter().flatten() {
            map[old as usize].get_or_insert_with(|| {
                let vertex = self.vertices[old as usize];
                let place = (vertex - bounds.min) / tolerance;
                let cell = |shift: Vec3| <[i64; 3]>::from((place + shift).map(|along| along.floor() as i64));
                // A twin may lie just over the border of the cell.
                let mut around =
                    (0..8).map(|corner| cell(Vec3::from_fn(|axis, _| f64::from(corner >> axis & 1) - 0.5)));
                around.find_map(|near| cells.get(&near).copied()).unwrap_or_else(|| {
                    welded.vertices.push(vertex);
                    *cells.entry(cell(Vec3::zeros())).or_insert(welded.vertices.len() as u32 - 1)
                })
            });
        }
        let map: Vec<u32> = map.into_iter().map(Option::unwrap_or_default).collect();
        let corners = self.indices.iter().map(|corners| corners.map(|old| map[old as usize]));
        welded.indices = corners.filter(|[a, b, c]| a != b && b != c && c != a).collect();
        (welded, map)
    }

    pub fn edges(&self) -> Edges {
        let mut edges = Edges::new();
        for (triangle, &corners) in self.indices.iter().enumerate() {
            for [from, to] in sides(corners) {
                edges.entry([from.min(to), from.max(to)]).or_default().push(triangle);
            }
        }
        edges
    }

    /// Winds every triangle of a welded mesh anticlockwise from outside, or says why it encloses nothing.
    pub fn wind_outwards(&mut self) -> Result<(), String> {
        let edges = self.edges();
        if let Some(([from, to], users)) = edges.iter().find(|(_, users)| users.len() != 2) {
            let [x, y, z]: [f64; 3] =
                self.vertices[*from as usize].lerp(&self.vertices[*to as usize], 0.5).into();
            let count = users.len();
            return Err(format!(
                "the mesh is not closed: the edge at [{x:.3}, {y:.3}, {z:.3}] has {count} of 2 faces"
            ));
        }
        let mut is_wound = vec![false; self.indices.len()];
        for seed in 0..self.indices.len() {
            if !std::mem::replace(&mut is_wound[seed], true) {
                let shell = self.wind_like(seed, &edges, &mut is_wound)?;
                if self.volume_of(shell.iter().copied()) < 0.0 {
                    shell.into_iter().for_each(|triangle| self.indices[triangle].swap(1, 2));
                }
            }
        }
        let is_solid = self.volume() > 1e-9 * self.bounds().size().max().powi(3);
        if is_solid { Ok(()) } else { Err("the mesh encloses no volume".into()) }
    }

    /// Of a closed mesh that is wound outwards, m³.
    pub fn volume(&self) -> f64 {
        self.volume_of(0..self.indices.len())
    }

    fn volume_of(&self, triangles: impl Iterator<Item = usize>) -> f64 {
        let cone = |index| {
            let triangle = self.triangle(index);
            (triangle.0[0] - self.vertices[0]).dot(&triangle.area_vector()) / 6.0
        };
        triangles.map(cone).sum()
    }

    /// Spreads the winding of `seed` over its shell, and returns that shell's triangles.
    fn wind_like(&mut self, seed: usize, edges: &Edges, is_wound: &mut [bool]) -> Result<Vec<usize>, String> {
        let (mut shell, mut done) = (vec![seed], 0);
        while let Some(&triangle) = shell.get(done) {
            for [from, to] in sides(self.indices[triangle]) {
                let other = edges[&[from.min(to), from.max(to)]].iter().sum::<usize>() - triangle;
                let disagrees = sides(self.indices[other]).contains(&[from, to]);
                if !std::mem::replace(&mut is_wound[other], true) {
                    shell.push(other);
                    if disagrees {
                        self.indices[other].swap(1, 2);
                    }
                } else if disagrees {
                    return Err("the mesh has no inside and outside".into());
                }
            }
            done += 1;
        }
        Ok(shell)
    }
}

fn sides([a, b, c]: [u32; 3]) -> [[u32; 2]; 3] {
    [[a, b], [b, c], [c, a]]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::testing::*;

    #[test]
    fn a_soup_of_mixed_winding_welds_into_the_solid() {
        let (mut rng, mut soup) = (fastrand::Rng::with_seed(5), Mesh::default());
        for mut triangle in Mesh::cuboid(Vec3::new(1.0, 2.0, 3.0), [2, 3, 4]).triangles() {
            rng.shuffle(&mut triangle.0);
            soup.indices.push([0, 1, 2].map(|corner| soup.vertices.len() as u32 + corner));
            soup.vertices.extend(triangle.0.map(|corner| corner + random_vector(&mut rng, 1e-7)));
        }
        let (mut welded, map) = soup.welded();
        assert_eq!(welded.vertices.len(), 3 * 4 * 5 - 2 * 3);
        assert!(
            soup.vertices
                .iter()
                .zip(map)
                .all(|(old, new)| (welded.vertices[new as usize] - old).norm() < 1e-6)
        );
        welded.wind_outwards().unwrap();
        assert_near(welded.volume(), 6.0, 1e-5);
        welded.indices.pop();
        assert!(welded.wind_outwards().unwrap_err().contains("not closed"));
    }
}
