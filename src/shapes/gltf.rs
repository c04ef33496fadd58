//! The glTF 2.0 reader. It reads the triangles of the default scene, transformed by their nodes.
//!
//! The `gltf` crate parses the JSON. Accessors are read here, because that crate's readers panic on a bad
//! offset.

use std::sync::Arc;

use base64::Engine;
use gltf::json::accessor::{ComponentType, Type};
use gltf::json::mesh::{Mode, Primitive, Semantic};
use gltf::json::validation::Checked::Valid;
use gltf::json::{self, Accessor, Image, Index, Material, Node, Texture, buffer};
use nalgebra::{Matrix4, Quaternion};

use super::polygon::{MAX_COORDINATE, MAX_TRIANGLES, NO_FACES, SIZE_LIMIT_MIB};
use crate::files::{InputError, Location};
use crate::math::{Quat, Vec3};
use crate::physics::geometry::Mesh;

/// The parts of a glTF document that are read. The `gltf` crate's own root type also parses animations,
/// cameras and skins, and rejects some valid files because of them.
#[derive(Default, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Root {
    asset: Option<json::Asset>,
    accessors: Vec<Accessor>,
    buffers: Vec<buffer::Buffer>,
    buffer_views: Vec<buffer::View>,
    extensions_required: Vec<String>,
    images: Vec<Image>,
    pub materials: Vec<Material>,
    pub meshes: Vec<json::Mesh>,
    pub nodes: Vec<Node>,
    scene: Option<Index<Scene>>,
    scenes: Vec<Scene>,
    pub textures: Vec<Texture>,
}

#[derive(serde::Deserialize)]
struct Scene {
    #[serde(default)]
    nodes: Vec<Index<Node>>,
}

/// A parsed glTF document, with its buffers loaded.
pub struct File {
    pub root: Root,
    location: Location,
    buffers: Vec<Arc<Vec<u8>>>,
}

/// Reads all the triangles of the default scene as one mesh, in glTF's axes.
pub(super) fn load(location: &Location) -> Result<Mesh, InputError> {
    let (file, mut mesh) = (File::open(location)?, Mesh::default());
    let read = file.for_each_primitive(
        |_, ()| Some(()),
        |primitive, transform, ()| file.append_primitive(primitive, transform, &mut mesh),
    );
    read.and_then(|()| if mesh.indices.is_empty() { Err(NO_FACES.into()) } else { Ok(mesh) })
        .map_err(|cause| InputError::at(cause, location.to_string()))
}

fn open(location: &Location, bytes: &[u8]) -> Result<File, InputError> {
    let file_error = |cause: String| InputError::at(cause, location.to_string());
    let (text, embedded) =
        if bytes.starts_with(b"glTF") { glb_chunks(bytes).map_err(file_error)? } else { (bytes, None) };
    let source = location.decode(text)?;
    let root: Root = serde_json::from_str(&source.text).map_err(|error| {
        source.error_on_line(error.line(), format!("this is not a glTF 2.0 file: {error}"))
    })?;
    if root.asset.is_none() {
        return Err(file_error("this is not a glTF 2.0 file: it has no `asset`".into()));
    }
    if let Some(name) = root
        .extensions_required
        .iter()
        .find(|name| name.contains("compression") || name.contains("instancing"))
    {
        return Err(file_error(format!(
            "the file needs the unsupported extension {name:.60}; export it without that"
        )));
    }
    let contents = |buffer: &buffer::Buffer| match buffer.uri.as_deref() {
        None => embedded
            .map(|bytes| Arc::new(bytes.to_vec()))
            .ok_or_else(|| "a buffer has no `uri`, and the file has no binary chunk".into()),
        Some(uri) => read_uri(location, uri),
    };
    let buffers = root.buffers.iter().map(contents).collect::<Result<_, String>>().map_err(file_error)?;
    Ok(File { root, location: location.clone(), buffers })
}

