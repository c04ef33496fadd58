//! `grouser replay export --foxglove`: a replay as an MCAP file of Foxglove's standard schemas, for its 3D panel.
//!
//! Each body is a coordinate frame, and carries its meshes as one entity. Those are written once, and only the frames move.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Seek, Write};
use std::sync::Arc;

use foxglove::Encode;
use foxglove::messages::{
    Color, FrameTransform, FrameTransforms, Point3, Pose as PoseMessage, Quaternion, SceneEntity,
    SceneEntityDeletion, SceneUpdate, Timestamp, TriangleListPrimitive, Vector3, scene_entity_deletion,
};
use mcap::McapResult;
use mcap::records::MessageHeader;

use crate::math::{Pose, Quat, Vec2, Vec3};
use crate::physics::Id;
use crate::physics::geometry::{self, Aabb, Shape};
use crate::sim::Simulation;
use crate::visual::mesh::scenery::MeshKey;
use crate::visual::mesh::{Mesh, Part, parts_of};
use crate::visual::{Appearance, Colour, Ground, RenderScene};

const WORLD: &str = "world";
/// The rate of the frames and the telemetry, Hz.
const RATE_HZ: f64 = 30.0;
/// The ground is written this far round everywhere that the vehicle goes, m, in squares of this side, m, with this many
/// cells along it.
const GROUND_REACH: f64 = 160.0;
const SQUARE_SIDE: f64 = 64.0;
const SQUARE_CELLS: u32 = 32;
/// The spacing of the roads' meshes, m.
const ROAD_SPACING: f64 = 0.25;

fn vector(&[x, y, z]: &[f64; 3]) -> Option<Vector3> {
    Some(Vector3 { x, y, z })
}

fn quaternion(rotation: &Quat) -> Option<Quaternion> {
    Some(Quaternion { x: rotation.i, y: rotation.j, z: rotation.k, w: rotation.w })
}

/// A mesh at `pose`, stretched by `scale`, whose vertices have their tints of `colour`.
fn triangles(
    mesh: &Mesh,
    pose: &Pose,
    scale: &Vec3,
    colour: impl Fn(usize) -> Colour,
) -> TriangleListPrimitive {
    // Rounding to what a 32-bit float holds loses nothing on screen, and halves the compressed size.
    let rounded = |numbers: [f64; 3]| numbers.map(|number| f64::from(number as f32));
    let points = mesh.vertices.iter().map(|vertex| rounded(vertex.position.component_mul(scale).into()));
    let colours = mesh
        .vertices
        .iter()
        .enumerate()
        .map(|(index, vertex)| rounded(vertex.tint.applied_to(colour(index))));
    TriangleListPrimitive {
        pose: Some(PoseMessage {
            position: vector(&pose.position.into()),
            orientation: quaternion(&pose.orientation()),
        }),
        points: points.map(|[x, y, z]| Point3 { x, y, z }).collect(),
        color: Some(Color { r: 1.0, g: 1.0, b: 1.0, a: 1.0 }),
        colors: colours
            .map(|colour| colour.map(|it| it.min(1.0)))
            .map(|[r, g, b]| Color { r, g, b, a: 1.0 })
            .collect(),
        indices: mesh.triangles.as_flattened().into(),
    }
}

/// A part of the ground. `colour_at` is given each point in the world.
fn ground_triangles(mut mesh: Mesh, colour_at: impl Fn(&Vec2) -> Colour) -> TriangleListPrimitive {
    let origin = mesh.move_to_origin();
    triangles(&mesh, &Pose::at(origin), &Vec3::repeat(1.0), |index| {
        colour_at(&(origin + mesh.vertices[index].position).xy())
    })
}

