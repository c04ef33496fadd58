//! The `mesh` key of a shape: either a path, as in `mesh = "rock.obj"`, or a table that also orients and
//! scales the mesh.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserializer, MapAccess, Visitor};

use super::polygon::MAX_COORDINATE;
use super::{UpAxis, load_mesh, orient_and_scale};
use crate::files::{Check, Document, InputError, Location, Range, Validate};
use crate::physics::geometry::Mesh;

/// A triangle mesh from a file or from code.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, remote = "Self")]
pub struct MeshSpec {
    /// The path of the mesh file. It is empty for a mesh that was given in code.
    pub file: String,
    /// The size to which the mesh is scaled about its origin, after it has been rotated to z up, m.
    pub size: Option<[f64; 3]>,
    /// The axis that points up in the file. `None` means the format's default.
    pub up: Option<UpAxis>,
    /// The distance by which the surface is offset on both sides of the triangles, m.
    pub margin: Option<f64>,
    /// The rotated and scaled mesh, or `None` until the file has been read.
    #[serde(skip)]
    pub loaded: Option<Arc<Mesh>>,
}

impl<'de> Deserialize<'de> for MeshSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct PathOrTable;

        impl<'de> Visitor<'de> for PathOrTable {
            type Value = MeshSpec;

            fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.write_str("a path, or a table such as { file = \"rock.obj\", size = [1.0, 1.0, 1.0] }")
            }

            fn visit_str<E>(self, file: &str) -> Result<MeshSpec, E> {
                Ok(MeshSpec { file: file.into(), ..MeshSpec::default() })
            }

            fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<MeshSpec, M::Error> {
                // This is the derived code, which `remote = "Self"` has made an inherent function.
                MeshSpec::deserialize(MapAccessDeserializer::new(map))
            }
        }
        deserializer.deserialize_any(PathOrTable)
    }
}

impl MeshSpec {
    /// Wraps a mesh that is already in memory with z up, and scales it to `size` if that is given.
    pub fn from_mesh(mesh: Mesh, size: Option<[f64; 3]>) -> Self {
        Self { loaded: Some(Arc::new(orient_and_scale(mesh, UpAxis::Z, size))), size, ..Self::default() }
    }

    /// Reads the mesh file. `key` is this spec's key in `document`, for resolving the path and locating
    /// errors.
    pub fn load(&mut self, document: &Document, key: &str) -> Result<(), InputError> {
        let read = |location: &Location| {
            Ok(orient_and_scale(
                load_mesh(location)?,
                self.up.unwrap_or(UpAxis::default_for(location)),
                self.size,
            ))
        };
        self.loaded = Some(Arc::new(document.follow(key, None, &self.file, read)?));
        Ok(())
    }
}

impl Validate for MeshSpec {
    fn validate(&self, check: &mut Check) {
        check.each_within("size", &self.size.unwrap_or_default(), Range(0.0, 1e7));
        check.within_if_given("margin", self.margin, Range(0.0, 1e3));
        let Some(mesh) = &self.loaded else { return };
        let indices_valid =
            mesh.indices.iter().flatten().all(|&index| (index as usize) < mesh.vertices.len());
        check.require("", indices_valid, "a triangle names a vertex that the mesh does not have");
        let is_finite = mesh.vertices.iter().flatten().all(|coordinate| coordinate.abs() <= MAX_COORDINATE);
        check.require(
            "",
            is_finite,
            format!("a mesh's coordinates must be finite and within {MAX_COORDINATE:e}"),
        );
        let has_area = check.is_ok() && mesh.triangles().any(|triangle| triangle.has_area());
        check.require("", has_area, "no triangle of the mesh has any area");
    }
}
