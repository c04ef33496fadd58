//! A glTF model with its colours and textures. glTF has y up and z to the front; this has z up and x to the front.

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
use crate::shapes::gltf::{File, item};

const MAX_TRIANGLES: usize = 2_000_000;
const MAX_IMAGES: usize = 64;
/// Along a side: what a texture may have, and what it is brought down to.
const MAX_TEXELS: u32 = 8192;
const KEPT_TEXELS: u32 = 2048;

/// All of one material.
#[derive(Clone, Debug)]
pub struct ModelPiece {
    /// Each a position, a normal and a place in the picture.
    pub vertices: Vec<(Vec3, Vec3, [f64; 2])>,
    pub triangles: Vec<[u32; 3]>,
    pub colour: Colour,
    pub opacity: f64,
    pub gloss: f64,
    pub is_two_sided: bool,
    pub picture: Option<Arc<RgbaImage>>,
}

struct Reader<'a> {
    file: &'a File,
    pictures: BTreeMap<usize, Arc<RgbaImage>>,
    pieces: BTreeMap<Option<usize>, ModelPiece>,
    triangles: usize,
}

/// Leaves out each node and mesh whose name has one of `left_out` in it, in any case.
pub fn load_model(location: &Location, left_out: &[String]) -> Result<Vec<ModelPiece>, InputError> {
    let file = File::open(location)?;
    let has = |name: &Option<String>, word: &str| {
        name.as_ref().is_some_and(|name| name.to_lowercase().contains(&word.to_lowercase()))
    };
    let names = || {
        file.root.nodes.iter().map(|node| &node.name).chain(file.root.meshes.iter().map(|mesh| &mesh.name))
    };
    if let Some(word) = left_out.iter().find(|word| !names().any(|name| has(name, word))) {
        return Err(InputError::new(format!("no node or mesh of {location} has `{word}` in its name")));
    }
    let mut reader = Reader { file: &file, pictures: BTreeMap::new(), pieces: BTreeMap::new(), triangles: 0 };
    let read = file.walk(
        |name| !left_out.iter().any(|word| has(name, word)),
        |primitive, place| reader.add(primitive, place),
    );
    read.map_err(|cause| InputError::at(cause, location.to_string()))?;
    if reader.pieces.is_empty() {
        return Err(InputError::new(format!("{location} has no triangles to show")));
    }
    Ok(reader.pieces.into_values().collect())
}

impl Reader<'_> {
    fn add(&mut self, primitive: &Primitive, place: &Matrix4<f64>) -> Result<(), String> {
        let (mut mesh, linear) = (Mesh::default(), place.fixed_view::<3, 3>(0, 0).into_owned());
        self.file.add(primitive, place, &mut mesh)?;
        self.triangles += mesh.indices.len().max(mesh.vertices.len() / 3);
        if self.triangles > MAX_TRIANGLES {
            return Err(format!("a model has at most {MAX_TRIANGLES} triangles"));
        } else if mesh.indices.is_empty() {
            return Ok(());
        } else if linear.determinant() < 0.0 {
            mesh.indices.iter_mut().for_each(|corners| corners.reverse());
        }
        let material = primitive
            .material
            .map(|index| item(&self.file.root.materials, index, "material"))
            .transpose()?
            .cloned()
            .unwrap_or_default();
        let (surface, texture) =
            (&material.pbr_metallic_roughness, material.pbr_metallic_roughness.base_color_texture.as_ref());
        let attribute = |name: Semantic, kind: Type| {
            let numbers = primitive
                .attributes
                .get(&Valid(name))
                .map(|&index| self.file.numbers(index, kind))
                .transpose()?;
            let is_whole = numbers
                .as_ref()
                .is_none_or(|numbers| numbers.len() == kind.multiplicity() * mesh.vertices.len());
            if is_whole { Ok(numbers) } else { Err("a primitive's attributes differ in length".to_owned()) }
        };
        let normals = attribute(Semantic::Normals, Type::Vec3)?;
        let uvs = attribute(Semantic::TexCoords(texture.map_or(0, |texture| texture.tex_coord)), Type::Vec2)?;
        let turn = linear.try_inverse().unwrap_or(linear).transpose();
        let vertex = |index: u32, normal: Vec3| {
            let uv = uvs.as_ref().map_or([0.0; 2], |uvs| uvs.as_chunks().0[index as usize]);
            (mesh.vertices[index as usize].zxy(), normal.try_normalize(0.0).unwrap_or(Vec3::y()).zxy(), uv)
        };

        let picture = texture.map(|texture| self.picture(texture.index)).transpose()?;
        let [red, green, blue, alpha] =
            surface.base_color_factor.0.map(|factor| f64::from(factor).clamp(0.0, 1.0));
        let piece = self.pieces.entry(primitive.material.map(|index| index.value())).or_insert(ModelPiece {
            vertices: Vec::new(),
            triangles: Vec::new(),
            colour: [red, green, blue].map(|linear| libm::pow(linear, 1.0 / 2.2)),
            // Only a blended surface heeds its texture's alpha.
            opacity: if material.alpha_mode == Valid(AlphaMode::Opaque) { 1.0 } else { alpha.min(0.999) },
            gloss: (1.0 - f64::from(surface.roughness_factor.0)).clamp(0.0, 1.0),
            is_two_sided: material.double_sided,
            picture,
        });
        let first = piece.vertices.len() as u32;
        if let Some(normals) = normals {
            piece.vertices.extend(
                (0..)
                    .zip(normals.as_chunks::<3>().0)
                    .map(|(index, &normal)| vertex(index, turn * Vec3::from(normal))),
            );
            piece.triangles.extend(mesh.indices.iter().map(|corners| corners.map(|corner| first + corner)));
        } else {
            for (face, (corners, triangle)) in (0..).zip(mesh.indices.iter().zip(mesh.triangles())) {
                piece.vertices.extend(corners.map(|corner| vertex(corner, triangle.area_vector())));
                piece.triangles.push([0, 1, 2].map(|corner| first + 3 * face + corner));
            }
        }
        Ok(())
    }

    fn picture(&mut self, texture: Index<Texture>) -> Result<Arc<RgbaImage>, String> {
        let index = item(&self.file.root.textures, texture, "texture")?.source;
        if let Some(picture) = self.pictures.get(&index.value()) {
            return Ok(picture.clone());
        } else if self.pictures.len() == MAX_IMAGES {
            return Err(format!("a model has at most {MAX_IMAGES} images"));
        }
        let mut limits = image::Limits::default();
        (limits.max_image_width, limits.max_image_height) = (Some(MAX_TEXELS), Some(MAX_TEXELS));
        let mut reader = image::ImageReader::new(Cursor::new(self.file.image(index)?))
            .with_guessed_format()
            .map_err(|error| error.to_string())?;
        reader.limits(limits);
        let mut picture = reader
            .decode()
            .map_err(|error| {
                format!("image {index} is no sound PNG or JPEG of up to {MAX_TEXELS} pixels a side: {error}")
            })?
            .into_rgba8();
        if picture.width().max(picture.height()) > KEPT_TEXELS {
            picture = image::imageops::thumbnail(
                &picture,
                picture.width().min(KEPT_TEXELS),
                picture.height().min(KEPT_TEXELS),
            );
        }
        Ok(self.pictures.entry(index.value()).or_insert(picture.into()).clone())
    }
}