/// Reads the data that `uri` refers to: inline base64, or a file relative to `location`.
fn read_uri(location: &Location, uri: &str) -> Result<Arc<Vec<u8>>, String> {
    if uri.starts_with("data:") {
        let data = uri.split_once(";base64,").and_then(|(_, data)| {
            base64::prelude::BASE64_STANDARD_NO_PAD.decode(data.trim_end_matches('=')).ok()
        });
        return data.map(Arc::new).ok_or_else(|| "a buffer's data is not valid base64".into());
    }
    location
        .sibling(&percent_encoding::percent_decode_str(uri).decode_utf8_lossy())
        .read_bytes(SIZE_LIMIT_MIB)
        .map_err(|error| error.to_string())
}

/// Splits a `.glb` file into its JSON chunk and, if it has one, its binary chunk.
fn glb_chunks(bytes: &[u8]) -> Result<(&[u8], Option<&[u8]>), String> {
    let word = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let chunk = |at: usize, kind: &[u8]| {
        bytes.get(at + 8..)?.get(..word(at)?).filter(|_| &bytes[at + 4..at + 8] == kind)
    };
    if word(4) != Some(2) || word(8).is_none_or(|length| length > bytes.len()) {
        return Err("the file is cut short, or is not glTF 2.0".into());
    }
    let json = chunk(12, b"JSON").ok_or("the file's first chunk is not a complete JSON chunk")?;
    Ok((json, chunk(20 + json.len(), b"BIN\0")))
}

/// Looks up a glTF index. `what` names the kind of item in the error for an index out of range.
pub fn lookup<'a, T>(items: &'a [T], index: Index<T>, what: &str) -> Result<&'a T, String> {
    items
        .get(index.value())
        .ok_or_else(|| format!("the file refers to {what} {index}, but has only {}", items.len()))
}

/// A node's transform relative to its parent: its `matrix`, or else translation × rotation × scale.
fn node_transform(node: &Node) -> Matrix4<f64> {
    let [x, y, z, w] = node.rotation.map_or([0.0, 0.0, 0.0, 1.0], |rotation| rotation.0).map(f64::from);
    let [translation, scale] = [node.translation.unwrap_or([0.0; 3]), node.scale.unwrap_or([1.0; 3])]
        .map(|values| Vec3::from(values.map(f64::from)));
    let parts = Matrix4::new_translation(&translation)
        * Quat::new_normalize(Quaternion::new(w, x, y, z)).to_homogeneous()
        * Matrix4::new_nonuniform_scaling(&scale);
    node.matrix.map_or(parts, |matrix| Matrix4::from_iterator(matrix.map(f64::from)))
}

impl File {
    pub fn open(location: &Location) -> Result<Self, InputError> {
        open(location, &location.read_bytes(SIZE_LIMIT_MIB)?)
    }

    /// Calls `visit` with each primitive of the default scene, its transform to the scene's frame, and its label. Each
    /// node and mesh gets a label from `label_of`, given its name and the label of its parent, and is skipped with all its
    /// descendants if that is `None`. If the file has no scene, each mesh is visited once, untransformed.
    pub fn for_each_primitive<L: Copy + Default>(
        &self,
        label_of: impl Fn(&Option<String>, L) -> Option<L>,
        mut visit: impl FnMut(&Primitive, &Matrix4<f64>, L) -> Result<(), String>,
    ) -> Result<(), String> {
        let root = &self.root;
        let mut visit_mesh = |mesh: &gltf::json::Mesh, transform: &Matrix4<f64>, label: L| {
            let Some(label) = label_of(&mesh.name, label) else { return Ok(()) };
            mesh.primitives.iter().try_for_each(|primitive| visit(primitive, transform, label))
        };
        if root.scenes.is_empty() {
            return root
                .meshes
                .iter()
                .try_for_each(|mesh| visit_mesh(mesh, &Matrix4::identity(), L::default()));
        }
        let scene = lookup(&root.scenes, root.scene.unwrap_or(Index::new(0)), "scene")?;
        let (mut pending, mut is_seen): (Vec<_>, _) = (
            scene.nodes.iter().map(|&node| (node, Matrix4::identity(), L::default())).collect(),
            vec![false; root.nodes.len()],
        );
        while let Some((index, parent, label)) = pending.pop() {
            let node = lookup(&root.nodes, index, "node")?;
            if std::mem::replace(&mut is_seen[index.value()], true) {
                return Err(format!("node {index} has two parents, or is its own ancestor"));
            }
            if let Some(label) = label_of(&node.name, label) {
                let (transform, mesh) = (
                    parent * node_transform(node),
                    node.mesh.map(|mesh| lookup(&root.meshes, mesh, "mesh")).transpose()?,
                );
                mesh.map_or(Ok(()), |mesh| visit_mesh(mesh, &transform, label))?;
                pending.extend(node.children.iter().flatten().map(|&child| (child, transform, label)));
            }
        }
        Ok(())
    }

