//! Turns a scene's visuals into parts to draw: meshes, with their materials and what moves them.

use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;

use fnv::FnvHashMap;
use image::RgbaImage;

use super::bodywork::{self, Arch};
use super::{Mesh, MeshBuilder, running_gear};
use crate::math::{Pose, Vec3};
use crate::physics::geometry::{Aabb, Shape};
use crate::visual::{Appearance, Colour, Finish, ModelPiece, RenderScene, Visual};

/// The radius to which the edges of a car's and of a tracked vehicle's bodywork are rounded, as a fraction of the length
/// of its chassis, and at most, m.
const EDGE_FRACTIONS: [f64; 2] = [0.016, 0.005];
const MAX_EDGE_RADIUS: f64 = 0.08;
/// The radius of a wheel arch, and how far it reaches inboard of the tyre, as fractions of the tyre's radius.
const ARCH_RADIUS: f64 = 1.13;
const ARCH_DEPTH: f64 = 0.3;
/// An arch is placed to the nearest multiple of this, so that like vehicles can share their meshes, m.
const ARCH_GRID: f64 = 0.004;

#[derive(Clone)]
pub struct Material {
    pub colour: Colour,
    pub opacity: f64,
    /// The strength of the clear coat: 0 is matt, 1 is lacquer, and glass has more.
    pub gloss: f64,
    pub is_two_sided: bool,
    pub texture: Option<Arc<RgbaImage>>,
}

impl Material {
    fn plain(colour: Colour, gloss: f64) -> Self {
        Self { colour, opacity: 1.0, gloss, is_two_sided: false, texture: None }
    }

    pub fn of_model(piece: &ModelPiece) -> Self {
        let &ModelPiece { colour, opacity, gloss, is_two_sided, .. } = piece;
        Self { colour, opacity, gloss, is_two_sided, texture: piece.texture.clone() }
    }
}

/// A mesh that moves with the body of a visual.
pub struct Part<'a> {
    pub visual: &'a Visual,
    /// Parts that look alike share one.
    pub mesh: Rc<Mesh>,
    pub material: Material,
    /// The mesh's pose in the body's frame. A wheel spins about its position.
    pub offset: Pose,
    /// The index of the shaft whose angle spins it about the body's y axis.
    pub shaft: Option<usize>,
}

/// Shares one mesh among all that are identical.
#[derive(Default)]
struct MeshCache(FnvHashMap<u64, Rc<Mesh>>);

impl MeshCache {
    fn share(&mut self, mesh: Mesh) -> Rc<Mesh> {
        let mut hasher = std::hash::DefaultHasher::new();
        mesh.vertices.iter().for_each(|vertex| {
            (vertex.position.map(f64::to_bits), vertex.tint.colour[0].to_bits()).hash(&mut hasher)
        });
        self.0.entry(hasher.finish()).or_insert_with(|| mesh.into()).clone()
    }
}

/// The arches that the wheels of `vehicle` need in a piece of bodywork, in the frame of its body.
fn arches(scene: &RenderScene, vehicle: &[&Visual], bodywork: &Visual) -> Vec<Arch> {
    let (bounds, world) = (bodywork.shape.bounds(&bodywork.offset), &scene.world);
    let wheels =
        vehicle.iter().filter(|visual| matches!(visual.finish, Appearance::Wheel(_))).filter_map(|wheel| {
            let centre = world[bodywork.body]
                .pose()
                .local_point(&world[wheel.body].pose().point(&wheel.offset.position));
            let (centre, half) = (
                centre.map(|it| (it / ARCH_GRID).round() * ARCH_GRID),
                wheel.shape.bounds(&Pose::IDENTITY).max,
            );
            let inner = centre - Vec3::y() * centre.y.signum() * (half.z + ARCH_DEPTH * half.x);
            let is_in_the_way =
                bounds.overlaps(&Aabb::centred(centre, Vec3::new(0.9 * half.x, 0.9 * half.z, 0.9 * half.x)));
            (is_in_the_way && inner.y * centre.y > 0.0)
                .then_some(Arch { inner, radius: ARCH_RADIUS * half.x })
        });
    wheels.collect()
}

