//! Loads a glTF model for drawing, with its normals, colours and textures. glTF has y up and z forward; the
//! result has z up and x forward.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::sync::Arc;

use gltf::json::accessor::Type;
use gltf::json::material::AlphaMode;
use gltf::json::mesh::{Primitive, Semantic};
use gltf::json::validation::Checked::Valid;
use gltf::json::{Index, Texture};
use image::RgbaImage;
use nalgebra::Matrix4;

use super::Colour;
use crate::files::{InputError, Location};
use crate::math::Vec3;
use crate::physics::geometry::Mesh;
use crate::shapes::gltf::{File, lookup};

const MAX_TRIANGLES: usize = 2_000_000;
const MAX_IMAGES: usize = 64;
/// The maximum width and height of a texture in the file, in pixels.
const MAX_TEXTURE_SIZE: u32 = 8192;
/// A texture is downscaled to at most this width and height, in pixels.
const DOWNSCALED_TEXTURE_SIZE: u32 = 2048;

/// What a part of a model moves with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ModelGroup {
    #[default]
    Body,
    Wheels,
    Turret,
    Gun,
}

/// All the triangles of a model that share one group and one material.
#[derive(Clone, Debug)]
pub struct ModelPiece {
    pub group: ModelGroup,
    /// Each vertex's position, unit normal and texture coordinates.
    pub vertices: Vec<(Vec3, Vec3, [f64; 2])>,
    pub triangles: Vec<[u32; 3]>,
    pub colour: Colour,
    /// 1 for an opaque material, and less than 1 for one that is alpha-blended.
    pub opacity: f64,
    /// One minus the material's roughness, from 0 to 1.
    pub gloss: f64,
    pub is_two_sided: bool,
    /// Whether the file gives it a material, rather than leaving it glTF's default.
    pub has_material: bool,
    /// The base colour texture.
    pub texture: Option<Arc<RgbaImage>>,
}

/// Gathers a file's primitives into one `ModelPiece` per material.
struct Reader<'a> {
    file: &'a File,
    /// The decoded textures, by image index.
    textures: BTreeMap<usize, Arc<RgbaImage>>,
    /// The pieces by group and material index. `None` is glTF's default material.
    pieces: BTreeMap<(ModelGroup, Option<usize>), ModelPiece>,
    /// The count so far, for checking against `MAX_TRIANGLES`.
    triangles: usize,
}

/// Loads a model. A node or mesh whose name contains one of the `words`, ignoring case, goes with its descendants to that
/// word's group, or is omitted if that is `None`. The first word that matches counts, and one that never does is an error.
pub fn load_model(
    location: &Location,
    words: &[(&str, Option<ModelGroup>)],
) -> Result<Vec<ModelPiece>, InputError> {
    let file = File::open(location)?;
    let name_contains = |name: &Option<String>, word: &str| {
        name.as_ref().is_some_and(|name| name.to_lowercase().contains(&word.to_lowercase()))
    };
    let names = || {
        file.root.nodes.iter().map(|node| &node.name).chain(file.root.meshes.iter().map(|mesh| &mesh.name))
    };
    if let Some((word, _)) = words.iter().find(|(word, _)| !names().any(|name| name_contains(name, word))) {
        return Err(InputError::new(format!("no node or mesh of {location} has `{word}` in its name")));
    }
    let mut reader = Reader { file: &file, textures: BTreeMap::new(), pieces: BTreeMap::new(), triangles: 0 };
    let read = file.for_each_primitive(
        |name, parent| {
            words.iter().find(|(word, _)| name_contains(name, word)).map_or(Some(parent), |it| it.1)
        },
        |primitive, transform, group| reader.add(primitive, transform, group),
    );
    read.map_err(|cause| InputError::at(cause, location.to_string()))?;
    if reader.pieces.is_empty() {
        return Err(InputError::new(format!("{location} has no triangles to show")));
    }
    Ok(reader.pieces.into_values().collect())
}

impl ModelPiece {
    /// The triangles whose centres pass `is_wanted`, with only the vertices that they use.
    pub fn filtered(&self, is_wanted: impl Fn(&Vec3) -> bool) -> Self {
        let (mut vertices, mut new_indices) = (Vec::new(), vec![None; self.vertices.len()]);
        let centre = |corners: &[u32; 3]| {
            corners.iter().map(|&corner| self.vertices[corner as usize].0).sum::<Vec3>() / 3.0
        };
        let mut keep = |corner: u32| {
            *new_indices[corner as usize].get_or_insert_with(|| {
                vertices.push(self.vertices[corner as usize]);
                vertices.len() as u32 - 1
            })
        };
        let triangles = self
            .triangles
            .iter()
            .filter(|corners| is_wanted(&centre(corners)))
            .map(|corners| corners.map(&mut keep))
            .collect();
        Self { vertices, triangles, texture: self.texture.clone(), ..*self }
    }
}

