//! The faces of signs: a user's words, set in the interface's font, as a texture.

use fnv::FnvHashMap;
use kiss3d::egui::{Color32, Context, FontId};

use super::meshes;
use super::render::{Drawable, Texture};
use crate::math::lerp;
use crate::visual::Colour;

/// The height of a face and of its letters, and the width of its border, in texels.
const HEIGHT: usize = 96;
const FONT_SIZE: f32 = 58.0;
const BORDER: usize = 4;
/// Each letter is spread by this many texels, since the font is light and a sign's is bold.
const WEIGHT: usize = 4;

/// The faces made so far, by their words and their colour.
#[derive(Default)]
pub struct Lettering {
    context: Option<Context>,
    faces: FnvHashMap<(String, [u64; 3]), Drawable>,
}

/// How much ink each texel has, from 0 to 255, with `text` in the middle of a face that is `width` wide.
fn ink(context: &Context, text: &str, width: usize) -> Vec<u8> {
    let mut ink = vec![0; width * HEIGHT];
    context
        .run_ui(Default::default(), |ui| {
            let layout = |size: f32| {
                ui.painter().layout_no_wrap(
                    text.replace('\n', " "),
                    FontId::proportional(size),
                    Color32::WHITE,
                )
            };
            let galley =
                layout(FONT_SIZE * ((width - 6 * BORDER) as f32 / layout(FONT_SIZE).size().x).min(1.0));
            let (atlas, corner) = (
                ui.ctx().fonts_mut(|fonts| fonts.image()),
                ([width, HEIGHT].map(|side| (side - WEIGHT) as f32), galley.size()),
            );
            for glyph in galley.rows.iter().flat_map(|row| &row.glyphs) {
                let [left, top] = [0, 1].map(|axis| {
                    ((corner.0[axis] - corner.1[axis]) / 2.0 + glyph.pos[axis] + glyph.uv_rect.offset[axis])
                        as usize
                });
                let [min, max] = [glyph.uv_rect.min, glyph.uv_rect.max].map(|at| at.map(usize::from));
                for (x, y) in (min[0]..max[0]).flat_map(|x| (min[1]..max[1]).map(move |y| (x, y))) {
                    for spread in 0..WEIGHT * WEIGHT {
                        let (column, row) =
                            (left + x - min[0] + spread % WEIGHT, top + y - min[1] + spread / WEIGHT);
                        let texel = ink.get_mut(row * width + column).filter(|_| column < width);
                        texel.into_iter().for_each(|texel| *texel = atlas[(x, y)].a().max(*texel));
                    }
                }
            }
        })
        .textures_delta
        .clear();
    ink
}

impl Lettering {
    /// A unit square that shows `text` on a ground of `colour`. It will be drawn `aspect` times as wide as high.
    pub fn face(&mut self, text: &str, colour: Colour, aspect: f64) -> Drawable {
        let face = self.faces.entry((text.into(), colour.map(f64::to_bits))).or_insert_with(|| {
            let width = ((aspect * HEIGHT as f64) as usize).clamp(HEIGHT, 2048);
            let letters = if colour.iter().sum::<f64>() > 1.5 { 0.06 } else { 0.97 };
            let pixel = |(index, ink): (usize, u8)| {
                let inset =
                    [index % width, width - 1 - index % width, index / width, HEIGHT - 1 - index / width]
                        .into_iter()
                        .min();
                let cover = if inset < Some(BORDER) { 1.0 } else { f64::from(ink) / 255.0 };
                let [red, green, blue] = colour.map(|channel| (255.0 * lerp(channel, letters, cover)) as u8);
                [red, green, blue, 255]
            };
            let pixels: Vec<u8> = ink(self.context.get_or_insert_default(), text, width)
                .into_iter()
                .enumerate()
                .flat_map(pixel)
                .collect();
            let texture =
                Texture::new(&pixels, [width as u32, HEIGHT as u32], wgpu::AddressMode::ClampToEdge);
            // A sign reflects light back, so it stays legible on its shaded side.
            Drawable {
                texture: Some(texture),
                casts_shadow: false,
                ..Drawable::new(meshes::picture(), [1.0; 3], -0.3)
            }
        });
        face.clone()
    }
}
