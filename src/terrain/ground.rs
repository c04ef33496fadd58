//! Builds the ground that a terrain file describes: its collision shape, and the blend of its materials.

use std::sync::Arc;

use super::blend::{MaterialBlend, MaterialOverlay};
use super::circuit::Circuit;
use super::material::{MaterialRegion, MaterialSpec};
use super::raster::Raster;
use super::sloped_pose;
use super::spec::TerrainSpec;
use crate::files::{Document, InputError, Location};
use crate::math::{Pose, Vec2, Vec3, ramp};
use crate::physics::geometry::{HeightField, Shape, TriangleMesh};
use crate::shapes::{UpAxis, load_mesh, orient_and_scale};

/// The side of the coverage raster that is baked from a material's `heights` and `slopes`, in pixels.
const COVERAGE_PIXELS: usize = 1024;

/// The ground of a terrain, without its obstacles.
#[derive(Clone)]
pub struct Ground {
    pub shape: Shape,
    /// The identity, except for a sloping plane.
    pub pose: Pose,
    pub blend: Arc<MaterialBlend>,
    pub circuit: Option<Arc<Circuit>>,
}

impl Ground {
    /// Reads or generates the ground of a validated `spec`. `document` resolves paths and locates errors.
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
                let mesh = orient_and_scale(
                    load_mesh(location)?,
                    ground.up.unwrap_or(UpAxis::default_for(location)),
                    ground.size,
                );
                TriangleMesh::new(mesh, 0.0)
                    .ok_or_else(|| InputError::new("no triangle of the mesh has any area"))
            };
            Shape::Mesh(document.follow("ground.mesh", None, file, read)?.into())
        } else if let Some(file) = &ground.heightmap {
            Shape::HeightField(
                document
                    .follow("ground.heightmap", None, file, |location| {
                        let mut raster = Raster::load(location)?;
                        // A replay must still open if the release that recorded it accepted a map of
                        // ambiguous scale.
                        if location.bundle().is_sealed() {
                            (raster.scale_ambiguity, raster.cell_size) =
                                (None, raster.cell_size.or(Some(Vec2::repeat(1.0))));
                        }
                        height_field(raster, size)
                    })?
                    .into(),
            )
        } else {
            field.map_or(Shape::Plane, |field| Shape::HeightField(field.into()))
        };
        let plane = ground
            .plane
            .map(|plane| sloped_pose(Vec3::zeros(), 0.0, Vec2::new(plane.grade, plane.cross_grade)));
        let bounds = circuit.as_ref().map_or(shape.bounds(&Pose::IDENTITY), |circuit| circuit.bounds());
        let extent = size
            .filter(|_| plane.is_some())
            .map_or([bounds.min.xy(), bounds.size().xy().add_scalar(1e-12)], |size| {
                [-size.xy() / 2.0, size.xy()]
            });

        let material_or_preset = |index: usize, name: &str| {
            spec.material.get(index).cloned().unwrap_or_else(|| MaterialSpec::named(name))
        };
        // On a circuit the base is the second material (the verge), and the first is laid over it as the
        // track.
        let (first, base) = (
            material_or_preset(0, "asphalt"),
            material_or_preset(
                usize::from(circuit.is_some()),
                if circuit.is_some() { "grass" } else { "asphalt" },
            ),
        );
        let mut blend = MaterialBlend::new(&base.build(), base.weights.is_some(), extent);
        circuit
            .iter()
            .for_each(|circuit| blend.add_overlay(&first.build(), MaterialOverlay::Track(circuit.clone())));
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
            if let (Shape::HeightField(field), Some(_)) = (&shape, spec.heights.or(spec.slopes)) {
                blend.add_overlay(&material, MaterialOverlay::Map(coverage_map(spec, field)));
            }
            spec.patch.iter().for_each(|region| {
                blend.add_overlay(&material, MaterialOverlay::Region(MaterialRegion::new(region)))
            });
        }
        Ok(Self { shape, pose: plane.unwrap_or(Pose::IDENTITY), blend: blend.into(), circuit })
    }
}

/// Converts a height map to a height field that is centred on the origin, with the map's top row at +y.
///
/// For an image, black is at z = 0 and white at `size.z`. For elevations, the lowest is at z = 0, and the
/// highest is at `size.z` if a size is given.
fn height_field(mut raster: Raster, size: Option<Vec3>) -> Result<HeightField, InputError> {
    let ([columns, rows], [low, high]) = (raster.dimensions, raster.range());
    if columns.min(rows) < 2 {
        return Err(InputError::new("a height map needs at least 2 by 2 pixels"));
    }
    let native_size = raster.cell_size.filter(|_| raster.scale_ambiguity.is_none()).map(|cell_size| {
        cell_size.component_mul(&Vec2::new((columns - 1) as f64, (rows - 1) as f64)).push((high - low).into())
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
    Ok(HeightField::new(raster.dimensions, raster.values, -size.xy() / 2.0, size.xy()))
}

/// Bakes a material's `heights` and `slopes` ranges into a raster of its coverage, from 0 to 1.
fn coverage_map(spec: &MaterialSpec, field: &HeightField) -> Raster {
    let (bounds, last) = (field.bounds, (COVERAGE_PIXELS - 1) as f64);
    let within = |range: Option<[f64; 2]>, value: f64, fade: f64| {
        range.map_or(1.0, |[low, high]| ramp(value - low, -fade, fade) - ramp(value - high, -fade, fade))
    };
    let coverage = |index: usize| {
        let uv =
            Vec2::new((index % COVERAGE_PIXELS) as f64 / last, 1.0 - (index / COVERAGE_PIXELS) as f64 / last);
        let point = (bounds.min.xy() + bounds.size().xy().component_mul(&uv)).inf(&bounds.max.xy());
        let Some(plane) = field.triangle_at(&point).map(|triangle| triangle.plane()) else { return 0.0 };
        let slope = plane.normal.xy().norm() / plane.normal.z;
        // A range that starts at a slope of 0 is extended below it, so that level ground is fully covered.
        let slopes = spec.slopes.map(|[low, high]| [if low > 0.0 { low } else { -1.0 }, high]);
        (within(spec.heights, plane.z_at(&point), 0.01 * bounds.size().z + 1e-9)
            * within(slopes, slope, 0.03)) as f32
    };
    Raster::from_grey_levels(
        [COVERAGE_PIXELS; 2],
        (0..COVERAGE_PIXELS * COVERAGE_PIXELS).map(coverage).collect(),
        None,
    )
}
