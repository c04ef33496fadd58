//! Immediate-mode 2D drawing for the overlay: lines, rectangles and text.
//!
//! Coordinates are in overlay units, with the origin at the top left and y down. One unit is a pixel of a
//! window 720 pixels high.

use kiss3d::resource::RenderContext2dEncoder;
use kiss3d::text::{Font, TextRenderer};

use super::gfx::{Color, Vec2};
use super::render::OverlayVertex;
use crate::visual::Colour;

/// The window height at which one overlay unit is one pixel.
const DESIGN_HEIGHT: f32 = 720.0;
/// The minimum number of pixels in a unit, which keeps text legible in a small window.
const MIN_SCALE: f32 = 0.75;
/// The gap between the overlay and the window's edge, in overlay units.
pub const MARGIN: f32 = 20.0;
/// The font size of notices and labels, in overlay units.
pub const LABEL_FONT_SIZE: f32 = 20.0;
pub const TEXT_COLOUR: Color = Color::new(1.0, 1.0, 1.0, 1.0);
pub const DIM_COLOUR: Color = Color::new(0.55, 0.6, 0.65, 1.0);
pub const ACCENT_COLOUR: Color = Color::new(1.0, 0.8, 0.2, 1.0);
pub const OUTLINE_COLOUR: Color = Color::new(0.05, 0.07, 0.1, 1.0);
pub const PANEL_COLOUR: Color = Color { a: 0.72, ..OUTLINE_COLOUR };

/// Converts a scene colour to an opaque overlay colour.
pub fn overlay_colour([red, green, blue]: Colour) -> Color {
    Color::new(red as f32, green as f32, blue as f32, 1.0)
}

/// Collects the overlay's triangles and text for one rendered frame.
pub struct Painter {
    /// The triangle list, three vertices for each triangle.
    pub vertices: Vec<OverlayVertex>,
    /// The queued text: each string with its position and font size in pixels, and its colour.
    texts: Vec<(String, Vec2, f32, Color)>,
    text: TextRenderer,
    /// The window's size in pixels.
    pixels: Vec2,
}

impl Painter {
    pub fn new(pixels: (u32, u32)) -> Self {
        let mut painter =
            Self { vertices: Vec::new(), texts: Vec::new(), text: TextRenderer::new(), pixels: Vec2::ONE };
        painter.resize(pixels);
        painter
    }

    pub fn resize(&mut self, (width, height): (u32, u32)) {
        self.pixels = Vec2::new(width as f32, height as f32);
    }

    /// The number of pixels in one overlay unit.
    pub fn scale(&self) -> f32 {
        (self.pixels.y / DESIGN_HEIGHT).max(MIN_SCALE)
    }

    /// The window's size in overlay units.
    pub fn size(&self) -> Vec2 {
        self.pixels / self.scale()
    }

    fn quad(&mut self, corners: [(Vec2, Color); 4]) {
        let size = self.size();
        self.vertices.extend([0, 1, 2, 0, 2, 3].map(|index| {
            let (position, Color { r, g, b, a }) = corners[index];
            [2.0 * position.x / size.x - 1.0, 1.0 - 2.0 * position.y / size.y, r, g, b, a]
        }));
    }

    /// Fills the rectangle with opposite corners `from` and `to`.
    pub fn fill_rect(&mut self, from: Vec2, to: Vec2, colour: Color) {
        self.quad([from, from.with_x(to.x), to, to.with_x(from.x)].map(|position| (position, colour)));
    }

    /// Draws one stroke segment, whose edges fade out over a pixel for anti-aliasing. Each of `ends` is a
    /// point on the centre line and the unit normal there.
    fn stroke_segment(&mut self, ends: [(Vec2, Vec2); 2], width: f32, colour: Color) {
        let (clear, blur) = (Color { a: 0.0, ..colour }, 0.5 / self.scale());
        let (inner, outer) = ((width / 2.0 - blur).max(0.0), width / 2.0 + blur);
        for [one, next] in
            [(-outer, clear), (-inner, colour), (inner, colour), (outer, clear)].array_windows()
        {
            let corner =
                |end: usize, &(offset, colour): &(f32, Color)| (ends[end].0 + ends[end].1 * offset, colour);
            self.quad([corner(0, one), corner(1, one), corner(1, next), corner(0, next)]);
        }
    }

    /// Draws a polyline.
    pub fn line(&mut self, points: &[Vec2], width: f32, colour: Color) {
        for &[from, to] in points.array_windows() {
            let normal = (to - from).perp().normalize_or_zero();
            self.stroke_segment([(from, normal), (to, normal)], width, colour);
        }
    }

    /// Draws an arc between two angles, which are measured clockwise from +x, rad.
    pub fn arc(&mut self, centre: Vec2, radius: f32, [from, to]: [f32; 2], width: f32, colour: Color) {
        let segments = ((to - from).abs() * (radius + width).sqrt()).ceil();
        for segment in 0..segments as u32 {
            let normals = [segment, segment + 1]
                .map(|end| Vec2::from_angle(from + (to - from) * end as f32 / segments));
            self.stroke_segment(normals.map(|normal| (centre + normal * radius, normal)), width, colour);
        }
    }

    pub fn ring(&mut self, centre: Vec2, radius: f32, width: f32, colour: Color) {
        self.arc(centre, radius, [0.0, std::f32::consts::TAU], width, colour);
    }

    /// The width of `text` at a font size of `size`, in the same units as `size`.
    pub fn text_width(text: &str, size: f32) -> f32 {
        let font = Font::default();
        let glyphs = font.font().glyphs_for(text.chars());
        glyphs.map(|glyph| glyph.scaled(rusttype::Scale::uniform(size)).h_metrics().advance_width).sum()
    }

    /// Draws text with a drop shadow, with its top left corner at the given position.
    pub fn write(&mut self, text: &str, [x, y]: [f32; 2], size: f32, colour: Color) {
        let (position, size) = ((Vec2::new(x, y) * self.scale()).round(), size * self.scale());
        self.texts.extend([
            (text.into(), position + 1.0, size, OUTLINE_COLOUR),
            (text.into(), position, size, colour),
        ]);
    }

    pub fn write_centred(&mut self, text: &str, position: Vec2, size: f32, colour: Color) {
        self.write(
            text,
            [position.x - Self::text_width(text, size) / 2.0, position.y - size / 2.0],
            size,
            colour,
        );
    }

    /// Draws text on a dark background, so that it is legible against sky or snow.
    pub fn label(&mut self, text: &str, [x, y]: [f32; 2], size: f32, colour: Color) {
        self.fill_rect(
            Vec2::new(x - 6.0, y),
            Vec2::new(x + Self::text_width(text, size) + 6.0, y + size),
            Color { a: 0.5, ..OUTLINE_COLOUR },
        );
        self.write(text, [x, y], size, colour);
    }

    /// Renders the queued text. The `Renderer` draws the triangles.
    pub fn render_text(&mut self, encoder: &mut RenderContext2dEncoder) {
        for (text, position, size, colour) in &self.texts {
            self.text.draw_text(text, *position, *size, &Font::default(), *colour);
        }
        self.text.render(self.pixels.x, self.pixels.y, encoder);
    }

    pub fn clear(&mut self) {
        self.vertices.clear();
        self.texts.clear();
    }
}
