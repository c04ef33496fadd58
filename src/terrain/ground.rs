//! Builds the ground of a terrain file: its shape, and the blend of its materials.

use std::sync::Arc;

use super::blend::{Blend, Coat};
use super::circuit::Circuit;
use super::material::{MaterialRegion, MaterialSpec};
use super::raster::Raster;
use super::sloping;
use super::spec::TerrainSpec;
use crate::files::{Document, InputError, Location};
use crate::math::{Pose, Vec2, Vec3, ramp};
use crate::physics::geometry::{HeightField, Shape, TriangleMesh};
use crate::shapes::{Up, load_mesh, place_mesh};

/// Of the map that `heights` and `slopes` make.
const RULE_PIXELS: usize = 1024;

#[derive(Clone)]
pub struct Ground {
    pub shape: Shape,
    pub pose: Pose,
    pub blend: Arc<Blend>,
    pub circuit: Option<Arc<Circuit>>,
}

impl Ground {
    pub fn load(spec: &TerrainSpec, document: &Document) -> Result<Self, InputError> {
        let (ground, size) = (&spec.ground, spec.ground.size.map(Vec3::from));
        let circuit = ground
            .circuit
            .as_ref()
            .map(|file| document.follow("ground.circuit", None, file, Circuit::load))
            .transpose()?
            .map(Arc::new);
        let field = ground
            .hills
            .zip(size)
            .map(|(hills, size)| hills.build(size))
            .or(ground.road.map(|road| road.build()));
        let shape = if let Some(file) = &ground.mesh {
            let read = |location: &Location| {
                let mesh =
                    place_mesh(load_mesh(location)?, ground.up.unwrap_or(Up::of_file(location)), ground.size);
                TriangleMesh::new(mesh, 0.0)
                    .ok_or_else(|| InputError::new("no triangle of the mesh has any area"))
            };
            Shape::Mesh(document.follow("ground.mesh", None, file, read)?.into())
        } else if let Some(file) = &ground.heightmap {
            Shape::Heights(
                document
                    .follow("ground.heightmap", None, file, |location| {
                        let mut raster = Raster::load(location)?;
                        // A replay must open, even if its release did not yet have the doubt.
                        if location.bundle().is_sealed() {
                            (raster.doubt, raster.pitch) = (None, raster.pitch.or(Some(Vec2::repeat(1.0))));
                        }
                        height_field(raster, size)
                    })?
                    .into(),
            )
        } else {
            field.map_or(Shape::Plane, |field| Shape::Heights(field.into()))
        };
        let plane =
            ground.plane.map(|plane| sloping(Vec3::zeros(), 0.0, Vec2::new(plane.grade, plane.cross_grade)));
        let bounds = circuit.as_ref().map_or(shape.bounds(&Pose::IDENTITY), |circuit| circuit.bounds());
        let extent = size
            .filter(|_| plane.is_some())
            .map_or([bounds.min.xy(), bounds.size().xy().add_scalar(1e-12)], |size| {
                [-size.xy() / 2.0, size.xy()]
            });

        let or_named = |index: usize, name: &str| {
            spec.material.get(index).cloned().unwrap_or_else(|| MaterialSpec::named(name))
        };
        let (first, base) = (
            or_named(0, "asphalt"),
            or_named(usize::from(circuit.is_some()), if circuit.is_some() { "grass" } else { "asphalt" }),
        );
        let mut blend = Blend::new(&base.build(), base.weights.is_some(), extent);
        circuit.iter().for_each(|circuit| blend.add_coat(&first.build(), Coat::Track(circuit.clone())));
        for (index, spec) in spec.material.iter().enumerate() {
            let material = spec.build();
            if let Some(file) = &spec.weights {
                blend.add_map(
                    &material,
                    document
                        .follow(&format!("material.{index}.weights"), None, file, Raster::load)?
                        .into_weights(),
                );
            }
            if let (Shape::Heights(field), Some(_)) = (&shape, spec.heights.or(spec.slopes)) {
                blend.add_coat(&material, Coat::Map(by_rule(spec, field)));
            }
            spec.patch
                .iter()
                .for_each(|patch| blend.add_coat(&material, Coat::Patch(MaterialRegion::new(patch))));
        }
        Ok(Self { shape, pose: plane.unwrap_or(Pose::IDENTITY), blend: blend.into(), circuit })
    }
}

/// About the origin, with the top row at +y. Black is at z = 0 and white at the size's z. Of elevations, the
/// lowest is at 0, and with a size the highest is at its z.
fn height_field(mut raster: Raster, size: Option<Vec3>) -> Result<HeightField, InputError> {
    let ([across, down], [low, high]) = (raster.counts, raster.range());
    if across.min(down) < 2 {
        return Err(InputError::new("a height map needs at least 2 by 2 pixels"));
    }
    let own = raster.pitch.filter(|_| raster.doubt.is_none()).map(|pitch| {
        pitch.component_mul(&Vec2::new((across - 1) as f64, (down - 1) as f64)).push((high - low).into())
    });
    let size = size.or(own).ok_or_else(|| {
        let doubt = raster.doubt.as_ref().map_or(String::new(), |doubt| format!(": {doubt}"));
        InputError::new(format!(
            "this height map does not say how large it is in metres{doubt}; give `ground.size = [x, y, z]`"
        ))
    })?;
    let (floor, span) = raster.white.map_or((low, (high - low).max(1e-9)), |white| (0.0, white));
    raster
        .values
        .iter_mut()
        .for_each(|value| *value = (f64::from(*value - floor) / f64::from(span) * size.z) as f32);
    raster.values.reverse();
    raster.values.chunks_mut(across).for_each(<[f32]>::reverse);
    Ok(HeightField::new(raster.counts, raster.values, -size.xy() / 2.0, size.xy()))
}

fn by_rule(spec: &MaterialSpec, field: &HeightField) -> Raster {
    let (bounds, last) = (field.bounds, (RULE_PIXELS - 1) as f64);
    let within = |range: Option<[f64; 2]>, value: f64, fade: f64| {
        range.map_or(1.0, |[low, high]| ramp(value - low, -fade, fade) - ramp(value - high, -fade, fade))
    };
    let share = |index: usize| {
        let place = Vec2::new((index % RULE_PIXELS) as f64 / last, 1.0 - (index / RULE_PIXELS) as f64 / last);
        let point = (bounds.min.xy() + bounds.size().xy().component_mul(&place)).inf(&bounds.max.xy());
        let Some(plane) = field.triangle_at(&point).map(|triangle| triangle.plane()) else { return 0.0 };
        let slope = plane.normal.xy().norm() / plane.normal.z;
        // Level ground has all of a rule that starts at a slope of 0.
        let slopes = spec.slopes.map(|[low, high]| [if low > 0.0 { low } else { -1.0 }, high]);
        (within(spec.heights, plane.z_at(&point), 0.01 * bounds.size().z + 1e-9)
            * within(slopes, slope, 0.03)) as f32
    };
    Raster::of_greys([RULE_PIXELS; 2], (0..RULE_PIXELS * RULE_PIXELS).map(share).collect(), None)
}
