//! A user's glTF model, drawn in place of the bodywork.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::limits::ON_BOARD;
use crate::files::{ANGLE, Check, Document, InputError, Range, Validate};
use crate::math::{Pose, Vec3, from_roll_pitch_yaw};
use crate::physics::Id;
use crate::physics::dynamics::Body;
use crate::physics::geometry::{Aabb, Convex, Shape};
use crate::visual::{Finish, ModelPiece, Visual, load_model};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { file = \"car.glb\" }")]
pub struct ModelSpec {
    /// A `.gltf` or `.glb` file, with its front along +z as glTF has it.
    file: String,
    /// Default: what makes it as long as the shapes.
    scale: Option<f64>,
    /// `[x, y, z]` of its origin.
    #[schemars(extend("x-unit" = "m", "x-default" = "what centres it on the shapes, with its roof level with theirs"))]
    position: Option<[f64; 3]>,
    /// Roll, pitch and yaw.
    #[schemars(extend("x-unit" = "rad"))]
    #[serde(default)]
    rotation: [f64; 3],
    /// Leaves out each node and mesh that has one of these in its name, as in `["wheel"]`.
    #[serde(default)]
    leave_out: Vec<String>,
    /// Once the file has been read: in the vehicle's axes, about the middle of its bounds.
    #[serde(skip)]
    fitted: Option<(Arc<[ModelPiece]>, Aabb)>,
}

impl Validate for ModelSpec {
    fn validate(&self, check: &mut Check) {
        check.if_given("scale", self.scale, Range(1e-6, 1e6));
        check.each_within("position", &self.position.unwrap_or_default(), ON_BOARD);
        check.each_within("rotation", &self.rotation, ANGLE);
    }
}

impl ModelSpec {
    /// `key` is that of its table, and `bodywork` the bounds of the shapes.
    pub fn load(&mut self, document: &Document, key: &str, bodywork: &Aabb) -> Result<(), InputError> {
        let key = format!("{key}.file");
        let mut pieces =
            document.follow(&key, None, &self.file, |location| load_model(location, &self.leave_out))?;
        let turn = from_roll_pitch_yaw(self.rotation);
        let vertices = pieces.iter().flat_map(|piece| &piece.vertices);
        let own =
            vertices.fold(Aabb::EMPTY, |all, (position, ..)| all.union(&Aabb::around([&(turn * position)])));
        let scale = self.scale.unwrap_or(bodywork.size().x / own.size().x);
        let size = own.size() * scale;
        if !size.iter().all(|&side| side <= 2.0 * ON_BOARD.1) {
            return Err(document
                .error(&key, "the model would be over 200 m across; check its `scale` and `rotation`"));
        }
        let level = bodywork.centre().xy().push(bodywork.max.z - size.z / 2.0);
        let middle = self.position.map_or(level, |position| Vec3::from(position) + own.centre() * scale);
        for (position, normal, _) in pieces.iter_mut().flat_map(|piece| &mut piece.vertices) {
            (*position, *normal) = ((turn * *position - own.centre()) * scale, turn * *normal);
        }
        self.fitted = Some((pieces.into(), Aabb::centred(middle, size / 2.0)));
        Ok(())
    }

    /// On `body`, whose centre of mass is at `centre` in the vehicle's frame.
    pub fn visual(&self, body: Id<Body>, centre: &Vec3) -> Option<Visual> {
        let (pieces, bounds) = self.fitted.clone()?;
        let shape = Shape::Convex(Convex::cuboid(bounds.size()));
        Some(Visual {
            body,
            offset: Pose::at(bounds.centre() - centre),
            shape,
            colour: [1.0; 3],
            finish: Finish::Model(pieces),
        })
    }
}
