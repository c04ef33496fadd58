//! The `[chassis.model]` table: a user's glTF model, drawn in place of the chassis' shapes.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::limits::POSITION_RANGE;
use crate::files::{ANGLE, Check, Document, InputError, Range, Validate};
use crate::math::{Pose, Vec3, from_roll_pitch_yaw};
use crate::physics::Id;
use crate::physics::dynamics::Body;
use crate::physics::geometry::{Aabb, Convex, Shape};
use crate::visual::{Appearance, ModelPiece, Visual, load_model};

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
    /// Set by `load`: the scaled meshes, in vehicle axes and centred on their bounding box, and that box in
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
        let mut pieces =
            document.follow(&key, None, &self.file, |location| load_model(location, &self.leave_out))?;
        let rotation = from_roll_pitch_yaw(self.rotation);
        let vertices = pieces.iter().flat_map(|piece| &piece.vertices);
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
            finish: Appearance::Model(pieces),
        })
    }
}