fn part_triangles(Part { mesh, material, offset, shaft, .. }: &Part) -> TriangleListPrimitive {
    // The schema has no textures, so each vertex takes the colour of its texel.
    let colour = |index: usize| {
        let texel = material.texture.as_ref().map_or([255; 4], |texture| {
            let ([u, v], (width, height)) =
                (mesh.vertices[index].uv.map(|it| it.rem_euclid(1.0)), texture.dimensions());
            texture
                .get_pixel(
                    ((u * f64::from(width)) as u32).min(width - 1),
                    ((v * f64::from(height)) as u32).min(height - 1),
                )
                .0
        });
        [0, 1, 2].map(|channel| material.colour[channel] * f64::from(texel[channel]) / 255.0)
    };
    let position = if shaft.is_some() { Vec3::zeros() } else { offset.position };
    triangles(mesh, &Pose { position, ..*offset }, &Vec3::repeat(1.0), colour)
}

/// The land, the roads and the markings whose middles lie in a square.
fn square_triangles(ground: &Ground, corner: Vec2) -> Vec<TriangleListPrimitive> {
    let (cell, is_inside) = (SQUARE_SIDE / f64::from(SQUARE_CELLS), |point: Vec3| {
        (point.xy() - corner).iter().all(|it| (0.0..SQUARE_SIDE).contains(it))
    });
    let mut land = geometry::Mesh::sheet(Vec2::repeat(SQUARE_SIDE), [SQUARE_CELLS; 2]);
    let shift = corner - land.bounds().min.xy();
    land.vertices.iter_mut().for_each(|vertex| *vertex = ground.land_point(&(vertex.xy() + shift), cell));
    let land = ground_triangles(Mesh::of_terrain(&land, corner, Vec2::repeat(SQUARE_SIDE)), |point| {
        ground.colour_map.colour_at(point, cell)
    });
    let mut paving = Mesh::default();
    for ribbon in if let Shape::Roads(roads) = &ground.shape { &roads.ribbons[..] } else { &[] } {
        let spans = (0..ribbon.span_count()).filter(|&span| is_inside(ribbon.bounds[span].centre()));
        spans.for_each(|span| paving.add_road(ribbon, span..span + 1, ROAD_SPACING, &*ground.colour_map));
    }
    for marking in ground.markings.iter() {
        let segments = (1..marking.edges.len()).filter(|&end| is_inside(marking.edges[end][0]));
        segments.for_each(|end| paving.add_marking(marking, end - 1..end, ROAD_SPACING));
    }
    [land]
        .into_iter()
        .chain((!paving.triangles.is_empty()).then(|| ground_triangles(paving, |_| [1.0; 3])))
        .collect()
}

/// A coordinate frame that follows a body, or a wheel on it.
struct Frame {
    name: String,
    body: usize,
    /// The shaft of a wheel, and the position of its centre on the body.
    spin: Option<(usize, Vec3)>,
}

/// Writes the states of a simulation as they come.
pub struct FoxgloveWriter<W: Write + Seek> {
    file: mcap::Writer<W>,
    /// The ids of the channels so far, by topic.
    channels: BTreeMap<String, u16>,
    scene: Option<Arc<RenderScene>>,
    frames: Vec<Frame>,
    /// The squares of ground that have been written.
    squares: BTreeSet<[i64; 2]>,
    /// Where each piece of scenery that has moved was last written.
    moved: BTreeMap<u32, (Vec3, Quat)>,
    next_time: f64,
}

impl<W: Write + Seek> FoxgloveWriter<W> {
    pub fn new(out: W) -> McapResult<Self> {
        let options = mcap::WriteOptions::new()
            .library(concat!("grouser ", env!("CARGO_PKG_VERSION")))
            .disable_seeking(true);
        let (channels, scene, frames, squares, moved) = Default::default();
        Ok(Self {
            file: options.compression_threads(0).create(out)?,
            channels,
            scene,
            frames,
            squares,
            moved,
            next_time: 0.0,
        })
    }

