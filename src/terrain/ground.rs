//! Builds the ground that a terrain file describes: its collision shape, its route, and the blend of its materials.

use std::sync::Arc;

use super::blend::MaterialBlend;
use super::circuit::Circuit;
use super::land::Land;
use super::raster::{MapFrame, Raster};
use super::roads::{Network, crg, earthworks, opendrive};
use super::spec::{GroundSpec, TerrainSpec};
use super::{cover, sloped_pose, trail};
use crate::files::{Document, InputError, Location};
use crate::math::{Pose, Vec2, Vec3};
use crate::physics::collision::cast_ray;
use crate::physics::geometry::{Aabb, Plane, Shape, TriangleMesh};
use crate::shapes::{UpAxis, load_mesh, orient_and_scale};
use crate::visual::Marking;

/// The ground of a terrain, without its obstacles.
#[derive(Clone)]
pub struct Ground {
    pub shape: Shape,
    /// The identity, except for a sloping plane.
    pub pose: Pose,
    pub blend: Arc<MaterialBlend>,
    /// The route: a circuit, a line along a road, or a timed trail.
    pub circuit: Option<Arc<Circuit>>,
    pub trails: Vec<Arc<Circuit>>,
    pub markings: Arc<[Marking]>,
    pub water_level: Option<f64>,
    /// How the world's coordinates relate to those of an elevation file.
    pub frame: Option<MapFrame>,
    /// What the file of the roads or the circuit has that is not used.
    pub ignored: Vec<String>,
}

/// The land of a validated `ground`, or `None` if it has none.
fn load_land(ground: &GroundSpec, document: &Document) -> Result<Option<Land>, InputError> {
    let size = ground.size.map(Vec3::from);
    let read = |location: &Location| {
        let mut raster = Raster::load(location)?;
        // A replay must still open if the release that recorded it accepted a map of ambiguous scale.
        if location.bundle().is_sealed() {
            (raster.scale_ambiguity, raster.cell_size) = (None, raster.cell_size.or(Some(Vec2::repeat(1.0))));
        }
        Land::from_raster(raster, size)
    };
    if let Some(file) = &ground.heightmap {
        return document.follow("ground.heightmap", None, file, read).map(Some);
    }
    let hills = ground.hills.zip(size).map(|(hills, size)| hills.build(size));
    Ok(hills.or(ground.road.map(|road| road.build())).map(|field| Land { field, frame: None }))
}

/// The roads or the circuit of `ground`, with the key that names their file.
fn load_network(
    ground: &GroundSpec,
    land: Option<&Land>,
    document: &Document,
) -> Result<Option<(Network, &'static str)>, InputError> {
    let follow = |key: &'static str, file: &str, load: &dyn Fn(&Location) -> Result<Network, InputError>| {
        document.follow(key, None, file, load).map(|network| Some((network, key)))
    };
    match (&ground.circuit, &ground.crg, &ground.opendrive) {
        (Some(file), ..) => {
            follow("ground.circuit", file, &|it| ground.track.unwrap_or_default().load(it, land))
        }
        (_, Some(file), _) => follow("ground.crg", file, &crg::load),
        (.., Some(file)) => follow("ground.opendrive", file, &|it| {
            opendrive::load(it, &ground.route.clone().unwrap_or_default())
        }),
        _ => Ok(None),
    }
}

impl Ground {
    /// Reads or generates the ground of a validated `spec`. `document` resolves paths and locates errors.
    pub fn load(spec: &TerrainSpec, document: &Document) -> Result<Self, InputError> {
        let (ground, mut land) = (&spec.ground, load_land(&spec.ground, document)?);
        let pose = ground.plane.map_or(Pose::IDENTITY, |it| {
            sloped_pose(Vec3::zeros(), 0.0, Vec2::new(it.grade, it.cross_grade))
        });
        let height_at = |point: &Vec2| match &land {
            Some(land) => land.field.height_near(point),
            None => Plane::through(&pose.position, pose.axis(2)).z_at(point),
        };
        let trails: Vec<Arc<Circuit>> = spec.trail.iter().map(|trail| trail.build(height_at)).collect();
        if let Some(land) = land.as_mut().filter(|_| !trails.is_empty()) {
            land.field = trail::graded(&land.field, &trails);
        }
        let (mut network, key) = load_network(ground, land.as_ref(), document)?.unwrap_or_default();
        if let Some(land) = land.as_mut().filter(|_| !network.ribbons.is_empty()) {
            let stations = network.ribbons.iter().flat_map(|ribbon| &ribbon.stations);
            let bounds =
                stations.fold(Aabb::EMPTY, |all, it| all.union(&Aabb::from_points([&it.position.push(0.0)])));
            let has_moved =
                land.move_under(&bounds.centre().xy()).map_err(|cause| document.error(key, cause))?;
            // A circuit may take its heights from the land.
            if has_moved && ground.circuit.is_some() {
                network = load_network(ground, Some(land), document)?.unwrap_or_default().0;
            }
        }
        let Network { ribbons, markings, route, ignored } = network;
        let frame = land.as_mut().and_then(|land| land.frame.take());
        let shape = if !ribbons.is_empty() {
            let roads = earthworks::build(ribbons, land.as_ref().map(|land| &land.field));
            Shape::Roads(roads.map_err(|cause| document.error(key, cause))?.into())
        } else if let Some(file) = &ground.mesh {
            let read = |location: &Location| {
                let up = ground.up.unwrap_or(UpAxis::default_for(location));
                TriangleMesh::new(orient_and_scale(load_mesh(location)?, up, ground.size), 0.0)
                    .ok_or_else(|| InputError::new("no triangle of the mesh has any area"))
            };
            Shape::Mesh(document.follow("ground.mesh", None, file, read)?.into())
        } else {
            land.map_or(Shape::Plane, |land| Shape::HeightField(land.field.into()))
        };
        let route = route.map(Arc::new);
        let blend = cover::blend(spec, &shape, route.as_ref(), &trails, document)?.into();
        let timed = spec.trail.iter().zip(&trails).find(|(spec, _)| spec.timed).map(|(_, line)| line.clone());
        let water_level = spec.water.map(|water| water.level);
        Ok(Self {
            shape,
            pose,
            blend,
            circuit: timed.or(route),
            trails,
            markings: markings.into(),
            water_level,
            frame,
            ignored,
        })
    }

    /// The height of the highest surface at `point`, or `None` off the ground.
    pub fn height_at(&self, point: &Vec2) -> Option<f64> {
        match &self.shape {
            Shape::Plane => Some(Plane::through(&self.pose.position, self.pose.axis(2)).z_at(point)),
            Shape::HeightField(field) => field.height_at(point),
            Shape::Roads(roads) => roads.height_below(point, f64::MAX),
            shape => {
                let bounds = shape.bounds(&self.pose).grown(1.0);
                cast_ray(shape, &self.pose, &point.push(bounds.max.z), &-Vec3::z(), bounds.size().z)
                    .map(|hit| bounds.max.z - hit.distance)
            }
        }
    }
}
