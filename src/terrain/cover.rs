//! Lays a terrain's materials over its ground, in the order in which they cover one another.

use std::sync::Arc;

use super::blend::{MaterialBlend, MaterialOverlay};
use super::circuit::Circuit;
use super::material::{MaterialRegion, MaterialSpec};
use super::raster::Raster;
use super::spec::TerrainSpec;
use crate::files::{Document, InputError};
use crate::math::{Pose, Vec2, ramp};
use crate::physics::geometry::{HeightField, Shape};

/// The side of the coverage raster that is baked from a material's `heights` and `slopes`, in pixels.
const COVERAGE_PIXELS: usize = 1024;

/// `route` is that of the ground's circuit or roads, and `trails` holds the line of each of the spec's.
pub fn blend(
    spec: &TerrainSpec,
    shape: &Shape,
    route: Option<&Arc<Circuit>>,
    trails: &[Arc<Circuit>],
    document: &Document,
) -> Result<MaterialBlend, InputError> {
    let (land, roads, painted) = match shape {
        Shape::HeightField(field) => (Some(&**field), None, None),
        Shape::Roads(roads) => (Some(&roads.land), Some(roads), None),
        _ => (None, None, route),
    };
    let bounds = land
        .map(|land| land.bounds)
        .or(painted.map(|it| it.bounds()))
        .unwrap_or(shape.bounds(&Pose::IDENTITY));
    let size = spec.ground.size.filter(|_| spec.ground.plane.is_some()).map(|[x, y, _]| Vec2::new(x, y));
    let extent =
        size.map_or([bounds.min.xy(), bounds.size().xy().add_scalar(1e-12)], |size| [-size / 2.0, size]);
    let material_or_preset = |index: usize, name: &str| {
        spec.material.get(index).cloned().unwrap_or_else(|| MaterialSpec::named(name))
    };
    // With a circuit or a road, the base is the second material, and the first is laid over it as the paving.
    let first = material_or_preset(0, "asphalt");
    let base =
        if roads.is_some() || painted.is_some() { material_or_preset(1, "grass") } else { first.clone() };
    let mut blend = MaterialBlend::new(&base.build(), base.weights.is_some(), extent);

    let mut overlays =
        Vec::from_iter(painted.map(|circuit| (first.build(), MaterialOverlay::Track(circuit.clone()))));
    for (index, spec) in spec.material.iter().enumerate() {
        let material = spec.build();
        if let Some(file) = &spec.weights {
            let weights = document.follow(&format!("material.{index}.weights"), None, file, Raster::load)?;
            blend.add_map(&material, weights.into_weights());
        }
        if let (Some(land), Some(_)) = (land, spec.heights.or(spec.slopes)) {
            overlays.push((material, MaterialOverlay::Map(coverage_map(spec, land))));
        }
        overlays.extend(
            spec.patch.iter().map(|region| (material, MaterialOverlay::Region(MaterialRegion::new(region)))),
        );
    }
    if roads.is_some() || !trails.is_empty() {
        for (trail, line) in spec.trail.iter().zip(trails) {
            let material = spec.material.iter().find(|material| material.name == trail.material);
            overlays
                .extend(material.map(|material| (material.build(), MaterialOverlay::Trail(line.clone()))));
        }
        overlays.extend(roads.map(|roads| (first.build(), MaterialOverlay::Paving(roads.clone()))));
        // A patch, such as one of ice, covers the roads and the trails too.
        overlays.sort_by_key(|(_, overlay)| matches!(overlay, MaterialOverlay::Region(_)));
    }
    overlays.into_iter().for_each(|(material, overlay)| blend.add_overlay(&material, overlay));
    Ok(blend)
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