    /// `schema` gives the name, the encoding and the data of the topic's schema, and the encoding of its messages.
    fn write_bytes(
        &mut self,
        topic: &str,
        time: f64,
        bytes: &[u8],
        schema: impl FnOnce() -> (String, String, Vec<u8>, String),
    ) -> McapResult<()> {
        if !self.channels.contains_key(topic) {
            let (name, encoding, data, message_encoding) = schema();
            let schema = self.file.add_schema(&name, &encoding, &data)?;
            self.channels.insert(
                topic.into(),
                self.file.add_channel(schema, topic, &message_encoding, &BTreeMap::new())?,
            );
        }
        let (channel_id, log_time) = (self.channels[topic], (time * 1e9).round() as u64);
        self.file.write_to_known_channel(
            &MessageHeader { channel_id, sequence: 0, log_time, publish_time: log_time },
            bytes,
        )
    }

    fn write<T: Encode>(&mut self, topic: &str, time: f64, message: &T) -> McapResult<()> {
        let mut bytes = Vec::new();
        message.encode(&mut bytes).map_err(|error| std::io::Error::other(error.to_string()))?;
        self.write_bytes(topic, time, &bytes, || {
            let schema = T::get_schema().expect("a standard message has a schema");
            (schema.name, schema.encoding, schema.data.into(), T::get_message_encoding())
        })
    }

    /// Replaces all the entities of a topic. After a seek, Foxglove reads only each topic's last message, so that must
    /// hold everything.
    fn write_entities(
        &mut self,
        topic: &str,
        time: f64,
        entities: Vec<(String, String, Vec<TriangleListPrimitive>)>,
    ) -> McapResult<()> {
        let timestamp = Some(Timestamp::saturating_from_epoch_secs_f64(time));
        let entity = |(id, frame_id, triangles)| SceneEntity {
            timestamp,
            frame_id,
            id,
            frame_locked: true,
            triangles,
            ..Default::default()
        };
        let all = SceneEntityDeletion {
            timestamp,
            r#type: scene_entity_deletion::Type::All.into(),
            id: String::new(),
        };
        let deletions = Vec::from_iter(self.channels.contains_key(topic).then_some(all));
        self.write(
            topic,
            time,
            &SceneUpdate { deletions, entities: entities.into_iter().map(entity).collect() },
        )
    }

    /// Writes the bodies' meshes, and lists their frames.
    fn write_bodies(&mut self, scene: &RenderScene, time: f64) -> McapResult<()> {
        let mut entities = BTreeMap::<(usize, Option<usize>), (Vec3, Vec<_>)>::new();
        for part in parts_of(scene, |_| true) {
            let first = part.visual.body.index();
            for body in if let Appearance::Chain(chain, _) = part.visual.finish {
                scene.world[chain].bodies.clone()
            } else {
                first..first + 1
            } {
                let (centre, list) =
                    entities.entry((body, part.shaft)).or_insert((part.offset.position, Vec::new()));
                // The second tyre of a pair turns about the centre of the first.
                let offset = Pose::at(if part.shaft.is_some() {
                    part.offset.position - *centre
                } else {
                    Vec3::zeros()
                });
                let mut primitive = part_triangles(&part);
                primitive
                    .pose
                    .iter_mut()
                    .filter(|_| part.shaft.is_some())
                    .for_each(|pose| pose.position = vector(&offset.position.into()));
                list.push(primitive);
            }
        }
        let (mut taken, mut messages) = (BTreeMap::from([(WORLD.to_owned(), 1)]), Vec::new());
        self.frames.clear();
        for ((body, shaft), (centre, list)) in entities {
            let own = shaft.map_or(&scene.world.bodies()[Id::new(body)].name, |shaft| {
                &scene.world.shafts()[Id::new(shaft)].name
            });
            let count = taken.entry(own.to_string()).and_modify(|count| *count += 1).or_insert(1);
            let name = if *count == 1 { own.to_string() } else { format!("{own} #{count}") };
            messages.push((name.clone(), name.clone(), list));
            self.frames.push(Frame { name, body, spin: shaft.map(|shaft| (shaft, centre)) });
        }
        self.write_entities("/bodies", time, messages)
    }