impl Reader<'_> {
    fn add(
        &mut self,
        primitive: &Primitive,
        transform: &Matrix4<f64>,
        group: ModelGroup,
    ) -> Result<(), String> {
        let (mut mesh, linear) = (Mesh::default(), transform.fixed_view::<3, 3>(0, 0).into_owned());
        self.file.append_primitive(primitive, transform, &mut mesh)?;
        self.triangles += mesh.indices.len().max(mesh.vertices.len() / 3);
        if self.triangles > MAX_TRIANGLES {
            return Err(format!("a model has at most {MAX_TRIANGLES} triangles"));
        } else if mesh.indices.is_empty() {
            return Ok(());
        } else if linear.determinant() < 0.0 {
            // A mirroring transform reverses the winding, so restore it.
            mesh.indices.iter_mut().for_each(|corners| corners.reverse());
        }
        let material = primitive
            .material
            .map(|index| lookup(&self.file.root.materials, index, "material"))
            .transpose()?
            .cloned()
            .unwrap_or_default();
        let (surface, texture) =
            (&material.pbr_metallic_roughness, material.pbr_metallic_roughness.base_color_texture.as_ref());
        let attribute = |name: Semantic, kind: Type| {
            let numbers = primitive
                .attributes
                .get(&Valid(name))
                .map(|&index| self.file.read_accessor(index, kind))
                .transpose()?;
            let lengths_match = numbers
                .as_ref()
                .is_none_or(|numbers| numbers.len() == kind.multiplicity() * mesh.vertices.len());
            if lengths_match {
                Ok(numbers)
            } else {
                Err("a primitive's attributes differ in length".to_owned())
            }
        };
        let normals = attribute(Semantic::Normals, Type::Vec3)?;
        let uvs = attribute(Semantic::TexCoords(texture.map_or(0, |texture| texture.tex_coord)), Type::Vec2)?;
        let normal_matrix = linear.try_inverse().unwrap_or(linear).transpose();
        let vertex = |index: u32, normal: Vec3| {
            let uv = uvs.as_ref().map_or([0.0; 2], |uvs| uvs.as_chunks().0[index as usize]);
            (mesh.vertices[index as usize].zxy(), normal.try_normalize(0.0).unwrap_or(Vec3::y()).zxy(), uv)
        };

        let base_texture = texture.map(|texture| self.load_texture(texture.index)).transpose()?;
        let [red, green, blue, alpha] =
            surface.base_color_factor.0.map(|factor| f64::from(factor).clamp(0.0, 1.0));
        let piece =
            self.pieces.entry((group, primitive.material.map(|index| index.value()))).or_insert(ModelPiece {
                group,
                vertices: Vec::new(),
                triangles: Vec::new(),
                colour: [red, green, blue].map(|linear| libm::pow(linear, 1.0 / 2.2)),
                // The renderer uses a texture's alpha only if the opacity is below 1, hence the 0.999.
                opacity: if material.alpha_mode == Valid(AlphaMode::Opaque) { 1.0 } else { alpha.min(0.999) },
                gloss: (1.0 - f64::from(surface.roughness_factor.0)).clamp(0.0, 1.0),
                is_two_sided: material.double_sided,
                has_material: primitive.material.is_some(),
                texture: base_texture,
            });
        let first = piece.vertices.len() as u32;
        if let Some(normals) = normals {
            piece.vertices.extend(
                (0..)
                    .zip(normals.as_chunks::<3>().0)
                    .map(|(index, &normal)| vertex(index, normal_matrix * Vec3::from(normal))),
            );
            piece.triangles.extend(mesh.indices.iter().map(|corners| corners.map(|corner| first + corner)));
        } else {
            // With no normals in the file, shade flat: each triangle gets its own three vertices.
            for (face, (corners, triangle)) in (0..).zip(mesh.indices.iter().zip(mesh.triangles())) {
                piece.vertices.extend(corners.map(|corner| vertex(corner, triangle.area_vector())));
                piece.triangles.push([0, 1, 2].map(|corner| first + 3 * face + corner));
            }
        }
        Ok(())
    }

    /// Decodes a texture's image, or returns it from the cache.
    fn load_texture(&mut self, texture: Index<Texture>) -> Result<Arc<RgbaImage>, String> {
        let index = lookup(&self.file.root.textures, texture, "texture")?.source;
        if let Some(decoded) = self.textures.get(&index.value()) {
            return Ok(decoded.clone());
        } else if self.textures.len() == MAX_IMAGES {
            return Err(format!("a model has at most {MAX_IMAGES} images"));
        }
        let mut limits = image::Limits::default();
        (limits.max_image_width, limits.max_image_height) = (Some(MAX_TEXTURE_SIZE), Some(MAX_TEXTURE_SIZE));
        let mut reader = image::ImageReader::new(Cursor::new(self.file.image_bytes(index)?))
            .with_guessed_format()
            .map_err(|error| error.to_string())?;
        reader.limits(limits);
        let mut decoded = reader
            .decode()
            .map_err(|error| {
                format!("image {index} is not a valid PNG or JPEG of up to {MAX_TEXTURE_SIZE} pixels a side: {error}")
            })?
            .into_rgba8();
        if decoded.width().max(decoded.height()) > DOWNSCALED_TEXTURE_SIZE {
            decoded = image::imageops::thumbnail(
                &decoded,
                decoded.width().min(DOWNSCALED_TEXTURE_SIZE),
                decoded.height().min(DOWNSCALED_TEXTURE_SIZE),
            );
        }
        Ok(self.textures.entry(index.value()).or_insert(decoded.into()).clone())
    }
}