    /// The still encoded bytes of an image, which is a PNG or a JPEG.
    pub fn image_bytes(&self, index: Index<Image>) -> Result<Vec<u8>, String> {
        let image = lookup(&self.root.images, index, "image")?;
        match (&image.uri, image.buffer_view.and_then(|view| self.bytes_of(view))) {
            (Some(uri), _) => read_uri(&self.location, uri).map(Arc::unwrap_or_clone),
            (_, bytes) => {
                bytes.map(Vec::from).ok_or_else(|| format!("image {index} does not fit its buffer"))
            }
        }
    }

    /// The bytes of a buffer view, or `None` if it does not exist or overruns its buffer.
    fn bytes_of(&self, view: Index<buffer::View>) -> Option<&[u8]> {
        let view = self.root.buffer_views.get(view.value())?;
        let from_start = self
            .buffers
            .get(view.buffer.value())?
            .get(view.byte_offset.map_or(0, |offset| offset.0) as usize..)?;
        from_start.get(..view.byte_length.0 as usize)
    }

    /// Appends a primitive's triangles to `mesh`, transformed by `transform`. Points and lines are ignored.
    pub fn append_primitive(
        &self,
        primitive: &Primitive,
        transform: &Matrix4<f64>,
        mesh: &mut Mesh,
    ) -> Result<(), String> {
        let (Valid(mode @ (Mode::Triangles | Mode::TriangleStrip | Mode::TriangleFan)), Some(&positions)) =
            (primitive.mode, primitive.attributes.get(&Valid(Semantic::Positions)))
        else {
            return Ok(());
        };
        let (first, positions) = (mesh.vertices.len(), self.read_accessor(positions, Type::Vec3)?);
        let corners = match primitive.indices {
            Some(indices) => self.read_accessor(indices, Type::Scalar)?,
            None => (0..positions.len() / 3).map(|corner| corner as f64).collect(),
        };
        if let Some(bad_index) =
            corners.iter().find(|&&corner| !(0.0..(positions.len() / 3) as f64).contains(&corner))
        {
            return Err(format!("a primitive names vertex {bad_index}, but has {}", positions.len() / 3));
        }
        let count = if mode == Mode::Triangles { corners.len() / 3 } else { corners.len().saturating_sub(2) };
        if mesh.indices.len() + count > MAX_TRIANGLES || first + positions.len() / 3 > 3 * MAX_TRIANGLES {
            return Err(format!("the mesh has more than the limit of {MAX_TRIANGLES} triangles"));
        }
        mesh.vertices.extend(
            positions.as_chunks::<3>().0.iter().map(|&point| (transform * Vec3::from(point).push(1.0)).xyz()),
        );
        if !mesh.vertices[first..].iter().flatten().all(|coordinate| coordinate.abs() <= MAX_COORDINATE) {
            return Err(format!("x, y and z must be finite numbers within {MAX_COORDINATE:e}"));
        }
        let triangle_corners = |at: usize| match mode {
            Mode::Triangles => [3 * at, 3 * at + 1, 3 * at + 2],
            Mode::TriangleStrip => [at, at + 1 + at % 2, at + 2 - at % 2],
            _ => [0, at + 1, at + 2],
        };
        mesh.indices.extend(
            (0..count).map(|at| triangle_corners(at).map(|corner| first as u32 + corners[corner] as u32)),
        );
        Ok(())
    }