    /// Writes the state, if it is due.
    pub fn observe(&mut self, simulation: &Simulation) -> McapResult<()> {
        let (time, world, scene) = (simulation.time(), simulation.world(), simulation.render_scene());
        if time < self.next_time - 1e-9 {
            return Ok(());
        }
        self.next_time = ((time * RATE_HZ + 1e-6).floor() + 1.0) / RATE_HZ;
        if self.scene.replace(scene.clone()).is_none_or(|old| !Arc::ptr_eq(&old, scene)) {
            self.write_bodies(scene, time)?;
        }
        let timestamp = Some(Timestamp::saturating_from_epoch_secs_f64(time));
        let transform = |child_frame_id: String, position: Vec3, rotation: Quat| FrameTransform {
            timestamp,
            parent_frame_id: WORLD.into(),
            child_frame_id,
            translation: vector(&position.into()),
            rotation: quaternion(&rotation),
        };
        let mut transforms = Vec::new();
        for Frame { name, body, spin } in &self.frames {
            let body = &world.bodies()[Id::new(*body)];
            let (angle, centre) = spin
                .map_or(Default::default(), |(shaft, centre)| (world.shafts()[Id::new(shaft)].angle, centre));
            // The schemas cannot hide a frame, so a body that is absent waits far underground.
            let position = if body.is_present() { body.pose().point(&centre) } else { Vec3::z() * -1e5 };
            transforms.push(transform(
                name.clone(),
                position,
                body.orientation() * crate::math::from_roll_pitch_yaw([0.0, angle, 0.0]),
            ));
        }
        let moved: BTreeMap<u32, (Vec3, Quat)> =
            world.moved_scenery().map(|(piece, position, rotation)| (piece, (position, rotation))).collect();
        let home = |piece: u32| {
            let piece = &scene.ground.scenery[piece as usize];
            (piece.pose.point(&(Vec3::z() * piece.centre_height)), piece.pose.orientation())
        };
        for piece in moved.keys().chain(self.moved.keys().filter(|piece| !moved.contains_key(piece))) {
            let (position, rotation) = moved.get(piece).copied().unwrap_or(home(*piece));
            transforms.push(transform(format!("scenery {piece}"), position, rotation));
        }
        self.moved.extend(moved);
        self.write("/tf", time, &FrameTransforms { transforms })?;

        let centre = scene
            .vehicles
            .first()
            .map_or(Vec2::zeros(), |bodies| world.bodies()[bodies.clone()][0].pose().position.xy());
        let [min, max] = [-GROUND_REACH, GROUND_REACH]
            .map(|reach| centre.map(|it| ((it + reach) / SQUARE_SIDE).floor() as i64));
        self.squares.extend((min.x..=max.x).flat_map(|x| (min.y..=max.y).map(move |y| [x, y])));
        let mut values = Vec::new();
        simulation.read_outputs(&mut values);
        let names = simulation.output_names();
        let row: serde_json::Map<_, _> =
            names.iter().cloned().zip(values.into_iter().map(Into::into)).collect();
        self.write_bytes("/telemetry", time, serde_json::Value::from(row).to_string().as_bytes(), || {
            let properties: serde_json::Map<_, _> =
                names.iter().map(|name| (name.clone(), serde_json::json!({ "type": "number" }))).collect();
            let schema = serde_json::json!({ "type": "object", "properties": properties }).to_string();
            ("grouser.Telemetry".into(), "jsonschema".into(), schema.into_bytes(), "json".into())
        })
    }

