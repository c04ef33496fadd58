//! The view's copy of the rut depths, updated incrementally from each frame.

use fnv::FnvHashMap;

use crate::math::{Vec2, lerp};
use crate::physics::ruts::{CELL_SIZE, Rut, RutCopy};

/// Rut depths that can be looked up by position.
#[derive(Default)]
pub struct RutMap {
    /// The frame's rut slots as of the last update, for finding changes.
    previous: Vec<Rut>,
    /// The depth of each rutted cell, m, by its x and y indices.
    pub depths: FnvHashMap<[i64; 2], f64>,
}

impl RutMap {
    /// Applies the changes since the last call, and calls `changed` with the centre of each changed cell.
    pub fn update(&mut self, ruts: &RutCopy, mut changed: impl FnMut(Vec2)) {
        self.previous.resize(ruts.cells.len(), Rut::default());
        if self.previous == ruts.cells {
            return;
        }
        let changes: Vec<[Rut; 2]> = self
            .previous
            .iter()
            .zip(&ruts.cells)
            .filter(|(old, new)| old != new)
            .map(|(&old, &new)| [old, new])
            .collect();
        // A cell may have moved to another slot, so remove all old entries before inserting any new one.
        for (pass, rut) in [0, 1]
            .into_iter()
            .flat_map(|pass| changes.iter().map(move |pair| (pass, pair[pass])))
            .filter(|(_, rut)| rut.depth() != 0.0)
        {
            if pass == 0 {
                self.depths.remove(&rut.cell())
            } else {
                self.depths.insert(rut.cell(), rut.depth())
            };
            changed(rut.cell().map(|coordinate| coordinate as f64 * CELL_SIZE).into());
        }
        self.previous.clone_from(&ruts.cells);
    }

    /// Returns a function that gives the bilinearly interpolated rut depth, m, at a point of the given
    /// square. It works on a dense copy of that region.
    pub fn sampler(&self, corner: Vec2, side: f64) -> impl Fn(&Vec2) -> f64 + use<> {
        let (first, count) = (
            corner.map(|coordinate| (coordinate / CELL_SIZE).floor() - 2.0),
            (side / CELL_SIZE) as usize + 6,
        );
        let depth = |index: usize| {
            self.depths
                .get(&[first.x as i64 + (index % count) as i64, first.y as i64 + (index / count) as i64])
                .copied()
        };
        let depths: Vec<f64> = (0..count * count).map(|index| depth(index).unwrap_or(0.0)).collect();
        move |point| {
            let grid =
                (point / CELL_SIZE - first).map(|coordinate| coordinate.clamp(0.0, (count - 2) as f64));
            let row = |y: usize| {
                lerp(
                    depths[y * count + grid.x as usize],
                    depths[y * count + grid.x as usize + 1],
                    grid.x.fract(),
                )
            };
            lerp(row(grid.y as usize), row(grid.y as usize + 1), grid.y.fract())
        }
    }
}
