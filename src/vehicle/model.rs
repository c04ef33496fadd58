//! The `[chassis.model]` table: a user's glTF model, drawn in place of the chassis' shapes.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::limits::POSITION_RANGE;
use crate::files::{ANGLE, Check, Document, InputError, Range, Validate};
use crate::math::{Pose, Vec3, from_roll_pitch_yaw};
use crate::physics::dynamics::Body;
use crate::physics::geometry::{Aabb, Convex, Shape};
use crate::physics::{Id, World};
use crate::visual::{Appearance, ModelGroup, ModelPiece, Visual, load_model};

/// A glTF model, and its placement in the vehicle frame.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { file = \"car.glb\" }")]
pub struct ModelSpec {
    /// Path of a `.gltf` or `.glb` file. The model must face +z, as is the glTF convention.
    file: String,
    /// Scale factor. By default the model is scaled to the length of the chassis' shapes.
    scale: Option<f64>,
    /// Position `[x, y, z]` of the model's origin.
    #[schemars(extend("x-unit" = "m", "x-default" = "centred on the chassis' shapes, with its top level with theirs"))]
    position: Option<[f64; 3]>,
    /// Rotation of the model: roll, pitch and yaw.
    #[schemars(extend("x-unit" = "rad"))]
    #[serde(default)]
    rotation: [f64; 3],
    /// Omits every node and mesh whose name contains one of these strings, as in `["wheel"]`.
    #[serde(default)]
    leave_out: Vec<String>,
    /// Every node and mesh whose name contains one of these strings is a wheel, and replaces the nearest generated one.
    #[serde(default)]
    wheels: Vec<String>,
    /// The same for the parts that turn with the turret.
    #[serde(default)]
    turret: Vec<String>,
    /// The same for the parts that move with the gun.
    #[serde(default)]
    gun: Vec<String>,
    /// Set by `load`: the scaled meshes, in vehicle axes and centred on the bounding box of the body, and that box in
    /// the vehicle frame.
    #[serde(skip)]
    fitted: Option<(Arc<[ModelPiece]>, Aabb)>,
}

impl Validate for ModelSpec {
    fn validate(&self, check: &mut Check) {
        check.within_if_given("scale", self.scale, Range(1e-6, 1e6));
        check.each_within("position", &self.position.unwrap_or_default(), POSITION_RANGE);
        check.each_within("rotation", &self.rotation, ANGLE);
    }
}

impl ModelSpec {
    /// Reads the model and fits it to `bodywork`, the bounds of the chassis' shapes. `key` is the path of
    /// this table, for error messages.
    pub fn load(&mut self, document: &Document, key: &str, bodywork: &Aabb) -> Result<(), InputError> {
        let key = format!("{key}.file");
        let groups = [
            (&self.leave_out, None),
            (&self.wheels, Some(ModelGroup::Wheels)),
            (&self.gun, Some(ModelGroup::Gun)),
            (&self.turret, Some(ModelGroup::Turret)),
        ];
        let words: Vec<_> = groups
            .iter()
            .flat_map(|(words, group)| words.iter().map(|word| (word.as_str(), *group)))
            .collect();
        let mut pieces = document.follow(&key, None, &self.file, |location| load_model(location, &words))?;
        if pieces.iter().all(|piece| piece.group != ModelGroup::Body) {
            return Err(document.error(
                &key,
                "no part of the model is left for the chassis; check `wheels`, `turret` and `gun`",
            ));
        }
        let rotation = from_roll_pitch_yaw(self.rotation);
        let vertices =
            pieces.iter().filter(|piece| piece.group == ModelGroup::Body).flat_map(|piece| &piece.vertices);
        let model_bounds = vertices
            .fold(Aabb::EMPTY, |all, (position, ..)| all.union(&Aabb::from_points([&(rotation * position)])));
        let scale = self.scale.unwrap_or(bodywork.size().x / model_bounds.size().x);
        let size = model_bounds.size() * scale;
        if !size.iter().all(|&side| side <= 2.0 * POSITION_RANGE.1) {
            return Err(document
                .error(&key, "the model would be over 200 m across; check its `scale` and `rotation`"));
        }
        let default_centre = bodywork.centre().xy().push(bodywork.max.z - size.z / 2.0);
        let centre = self
            .position
            .map_or(default_centre, |position| Vec3::from(position) + model_bounds.centre() * scale);
        for (position, normal, _) in pieces.iter_mut().flat_map(|piece| &mut piece.vertices) {
            (*position, *normal) =
                ((rotation * *position - model_bounds.centre()) * scale, rotation * *normal);
        }
        self.fitted = Some((pieces.into(), Aabb::centred(centre, size / 2.0)));
        Ok(())
    }

