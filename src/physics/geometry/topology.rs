//! Mesh connectivity: vertex welding, edge adjacency and consistent winding.

use std::collections::BTreeMap;

use super::{Aabb, Mesh};
use crate::math::Vec3;

/// The distance within which vertices are merged, as a fraction of the mesh's largest extent.
const WELD_TOLERANCE: f64 = 1e-5;

/// Maps each edge (two vertex indices, the lower first) to the triangles that share it.
pub type Edges = BTreeMap<[u32; 2], Vec<usize>>;

/// A cavity is looked for in only this many of a mesh's largest shells, which keeps the cost linear.
const MAX_CONTAINERS: usize = 64;

/// A connected, closed set of a mesh's triangles.
struct Shell {
    triangles: Vec<usize>,
    /// Negative if it is wound inwards, m³.
    volume: f64,
    bounds: Aabb,
    /// Whether the file wound all its triangles the same way.
    was_consistent: bool,
}

impl Mesh {
    /// Merges coincident vertices, and drops unused vertices and the triangles that collapse. Also returns
    /// the new index of each old vertex, which is 0 for an unused one.
    pub fn welded(&self) -> (Self, Vec<u32>) {
        let (bounds, mut welded, mut map) = (self.bounds(), Self::default(), vec![None; self.vertices.len()]);
        let (tolerance, mut cells) = (WELD_TOLERANCE * bounds.size().max(), BTreeMap::<[i64; 3], u32>::new());
        for &old in self.indices.iter().flatten() {
            map[old as usize].get_or_insert_with(|| {
                let vertex = self.vertices[old as usize];
                let grid_position = (vertex - bounds.min) / tolerance;
                let cell =
                    |shift: Vec3| <[i64; 3]>::from((grid_position + shift).map(|along| along.floor() as i64));
                // A coincident vertex may lie just across a cell border, so search the eight nearest cells.
                let mut nearby_cells =
                    (0..8).map(|corner| cell(Vec3::from_fn(|axis, _| f64::from(corner >> axis & 1) - 0.5)));
                nearby_cells.find_map(|near| cells.get(&near).copied()).unwrap_or_else(|| {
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
            for [from, to] in directed_edges(corners) {
                edges.entry([from.min(to), from.max(to)]).or_default().push(triangle);
            }
        }
        edges
    }

    /// Winds every triangle of a welded mesh anticlockwise, seen from outside the solid. A shell that lies within
    /// another, and is wound the opposite way, is a cavity. Fails with
    /// a message for the user if the mesh is open, is not orientable or encloses no volume.
    pub fn wind_outwards(&mut self) -> Result<(), String> {
        let edges = self.edges();
        if let Some(([from, to], triangles)) = edges.iter().find(|(_, triangles)| triangles.len() != 2) {
            let [x, y, z]: [f64; 3] =
                self.vertices[*from as usize].lerp(&self.vertices[*to as usize], 0.5).into();
            let count = triangles.len();
            return Err(format!(
                "the mesh is not closed: the edge at [{x:.3}, {y:.3}, {z:.3}] needs 2 faces, but has {count}"
            ));
        }
        let (mut is_wound, as_given, mut shells) =
            (vec![false; self.indices.len()], self.indices.clone(), Vec::new());
        for seed in 0..self.indices.len() {
            if !std::mem::replace(&mut is_wound[seed], true) {
                let triangles = self.propagate_winding(seed, &edges, &mut is_wound)?;
                let corners = triangles.iter().flat_map(|&triangle| self.indices[triangle]);
                shells.push(Shell {
                    volume: self.signed_volume(triangles.iter().copied()),
                    bounds: Aabb::from_points(corners.map(|corner| &self.vertices[corner as usize])),
                    was_consistent: triangles
                        .iter()
                        .all(|&triangle| self.indices[triangle] == as_given[triangle]),
                    triangles,
                });
            }
        }
        shells.sort_by(|a, b| b.volume.abs().total_cmp(&a.volume.abs()));
        for (index, shell) in shells.iter().enumerate() {
            let container =
                shells[..index.min(MAX_CONTAINERS)].iter().find(|outer| outer.bounds.contains(&shell.bounds));
            let is_cavity = container.is_some_and(|outer| {
                outer.was_consistent && shell.was_consistent && outer.volume * shell.volume < 0.0
            });
            if (shell.volume < 0.0) != is_cavity {
                shell.triangles.iter().for_each(|&triangle| self.indices[triangle].swap(1, 2));
            }
        }
        let is_solid = self.volume() > 1e-9 * self.bounds().size().max().powi(3);
        if is_solid { Ok(()) } else { Err("the mesh encloses no volume".into()) }
    }

    /// The enclosed volume, m³. The mesh must be closed and wound outwards.
    pub fn volume(&self) -> f64 {
        self.signed_volume(0..self.indices.len())
    }

    /// The signed volume that a closed set of triangles encloses: negative if they are wound inwards, m³.
    fn signed_volume(&self, triangles: impl Iterator<Item = usize>) -> f64 {
        let tetrahedron_volume = |index| {
            let triangle = self.triangle(index);
            (triangle.0[0] - self.vertices[0]).dot(&triangle.area_vector()) / 6.0
        };
        triangles.map(tetrahedron_volume).sum()
    }

    /// Flood-fills the winding of triangle `seed` over its connected shell, and returns the shell's
    /// triangles. Every edge must have exactly two triangles.
    fn propagate_winding(
        &mut self,
        seed: usize,
        edges: &Edges,
        is_wound: &mut [bool],
    ) -> Result<Vec<usize>, String> {
        let (mut shell, mut done) = (vec![seed], 0);
        while let Some(&triangle) = shell.get(done) {
            for [from, to] in directed_edges(self.indices[triangle]) {
                let other = edges[&[from.min(to), from.max(to)]].iter().sum::<usize>() - triangle;
                let disagrees = directed_edges(self.indices[other]).contains(&[from, to]);
                if !std::mem::replace(&mut is_wound[other], true) {
                    shell.push(other);
                    if disagrees {
                        self.indices[other].swap(1, 2);
                    }
                } else if disagrees {
                    return Err("the mesh is not orientable: it has no distinct inside and outside".into());
                }
            }
            done += 1;
        }
        Ok(shell)
    }
}

/// The directed edges of a triangle.
fn directed_edges([a, b, c]: [u32; 3]) -> [[u32; 2]; 3] {
    [[a, b], [b, c], [c, a]]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::testing::*;

    #[test]
    fn a_cavity_is_subtracted_from_the_volume_whichever_way_the_whole_mesh_is_wound() {
        for flipped in [0, 1] {
            let mut hollow = Mesh::default();
            for (shell, side) in [2.0, 1.0].into_iter().enumerate() {
                let (cube, first) =
                    (Mesh::cuboid(Vec3::repeat(side), [1; 3]).welded().0, hollow.vertices.len() as u32);
                let wound = |[a, b, c]: [u32; 3]| if shell == flipped { [a, c, b] } else { [a, b, c] };
                hollow
                    .indices
                    .extend(cube.indices.iter().map(|&corners| wound(corners).map(|corner| first + corner)));
                hollow.vertices.extend(cube.vertices);
            }
            hollow.wind_outwards().unwrap();
            assert_near(hollow.volume(), 8.0 - 1.0, 1e-12);
        }
    }

    #[test]
    fn a_triangle_soup_with_mixed_winding_welds_into_a_closed_solid() {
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