    /// Writes the ground and the scenery round the whole drive, dated to its start, and closes the file.
    pub fn finish(mut self) -> McapResult<()> {
        let Some(scene) = self.scene.take() else { return self.file.finish().map(drop) };
        let (ground, mut entities) = (&scene.ground, Vec::new());
        let extent = ground.shape.bounds(&ground.pose);
        if let Shape::Mesh(mesh) = &ground.shape {
            let mesh = Mesh::of_terrain(&mesh.mesh, Vec2::zeros(), Vec2::repeat(1.0));
            entities.push((
                "ground".into(),
                WORLD.into(),
                vec![ground_triangles(mesh, |point| ground.colour_map.colour_at(point, 0.0))],
            ));
        } else {
            for [x, y] in &self.squares {
                let corner = Vec2::new(*x as f64, *y as f64) * SQUARE_SIDE;
                if extent.overlaps(&Aabb {
                    min: corner.push(f64::MIN),
                    max: corner.add_scalar(SQUARE_SIDE).push(f64::MAX),
                }) {
                    entities.push((
                        format!("ground {x} {y}"),
                        WORLD.into(),
                        square_triangles(ground, corner),
                    ));
                }
            }
        }
        self.write_entities("/ground", 0.0, entities)?;

        let (mut meshes, mut standing, mut entities, mut transforms) =
            (BTreeMap::new(), Vec::new(), Vec::new(), Vec::new());
        for (index, piece) in (0..).zip(ground.scenery.iter()) {
            let square: [i64; 2] =
                piece.pose.position.xy().map(|it| (it / SQUARE_SIDE).floor() as i64).into();
            let (has_moved, (key, scale)) =
                (self.moved.contains_key(&index), MeshKey::of(piece, !self.moved.contains_key(&index)));
            let mesh = meshes.entry(key).or_insert_with(|| key.build());
            if has_moved {
                let (name, foot) = (format!("scenery {index}"), Pose::at(Vec3::z() * -piece.centre_height));
                entities.push((
                    name.clone(),
                    name.clone(),
                    vec![triangles(mesh, &foot, &scale, |_| piece.colour)],
                ));
                transforms.push(FrameTransform {
                    timestamp: Some(Timestamp::new(0, 0)),
                    parent_frame_id: WORLD.into(),
                    child_frame_id: name,
                    translation: vector(&piece.pose.point(&-foot.position).into()),
                    rotation: quaternion(&piece.pose.orientation()),
                });
            } else if self.squares.contains(&square) {
                append(
                    &mut standing,
                    square,
                    triangles(mesh, &Pose::IDENTITY, &scale, |_| piece.colour),
                    &piece.pose,
                );
            }
        }
        entities.extend(
            standing.into_iter().map(|([x, y], list)| (format!("scenery {x} {y}"), WORLD.into(), vec![list])),
        );
        if !entities.is_empty() {
            self.write("/tf_scenery", 0.0, &FrameTransforms { transforms })?;
            self.write_entities("/scenery", 0.0, entities)?;
        }
        self.file.finish().map(drop)
    }
}

/// Merges a piece at `pose` into the one list of triangles of its square, since Foxglove draws each list on its own.
fn append(
    squares: &mut Vec<([i64; 2], TriangleListPrimitive)>,
    square: [i64; 2],
    piece: TriangleListPrimitive,
    pose: &Pose,
) {
    let origin = Vec3::new(square[0] as f64, square[1] as f64, 0.0) * SQUARE_SIDE;
    let index = squares.binary_search_by_key(&square, |it| it.0).unwrap_or_else(|index| {
        squares.insert(
            index,
            (square, triangles(&Mesh::default(), &Pose::at(origin), &Vec3::zeros(), |_| [1.0; 3])),
        );
        index
    });
    let (list, placed) = (&mut squares[index].1, |it: &Point3| {
        (pose.point(&Vec3::new(it.x, it.y, it.z)) - origin).map(|it| f64::from(it as f32))
    });
    let first = list.points.len() as u32;
    list.indices.extend(piece.indices.iter().map(|index| first + index));
    list.points.extend(piece.points.iter().map(placed).map(|it| Point3 { x: it.x, y: it.y, z: it.z }));
    list.colors.extend(piece.colors);
}