    /// The model as a visual on `body`, whose centre of mass is at `centre` in the vehicle frame. `None`
    /// until the model has been loaded.
    pub fn visual(&self, body: Id<Body>, centre: &Vec3) -> Option<Visual> {
        let (pieces, bounds) = self.fitted.clone()?;
        let shape = Shape::Convex(Convex::cuboid(bounds.size()));
        Some(Visual {
            body,
            offset: Pose::at(bounds.centre() - centre),
            shape,
            colour: [1.0; 3],
            finish: Appearance::Model(
                pieces.iter().filter(|piece| piece.group == ModelGroup::Body).cloned().collect(),
            ),
        })
    }

    /// Replaces the wheels, the turret and the gun among `visuals[first..]` with those of the model. `frame` is the
    /// vehicle's pose as it has been built.
    pub fn add_moving_parts(&self, frame: &Pose, world: &World, visuals: &mut Vec<Visual>, first: usize) {
        let Some((pieces, bounds)) = &self.fitted else { return };
        let (model, mut own) = (frame.compose(&Pose::at(bounds.centre())), visuals.split_off(first));
        let in_group = |group: ModelGroup| pieces.iter().filter(move |piece| piece.group == group);
        for (group, name) in [(ModelGroup::Turret, "turret"), (ModelGroup::Gun, "gun")] {
            let Some((pieces, bounds)) = centred(in_group(group).cloned().collect(), None) else { continue };
            // On a vehicle that has no such body, the part is fixed to the chassis.
            let body = own.iter().map(|visual| visual.body).find(|&body| *world[body].name == *name);
            own.retain(|visual| Some(visual.body) != body);
            let body = body.unwrap_or(own[0].body);
            let offset = world[body].pose().local_pose(&model.compose(&Pose::at(bounds.centre())));
            let shape = Shape::Convex(Convex::cuboid(bounds.size().add_scalar(1e-3)));
            own.push(Visual { body, offset, shape, colour: [1.0; 3], finish: Appearance::Model(pieces) });
        }
        let mut wheels: Vec<_> =
            own.iter().filter_map(|visual| Some((visual.finish.shaft()?, visual.clone()))).collect();
        wheels.dedup_by_key(|(shaft, _)| *shaft);
        let centres: Vec<Vec3> = wheels
            .iter()
            .map(|(_, it)| model.local_point(&world[it.body].pose().point(&it.offset.position)))
            .collect();
        for (index, (shaft, wheel)) in wheels.into_iter().enumerate() {
            let is_nearest = |point: &Vec3| {
                centres.iter().all(|other| (other - point).norm() >= (centres[index] - point).norm())
            };
            let nearest = in_group(ModelGroup::Wheels).map(|piece| piece.filtered(is_nearest)).collect();
            let diameter = wheel.shape.bounds(&Pose::IDENTITY).size().x;
            own.extend(centred(nearest, Some(diameter)).map(|(pieces, _)| Visual {
                offset: Pose::at(wheel.offset.position),
                finish: Appearance::WheelModel(shaft, pieces),
                ..wheel
            }));
        }
        visuals.append(&mut own);
    }
}

/// `pieces`, centred on their bounding box and scaled to `height` if that is given, and that box as it was. `None` if they
/// have no triangles.
fn centred(mut pieces: Vec<ModelPiece>, height: Option<f64>) -> Option<(Arc<[ModelPiece]>, Aabb)> {
    pieces.retain(|piece| !piece.triangles.is_empty());
    let bounds = Aabb::from_points(pieces.iter().flat_map(|piece| &piece.vertices).map(|vertex| &vertex.0));
    let scale = height.filter(|_| bounds.size().z > 1e-6).map_or(1.0, |height| height / bounds.size().z);
    pieces
        .iter_mut()
        .flat_map(|piece| &mut piece.vertices)
        .for_each(|vertex| vertex.0 = (vertex.0 - bounds.centre()) * scale);
    (!pieces.is_empty()).then(|| (pieces.into(), bounds))
}