    /// Reads an accessor of the `wanted` type as a flat list of components, with its sparse substitutions and
    /// its normalisation applied.
    pub fn read_accessor(&self, index: Index<Accessor>, wanted: Type) -> Result<Vec<f64>, String> {
        let (accessor, width) = (lookup(&self.root.accessors, index, "accessor")?, wanted.multiplicity());
        let (kind, count) = (
            match accessor.component_type {
                Valid(kind) => Some(kind.0),
                _ => None,
            },
            accessor.count.0,
        );
        if accessor.type_ != Valid(wanted) || count > 3 * MAX_TRIANGLES as u64 {
            return Err(format!(
                "accessor {index} is of the wrong type, or beyond the limit of {MAX_TRIANGLES} triangles"
            ));
        }
        let read = |view, offset: u64, kind, count, width| {
            self.read(view, offset, kind, count, width)
                .ok_or_else(|| format!("accessor {index} does not fit its buffer"))
        };
        let mut numbers = match (accessor.buffer_view, &accessor.sparse) {
            (Some(view), _) => {
                read(view, accessor.byte_offset.map_or(0, |offset| offset.0), kind, count, width)?
            }
            (None, Some(_)) if count < 1 << 20 => vec![0.0; count as usize * width],
            _ => return Err(format!("accessor {index} has no data")),
        };
        if let Some(sparse) = &accessor.sparse {
            let sparse_indices = read(
                sparse.indices.buffer_view,
                sparse.indices.byte_offset.0,
                match sparse.indices.component_type {
                    Valid(kind) => Some(kind.0),
                    _ => None,
                },
                sparse.count.0,
                1,
            )?;
            for (element, values) in sparse_indices.iter().zip(
                read(sparse.values.buffer_view, sparse.values.byte_offset.0, kind, sparse.count.0, width)?
                    .chunks(width),
            ) {
                numbers
                    .chunks_mut(width)
                    .nth(*element as usize)
                    .ok_or_else(|| format!("accessor {index} has a sparse index that is out of range"))?
                    .copy_from_slice(values);
            }
        }
        if let (true, Some(kind)) = (accessor.normalized, kind) {
            let is_signed = matches!(kind, ComponentType::I8 | ComponentType::I16);
            let max_value = ((1_u64 << (8 * kind.size() - usize::from(is_signed))) - 1) as f64;
            numbers.iter_mut().for_each(|number| *number = (*number / max_value).max(-1.0));
        }
        Ok(numbers)
    }

    /// Reads `count` elements of `width` components from a buffer view. Returns `None` if they overrun it, or
    /// if the component type is invalid.
    fn read(
        &self,
        view: Index<buffer::View>,
        offset: u64,
        kind: Option<ComponentType>,
        count: u64,
        width: usize,
    ) -> Option<Vec<f64>> {
        let (bytes, kind) = (self.bytes_of(view)?.get(offset as usize..)?, kind?);
        let (view, size) = (&self.root.buffer_views[view.value()], kind.size());
        let stride = view.byte_stride.map_or(0, |stride| stride.0).max(size * width);
        if stride.checked_mul(count.saturating_sub(1) as usize)?.checked_add(size * width)? > bytes.len() {
            return None;
        }
        let number = |at: &[u8]| match kind {
            ComponentType::I8 => f64::from(at[0] as i8),
            ComponentType::U8 => at[0].into(),
            ComponentType::I16 => i16::from_le_bytes([at[0], at[1]]).into(),
            ComponentType::U16 => u16::from_le_bytes([at[0], at[1]]).into(),
            ComponentType::U32 => u32::from_le_bytes([at[0], at[1], at[2], at[3]]).into(),
            ComponentType::F32 => f32::from_le_bytes([at[0], at[1], at[2], at[3]]).into(),
        };
        Some(
            bytes
                .chunks(stride)
                .take(count as usize)
                .flat_map(|element| element.chunks(size).take(width).map(number))
                .collect(),
        )
    }
}
