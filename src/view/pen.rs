//! Lines, panels and text on top of the picture. Its units are the pixels of a window 720 high.

use kiss3d::resource::RenderContext2dEncoder;
use kiss3d::text::{Font, TextRenderer};

use super::gfx::{Color, Vec2};
use super::render::Tinted;
use crate::visual::Colour;

const DESIGN_HEIGHT: f32 = 720.0;
const SMALLEST_SCALE: f32 = 0.75;
pub const MARGIN: f32 = 20.0;
pub const SMALL: f32 = 20.0;
pub const INK: Color = Color::new(1.0, 1.0, 1.0, 1.0);
pub const FAINT: Color = Color::new(0.55, 0.6, 0.65, 1.0);
pub const ALERT: Color = Color::new(1.0, 0.8, 0.2, 1.0);
pub const OUTLINE: Color = Color::new(0.05, 0.07, 0.1, 1.0);
pub const SHADE: Color = Color { a: 0.72, ..OUTLINE };

pub fn ink([red, green, blue]: Colour) -> Color {
    Color::new(red as f32, green as f32, blue as f32, 1.0)
}

pub struct Pen {
    pub corners: Vec<Tinted>,
    /// Each with its place and size in pixels.
    words: Vec<(String, Vec2, f32, Color)>,
    text: TextRenderer,
    pixels: Vec2,
}

impl Pen {
    pub fn new(pixels: (u32, u32)) -> Self {
        let mut pen =
            Self { corners: Vec::new(), words: Vec::new(), text: TextRenderer::new(), pixels: Vec2::ONE };
        pen.resize(pixels);
        pen
    }

    pub fn resize(&mut self, (width, height): (u32, u32)) {
        self.pixels = Vec2::new(width as f32, height as f32);
    }

    /// Pixels in one unit.
    pub fn scale(&self) -> f32 {
        (self.pixels.y / DESIGN_HEIGHT).max(SMALLEST_SCALE)
    }

    pub fn size(&self) -> Vec2 {
        self.pixels / self.scale()
    }

    fn quad(&mut self, corners: [(Vec2, Color); 4]) {
        let size = self.size();
        self.corners.extend([0, 1, 2, 0, 2, 3].map(|index| {
            let (at, Color { r, g, b, a }) = corners[index];
            [2.0 * at.x / size.x - 1.0, 1.0 - 2.0 * at.y / size.y, r, g, b, a]
        }));
    }

    pub fn fill(&mut self, from: Vec2, to: Vec2, colour: Color) {
        self.quad([from, from.with_x(to.x), to, to.with_x(from.x)].map(|at| (at, colour)));
    }

    /// Between two edges, which fade out over a pixel. Each of `ribs` is a point and the way across it.
    fn ribbon(&mut self, ribs: [(Vec2, Vec2); 2], width: f32, colour: Color) {
        let (clear, blur) = (Color { a: 0.0, ..colour }, 0.5 / self.scale());
        let (inner, outer) = ((width / 2.0 - blur).max(0.0), width / 2.0 + blur);
        for [one, next] in
            [(-outer, clear), (-inner, colour), (inner, colour), (outer, clear)].array_windows()
        {
            let corner =
                |rib: usize, &(offset, colour): &(f32, Color)| (ribs[rib].0 + ribs[rib].1 * offset, colour);
            self.quad([corner(0, one), corner(1, one), corner(1, next), corner(0, next)]);
        }
    }

    pub fn line(&mut self, points: &[Vec2], width: f32, colour: Color) {
        for &[from, to] in points.array_windows() {
            let across = (to - from).perp().normalize_or_zero();
            self.ribbon([(from, across), (to, across)], width, colour);
        }
    }

    /// Angles run clockwise from the right, rad.
    pub fn arc(&mut self, centre: Vec2, radius: f32, [from, to]: [f32; 2], width: f32, colour: Color) {
        let pieces = ((to - from).abs() * (radius + width).sqrt()).ceil();
        for piece in 0..pieces as u32 {
            let ways =
                [piece, piece + 1].map(|end| Vec2::from_angle(from + (to - from) * end as f32 / pieces));
            self.ribbon(ways.map(|way| (centre + way * radius, way)), width, colour);
        }
    }

    pub fn ring(&mut self, centre: Vec2, radius: f32, width: f32, colour: Color) {
        self.arc(centre, radius, [0.0, std::f32::consts::TAU], width, colour);
    }

    pub fn width_of(text: &str, size: f32) -> f32 {
        let font = Font::default();
        let glyphs = font.font().glyphs_for(text.chars());
        glyphs.map(|glyph| glyph.scaled(rusttype::Scale::uniform(size)).h_metrics().advance_width).sum()
    }

    /// From its top left corner, and with a shadow.
    pub fn write(&mut self, text: &str, [x, y]: [f32; 2], size: f32, colour: Color) {
        let (at, size) = ((Vec2::new(x, y) * self.scale()).round(), size * self.scale());
        self.words.extend([(text.into(), at + 1.0, size, OUTLINE), (text.into(), at, size, colour)]);
    }

    pub fn write_centred(&mut self, text: &str, at: Vec2, size: f32, colour: Color) {
        self.write(text, [at.x - Self::width_of(text, size) / 2.0, at.y - size / 2.0], size, colour);
    }

    /// On a dark strip, to be read against sky or snow.
    pub fn label(&mut self, text: &str, [x, y]: [f32; 2], size: f32, colour: Color) {
        self.fill(
            Vec2::new(x - 6.0, y),
            Vec2::new(x + Self::width_of(text, size) + 6.0, y + size),
            Color { a: 0.5, ..OUTLINE },
        );
        self.write(text, [x, y], size, colour);
    }

    pub fn draw_text(&mut self, encoder: &mut RenderContext2dEncoder) {
        for (text, at, size, colour) in &self.words {
            self.text.draw_text(text, *at, *size, &Font::default(), *colour);
        }
        self.text.render(self.pixels.x, self.pixels.y, encoder);
    }

    pub fn clear(&mut self) {
        self.corners.clear();
        self.words.clear();
    }
}
