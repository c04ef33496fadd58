//! The glTF 2.0 reader: the triangles of the default scene, each where its node puts it.
//!
//! The `gltf` crate parses the JSON. Accessors are read here, since its own readers panic on a bad offset.

use std::sync::Arc;

use base64::Engine;
use gltf::json::accessor::{ComponentType, Type};
use gltf::json::mesh::{Mode, Primitive, Semantic};
use gltf::json::validation::Checked::Valid;
use gltf::json::{self, Accessor, Image, Index, Material, Node, Texture, buffer};
use nalgebra::{Matrix4, Quaternion};

use super::polygon::{FARTHEST, MAX_TRIANGLES, NO_FACES, SIZE_LIMIT_MIB};
use crate::files::{InputError, Location};
use crate::math::{Quat, Vec3};
use crate::physics::geometry::Mesh;

/// The parts of a glTF document that are read. The crate's own root also parses animations, cameras and
/// skins, and refuses valid files for what is in those.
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

pub struct File {
    pub root: Root,
    location: Location,
    buffers: Vec<Arc<Vec<u8>>>,
}

pub(super) fn load(location: &Location) -> Result<Mesh, InputError> {
    let (file, mut mesh) = (File::open(location)?, Mesh::default());
    let read = file.walk(|_| true, |primitive, place| file.add(primitive, place, &mut mesh));
    read.and_then(|()| if mesh.indices.is_empty() { Err(NO_FACES.into()) } else { Ok(mesh) })
        .map_err(|cause| InputError::at(cause, location.to_string()))
}

fn open(location: &Location, bytes: &[u8]) -> Result<File, InputError> {
    let refusal = |cause: String| InputError::at(cause, location.to_string());
    let (text, embedded) =
        if bytes.starts_with(b"glTF") { chunks(bytes).map_err(refusal)? } else { (bytes, None) };
    let source = location.decode(text)?;
    let root: Root = serde_json::from_str(&source.text)
        .map_err(|error| source.error_on_line(error.line(), format!("this is no glTF 2.0 file: {error}")))?;
    if root.asset.is_none() {
        return Err(refusal("this is no glTF 2.0 file: it has no `asset`".into()));
    }
    if let Some(name) = root
        .extensions_required
        .iter()
        .find(|name| name.contains("compression") || name.contains("instancing"))
    {
        return Err(refusal(format!("it needs the extension {name:.60}; export it without that")));
    }
    let contents = |buffer: &buffer::Buffer| match buffer.uri.as_deref() {
        None => embedded
            .map(|bytes| Arc::new(bytes.to_vec()))
            .ok_or_else(|| "a buffer has no `uri`, and the file no binary chunk".into()),
        Some(uri) => follow(location, uri),
    };
    let buffers = root.buffers.iter().map(contents).collect::<Result<_, String>>().map_err(refusal)?;
    Ok(File { root, location: location.clone(), buffers })
}

fn follow(location: &Location, uri: &str) -> Result<Arc<Vec<u8>>, String> {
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

/// The JSON and the binary chunk of a `.glb` file.
fn chunks(bytes: &[u8]) -> Result<(&[u8], Option<&[u8]>), String> {
    let word = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let chunk = |at: usize, kind: &[u8]| {
        bytes.get(at + 8..)?.get(..word(at)?).filter(|_| &bytes[at + 4..at + 8] == kind)
    };
    if word(4) != Some(2) || word(8).is_none_or(|length| length > bytes.len()) {
        return Err("it is cut short, or not of glTF 2.0".into());
    }
    let json = chunk(12, b"JSON").ok_or("its first chunk is not whole JSON")?;
    Ok((json, chunk(20 + json.len(), b"BIN\0")))
}

pub fn item<'a, T>(items: &'a [T], index: Index<T>, what: &str) -> Result<&'a T, String> {
    items.get(index.value()).ok_or_else(|| format!("it names {what} {index}, but has {}", items.len()))
}

fn transform(node: &Node) -> Matrix4<f64> {
    let [x, y, z, w] = node.rotation.map_or([0.0, 0.0, 0.0, 1.0], |rotation| rotation.0).map(f64::from);
    let [shift, scale] = [node.translation.unwrap_or([0.0; 3]), node.scale.unwrap_or([1.0; 3])]
        .map(|values| Vec3::from(values.map(f64::from)));
    let parts = Matrix4::new_translation(&shift)
        * Quat::new_normalize(Quaternion::new(w, x, y, z)).to_homogeneous()
        * Matrix4::new_nonuniform_scaling(&scale);
    node.matrix.map_or(parts, |matrix| Matrix4::from_iterator(matrix.map(f64::from)))
}

impl File {
    pub fn open(location: &Location) -> Result<Self, InputError> {
        open(location, &location.read_bytes(SIZE_LIMIT_MIB)?)
    }

