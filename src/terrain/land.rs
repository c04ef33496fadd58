//! The natural land of a terrain: a height field from a height map or a generator.

use super::raster::{MapFrame, Raster};
use crate::files::InputError;
use crate::math::{Vec2, Vec3};
use crate::physics::geometry::HeightField;

pub struct Land {
    pub field: HeightField,
    /// How the world's coordinates relate to those of an elevation file.
    pub frame: Option<MapFrame>,
}

impl Land {
    /// Makes sure that the land lies under a road whose middle is at `point`. If the road was surveyed in the coordinates of
    /// the height map, the land moves to those. Returns whether it has moved.
    pub fn move_under(&mut self, point: &Vec2) -> Result<bool, String> {
        let bounds = self.field.bounds;
        if (bounds.min.xy()..=bounds.max.xy()).contains(point) {
            return Ok(false);
        }
        let frame = self.frame.take().filter(|frame| frame.contains(&frame.world_of(point)));
        let frame = frame.ok_or_else(|| {
            let (x, y, reach) = (point.x, point.y, bounds.max);
            format!("this road lies off the land: its middle is at {x:.0}, {y:.0}, but the land ends at ±{:.0}, ±{:.0}", reach.x, reach.y)
        })?;
        let (shift, diagonal) = (point - frame.world_of(point), bounds.size().xy());
        if (frame.world_of(&(point + diagonal)) + shift - point - diagonal).norm() > 1.0 {
            return Err(
                "a road in the height map's coordinates needs a map in metres that is neither rotated nor resized".into(),
            );
        }
        self.field.translate(&shift.push(frame.elevation(0.0)));
        Ok(true)
    }

    /// Converts a height map to a height field that is centred on the origin, with the map's top row at +y.
    ///
    /// For an image, black is at z = 0 and white at `size.z`. For elevations, the lowest is at z = 0, and the
    /// highest is at `size.z` if a size is given.
    pub fn from_raster(mut raster: Raster, size: Option<Vec3>) -> Result<Self, InputError> {
        let ([columns, rows], [low, high]) = (raster.dimensions, raster.range());
        if columns.min(rows) < 2 {
            return Err(InputError::new("a height map needs at least 2 by 2 pixels"));
        }
        let native_size = raster.cell_size.filter(|_| raster.scale_ambiguity.is_none()).map(|cell_size| {
            cell_size
                .component_mul(&Vec2::new((columns - 1) as f64, (rows - 1) as f64))
                .push((high - low).into())
        });
        let size = size.or(native_size).ok_or_else(|| {
        let reason = raster.scale_ambiguity.as_ref().map_or(String::new(), |reason| format!(": {reason}"));
        InputError::new(format!(
            "this height map does not say how large it is in metres{reason}; give `ground.size = [x, y, z]`"
        ))
    })?;
        let (floor, span) = raster.white.map_or((low, (high - low).max(1e-9)), |white| (0.0, white));
        raster
            .values
            .iter_mut()
            .for_each(|value| *value = (f64::from(*value - floor) / f64::from(span) * size.z) as f32);
        // Flip the order of the rows, since a height field starts at -y.
        raster.values.reverse();
        raster.values.chunks_mut(columns).for_each(<[f32]>::reverse);
        let frame = raster.placement.map(|placement| {
            let cell_size = size.xy().component_div(&Vec2::new((columns - 1) as f64, (rows - 1) as f64));
            MapFrame::new(placement, cell_size, size.xy() / 2.0, floor.into(), size.z / f64::from(span))
        });
        Ok(Self {
            field: HeightField::new(raster.dimensions, raster.values, -size.xy() / 2.0, size.xy()),
            frame,
        })
    }
}