/// The meshes of one piece of bodywork, in the frame of its body. `vehicle` holds all the visuals of its vehicle.
fn bodywork(
    scene: &RenderScene,
    vehicle: &[&Visual],
    visual: &Visual,
    finish: Finish,
) -> Vec<(Mesh, Material)> {
    let is_tracked = vehicle.iter().any(|other| matches!(other.finish, Appearance::Chain(..)));
    let paint_gloss = if is_tracked { 0.25 } else { 1.0 };
    let gloss = match finish {
        Finish::Paint => paint_gloss,
        Finish::Matt => 0.05,
        Finish::Glass => 2.2,
        Finish::HeadLamp | Finish::TailLamp | Finish::ReversingLamp => 1.0,
    };
    let mut own = vehicle.iter().filter(|other| other.body == visual.body);
    let length = own.clone().map(|other| other.shape.bounds(&other.offset).size().x).fold(0.0, f64::max);
    let paint = own
        .find(|other| matches!(other.finish, Appearance::Bodywork(Finish::Paint)))
        .map(|other| other.colour);
    let corners = if let Shape::Convex(convex) = &visual.shape { bodywork::polyhedron(convex) } else { None };
    let corners: Vec<Vec3> = corners.iter().flatten().map(|corner| visual.offset.point(corner)).collect();
    let radius = (EDGE_FRACTIONS[usize::from(is_tracked)] * length).min(MAX_EDGE_RADIUS)
        * if finish == Finish::Glass { 0.6 } else { 1.0 };
    let (mut panels, mut frames) = (MeshBuilder::with_segments(24), MeshBuilder::default());
    // A pane has no frame of its own, but a whole glasshouse has pillars.
    let has_pillars = finish == Finish::Glass
        && paint.is_some()
        && visual.shape.bounds(&Pose::IDENTITY).size().min() > 4.0 * radius;
    let arches = arches(scene, vehicle, visual);
    if corners.is_empty()
        || !bodywork::add(
            &corners,
            radius,
            !is_tracked,
            &arches,
            &mut panels,
            has_pillars.then_some(&mut frames),
        )
    {
        panels.pose = visual.offset;
        panels.shape(&visual.shape);
    }
    let frames =
        paint.filter(|_| has_pillars).map(|paint| (frames.finish(), Material::plain(paint, paint_gloss)));
    [(panels.finish(), Material::plain(visual.colour, gloss))].into_iter().chain(frames).collect()
}

/// The parts of the visuals that `is_wanted`. That of a track stands for each of its shoes.
pub fn parts_of(scene: &RenderScene, is_wanted: impl Fn(&Visual) -> bool) -> Vec<Part<'_>> {
    let vehicle_of =
        |visual: &Visual| scene.vehicles.iter().position(|bodies| bodies.contains(&visual.body.index()));
    let mut vehicles = vec![Vec::new(); scene.vehicles.len()];
    scene
        .visuals
        .iter()
        .for_each(|visual| vehicle_of(visual).into_iter().for_each(|index| vehicles[index].push(visual)));
    let (mut cache, mut parts) = (MeshCache::default(), Vec::new());
    for visual in scene.visuals.iter().filter(|visual| is_wanted(visual)) {
        let (half, vehicle) = (
            visual.shape.bounds(&Pose::IDENTITY).max,
            vehicle_of(visual).map_or(&[][..], |index| &vehicles[index]),
        );
        let (shaft, mut offset) = (visual.finish.shaft(), visual.offset);
        let has_model =
            |other: &&Visual| matches!(other.finish, Appearance::WheelModel(own, _) if Some(own) == shaft);
        let plain = |mesh: Mesh, gloss: f64| vec![(mesh, Material::plain(visual.colour, gloss))];
        let meshes = match &visual.finish {
            Appearance::Model(pieces) | Appearance::WheelModel(_, pieces) => {
                pieces.iter().map(|piece| (Mesh::of_model(piece), Material::of_model(piece))).collect()
            }
            _ if vehicle.iter().any(has_model) => continue,
            Appearance::Linkage(_) => continue,
            Appearance::Ground | Appearance::Paint => {
                let mut mesh = Mesh::of_shape(&visual.shape);
                if matches!(visual.shape, Shape::Mesh(_)) {
                    offset = offset.compose(&Pose::at(mesh.move_to_origin()));
                }
                plain(mesh, if matches!(visual.finish, Appearance::Paint) { 0.3 } else { 0.0 })
            }
            Appearance::Bodywork(finish) => {
                offset = Pose::IDENTITY;
                bodywork(scene, vehicle, visual, *finish)
            }
            Appearance::Wheel(_) => plain(running_gear::tyre(half.x, half.z), 0.6),
            Appearance::RoadWheel(_) => plain(running_gear::road_wheel(half.x, half.z), 0.2),
            Appearance::Sprocket(_, teeth) => plain(running_gear::sprocket(half.x, half.z, *teeth), 0.2),
            Appearance::Chain(_, horn_height) => plain(running_gear::shoe(&half, *horn_height), 0.15),
        };
        let part = |(mesh, material)| Part {
            visual,
            mesh: cache.share(mesh),
            material,
            offset,
            shaft: shaft.map(|it| it.index()),
        };
        parts.extend(meshes.into_iter().map(part));
    }
    parts
}