    /// Gives each primitive with its place, but for those of a mesh, or at or below a node, whose name is not wanted.
    /// A file with no scene gives each of its meshes once.
    pub fn walk(
        &self,
        is_wanted: impl Fn(&Option<String>) -> bool,
        mut visit: impl FnMut(&Primitive, &Matrix4<f64>) -> Result<(), String>,
    ) -> Result<(), String> {
        let root = &self.root;
        if root.scenes.is_empty() {
            return root
                .meshes
                .iter()
                .filter(|mesh| is_wanted(&mesh.name))
                .flat_map(|mesh| &mesh.primitives)
                .try_for_each(|primitive| visit(primitive, &Matrix4::identity()));
        }
        let scene = item(&root.scenes, root.scene.unwrap_or(Index::new(0)), "scene")?;
        let (mut pending, mut is_seen): (Vec<_>, _) = (
            scene.nodes.iter().map(|&node| (node, Matrix4::identity())).collect(),
            vec![false; root.nodes.len()],
        );
        while let Some((index, parent)) = pending.pop() {
            let node = item(&root.nodes, index, "node")?;
            if std::mem::replace(&mut is_seen[index.value()], true) {
                return Err(format!("node {index} has two parents, or is its own ancestor"));
            }
            if is_wanted(&node.name) {
                let (place, mesh) = (
                    parent * transform(node),
                    node.mesh.map(|mesh| item(&root.meshes, mesh, "mesh")).transpose()?,
                );
                mesh.iter()
                    .filter(|mesh| is_wanted(&mesh.name))
                    .flat_map(|mesh| &mesh.primitives)
                    .try_for_each(|primitive| visit(primitive, &place))?;
                pending.extend(node.children.iter().flatten().map(|&child| (child, place)));
            }
        }
        Ok(())
    }

    /// As the file holds it: a PNG or a JPEG.
    pub fn image(&self, index: Index<Image>) -> Result<Vec<u8>, String> {
        let image = item(&self.root.images, index, "image")?;
        match (&image.uri, image.buffer_view.and_then(|view| self.bytes_of(view))) {
            (Some(uri), _) => follow(&self.location, uri).map(Arc::unwrap_or_clone),
            (_, bytes) => {
                bytes.map(Vec::from).ok_or_else(|| format!("image {index} does not fit its buffer"))
            }
        }
    }

    fn bytes_of(&self, view: Index<buffer::View>) -> Option<&[u8]> {
        let view = self.root.buffer_views.get(view.value())?;
        let from_start = self
            .buffers
            .get(view.buffer.value())?
            .get(view.byte_offset.map_or(0, |offset| offset.0) as usize..)?;
        from_start.get(..view.byte_length.0 as usize)
    }

    /// Points and lines add nothing.
    pub fn add(&self, primitive: &Primitive, place: &Matrix4<f64>, mesh: &mut Mesh) -> Result<(), String> {
        let (Valid(mode @ (Mode::Triangles | Mode::TriangleStrip | Mode::TriangleFan)), Some(&positions)) =
            (primitive.mode, primitive.attributes.get(&Valid(Semantic::Positions)))
        else {
            return Ok(());
        };
        let (first, positions) = (mesh.vertices.len(), self.numbers(positions, Type::Vec3)?);
        let corners = match primitive.indices {
            Some(indices) => self.numbers(indices, Type::Scalar)?,
            None => (0..positions.len() / 3).map(|corner| corner as f64).collect(),
        };
        if let Some(beyond) =
            corners.iter().find(|&&corner| !(0.0..(positions.len() / 3) as f64).contains(&corner))
        {
            return Err(format!("a primitive names vertex {beyond}, but has {}", positions.len() / 3));
        }
        let count = if mode == Mode::Triangles { corners.len() / 3 } else { corners.len().saturating_sub(2) };
        if mesh.indices.len() + count > MAX_TRIANGLES || first + positions.len() / 3 > 3 * MAX_TRIANGLES {
            return Err(format!("the mesh has more than the limit of {MAX_TRIANGLES} triangles"));
        }
        mesh.vertices.extend(
            positions.as_chunks::<3>().0.iter().map(|&point| (place * Vec3::from(point).push(1.0)).xyz()),
        );
        if !mesh.vertices[first..].iter().flatten().all(|along| along.abs() <= FARTHEST) {
            return Err(format!("x, y and z must be finite numbers within {FARTHEST:e}"));
        }
        let places = |at: usize| match mode {
            Mode::Triangles => [3 * at, 3 * at + 1, 3 * at + 2],
            Mode::TriangleStrip => [at, at + 1 + at % 2, at + 2 - at % 2],
            _ => [0, at + 1, at + 2],
        };
        mesh.indices
            .extend((0..count).map(|at| places(at).map(|place| first as u32 + corners[place] as u32)));
        Ok(())
    }

    /// One component after another.
    pub fn numbers(&self, index: Index<Accessor>, wanted: Type) -> Result<Vec<f64>, String> {
        let (accessor, width) = (item(&self.root.accessors, index, "accessor")?, wanted.multiplicity());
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
            let places = read(
                sparse.indices.buffer_view,
                sparse.indices.byte_offset.0,
                match sparse.indices.component_type {
                    Valid(kind) => Some(kind.0),
                    _ => None,
                },
                sparse.count.0,
                1,
            )?;
            for (place, values) in places.iter().zip(
                read(sparse.values.buffer_view, sparse.values.byte_offset.0, kind, sparse.count.0, width)?
                    .chunks(width),
            ) {
                numbers
                    .chunks_mut(width)
                    .nth(*place as usize)
                    .ok_or_else(|| format!("accessor {index} changes a value that it lacks"))?
                    .copy_from_slice(values);
            }
        }
        if let (true, Some(kind)) = (accessor.normalized, kind) {
            let is_signed = matches!(kind, ComponentType::I8 | ComponentType::I16);
            let most = ((1_u64 << (8 * kind.size() - usize::from(is_signed))) - 1) as f64;
            numbers.iter_mut().for_each(|number| *number = (*number / most).max(-1.0));
        }
        Ok(numbers)
    }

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
