//! A mesh as files name it: `mesh = "rock.obj"`, or a table that also scales it.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserializer, MapAccess, Visitor};

use super::polygon::FARTHEST;
use super::{Up, load_mesh, place_mesh};
use crate::files::{Check, Document, InputError, Location, Range, Validate};
use crate::physics::geometry::Mesh;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, remote = "Self")]
pub struct MeshSpec {
    pub file: String,
    /// Scales the mesh about its origin to this size, after `up` has turned it, m.
    pub size: Option<[f64; 3]>,
    /// The file's upward axis.
    pub up: Option<Up>,
    /// The surface stands this far out on both sides of the triangles, m.
    pub margin: Option<f64>,
    /// Turned and scaled, once the file has been read.
    #[serde(skip)]
    pub read: Option<Arc<Mesh>>,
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
                MeshSpec::deserialize(MapAccessDeserializer::new(map))
            }
        }
        deserializer.deserialize_any(PathOrTable)
    }
}

impl MeshSpec {
    pub fn of(mesh: Mesh, size: Option<[f64; 3]>) -> Self {
        Self { read: Some(Arc::new(place_mesh(mesh, Up::Z, size))), size, ..Self::default() }
    }

    /// Reads the file, which `key` names.
    pub fn load(&mut self, document: &Document, key: &str) -> Result<(), InputError> {
        let read = |location: &Location| {
            Ok(place_mesh(load_mesh(location)?, self.up.unwrap_or(Up::of_file(location)), self.size))
        };
        self.read = Some(Arc::new(document.follow(key, None, &self.file, read)?));
        Ok(())
    }
}

impl Validate for MeshSpec {
    fn validate(&self, check: &mut Check) {
        check.each_within("size", &self.size.unwrap_or_default(), Range(0.0, 1e7));
        check.if_given("margin", self.margin, Range(0.0, 1e3));
        let Some(read) = &self.read else { return };
        let is_whole = read.indices.iter().flatten().all(|&index| (index as usize) < read.vertices.len());
        check.require("", is_whole, "a triangle names a vertex that the mesh does not have");
        let is_finite = read.vertices.iter().flatten().all(|along| along.abs() <= FARTHEST);
        check.require("", is_finite, format!("a mesh's coordinates must be finite and within {FARTHEST:e}"));
        let has_area = check.is_clean() && read.triangles().any(|triangle| triangle.has_area());
        check.require("", has_area, "no triangle of the mesh has any area");
    }
}
