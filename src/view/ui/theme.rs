//! The interface's colours and sizes, and the ways in which it draws text and plots.

use std::ops::RangeInclusive;
use std::sync::Arc;

use egui_plot::{AxisHints, GridMark, Plot};
use kiss3d::egui::text::{LayoutJob, TextWrapping};
use kiss3d::egui::{self, Align2, Color32, FontId, Galley, Painter, Pos2, Rect, TextStyle, vec2};

use crate::files::units::rounded;
use crate::visual::Colour;

pub const TEXT: Color32 = Color32::from_rgb(240, 243, 246);
pub const DIM: Color32 = Color32::from_rgb(160, 171, 183);
pub const ACCENT: Color32 = Color32::from_rgb(255, 204, 51);
pub const RED: Color32 = Color32::from_rgb(255, 107, 92);
pub const GREEN: Color32 = Color32::from_rgb(89, 217, 115);
pub const BLUE: Color32 = Color32::from_rgb(89, 179, 255);
/// The background of instruments and labels, through which the scene shows.
pub const GLASS: Color32 = Color32::from_rgba_premultiplied(10, 14, 20, 200);
/// The background of menus and panels.
pub const CARD: Color32 = Color32::from_rgba_premultiplied(16, 21, 29, 246);
/// The empty part of a bar.
pub const TROUGH: Color32 = Color32::from_rgb(52, 61, 73);
/// The space between two parts of a screen, and round its edge.
pub const GAP: f32 = 8.0;
pub const CORNER_RADIUS: f32 = 5.0;
pub const BODY_SIZE: f32 = 15.0;
pub const SMALL_SIZE: f32 = 13.0;
pub const HEADING_SIZE: f32 = 21.0;

pub fn install_theme(context: &egui::Context) {
    context.set_theme(egui::Theme::Dark);
    context.options_mut(|options| (options.zoom_factor, options.zoom_with_keyboard) = (1.0, false));
    context.all_styles_mut(|style| {
        let sizes = [
            (TextStyle::Body, BODY_SIZE),
            (TextStyle::Button, BODY_SIZE),
            (TextStyle::Small, SMALL_SIZE),
            (TextStyle::Heading, HEADING_SIZE),
        ];
        style.text_styles.extend(sizes.map(|(text_style, size)| (text_style, FontId::proportional(size))));
        style.interaction.selectable_labels = false;
        style.scroll_animation = egui::style::ScrollAnimation::none();
        style.spacing.scroll = egui::style::ScrollStyle::solid();
        style.spacing.item_spacing = vec2(6.0, 3.0);
        let visuals = &mut style.visuals;
        (visuals.widgets.noninteractive.fg_stroke.color, visuals.widgets.inactive.fg_stroke.color) =
            (TEXT, TEXT);
        (visuals.widgets.inactive.bg_fill, visuals.widgets.inactive.weak_bg_fill) = (TROUGH, TROUGH);
        (visuals.selection.bg_fill, visuals.extreme_bg_color) =
            (Color32::from_rgb(150, 118, 24), Color32::from_rgb(8, 11, 16));
    });
}

pub fn from_scene_colour(colour: Colour) -> Color32 {
    let [red, green, blue] = colour.map(|channel| (255.0 * channel) as u8);
    Color32::from_rgb(red, green, blue)
}

/// Lays out `text` in at most `max_rows` rows of `width`, and cuts off the rest with an ellipsis.
pub fn fit_text(
    painter: &Painter,
    text: &str,
    size: f32,
    colour: Color32,
    width: f32,
    max_rows: usize,
) -> Arc<Galley> {
    let mut job = LayoutJob::simple(text.into(), FontId::proportional(size), colour, width);
    job.wrap =
        TextWrapping { max_width: width, max_rows, break_anywhere: max_rows == 1, ..Default::default() };
    painter.layout_job(job)
}

/// Draws one row of text, with its `anchor` at `position`.
pub fn write(
    painter: &Painter,
    position: Pos2,
    anchor: Align2,
    text: impl ToString,
    size: f32,
    colour: Color32,
) -> Rect {
    painter.text(position, anchor, text, FontId::proportional(size), colour)
}

/// Draws text on a dark background, so that it is legible against sky or snow, and returns what it covers.
pub fn badge(painter: &Painter, position: Pos2, anchor: Align2, text: Arc<Galley>) -> Rect {
    let padding = vec2(6.0, 2.0);
    let rect = anchor.anchor_size(position, text.size() + 2.0 * padding);
    painter.rect_filled(rect, CORNER_RADIUS, GLASS);
    painter.galley(rect.min + padding, text, TEXT);
    rect
}

/// Draws a horizontal bar that is filled between two fractions of its width.
pub fn bar(painter: &Painter, rect: Rect, [from, to]: [f64; 2], colour: Color32) {
    let [from, to] = [from.min(to), from.max(to)]
        .map(|fraction| rect.left() + rect.width() * fraction.clamp(0.0, 1.0) as f32);
    painter.rect_filled(rect, 2.0, TROUGH);
    painter.rect_filled(Rect::from_x_y_ranges(from..=to, rect.y_range()), 2.0, colour);
}

/// A plot with axes that fills `ui` below its `title`, and cannot be zoomed or dragged.
pub fn titled_plot<'a>(ui: &mut egui::Ui, title: &str) -> Plot<'a> {
    ui.style_mut().text_styles.insert(TextStyle::Body, FontId::proportional(SMALL_SIZE - 1.0));
    ui.add(egui::Label::new(egui::RichText::new(title).small()).truncate());
    Plot::new("plot")
        .min_size(vec2(32.0, 32.0))
        .allow_drag(false)
        .allow_zoom(false)
        .allow_scroll(false)
        .allow_boxed_zoom(false)
        .allow_axis_zoom_drag(false)
        .allow_double_click_reset(false)
        .grid_color(TROUGH)
        .grid_spacing(4.0..=20.0)
        .x_grid_spacer(|input| grid_marks(input.bounds, 6.0, 0.07))
        .y_grid_spacer(|input| grid_marks(input.bounds, 4.0, 0.03))
        .custom_x_axes(vec![AxisHints::new_x().formatter(axis_label).label_spacing(20.0..=24.0)])
        .custom_y_axes(vec![
            AxisHints::new_y().formatter(axis_label).label_spacing(7.0..=9.0).min_thickness(30.0),
        ])
}

fn axis_label(mark: GridMark, _: &RangeInclusive<f64>) -> String {
    rounded(mark.value, 6).to_string()
}

/// The smallest of 1, 2, 4 or 5 times a power of ten that covers `range` in at most `count` steps.
pub fn tick_spacing(range: f64, count: f64) -> f64 {
    let decade = 10.0_f64.powf((range / count).log10().floor());
    [1.0, 2.0, 4.0, 5.0].into_iter().find(|step| count * step * decade >= range).unwrap_or(10.0) * decade
}

/// Up to about `count` round values on an axis. Those in the last fraction `margin` of it are left out, since their
/// labels would be cut off.
fn grid_marks((min, max): (f64, f64), count: f64, margin: f64) -> Vec<GridMark> {
    let (step_size, margin) = (tick_spacing(max - min, count), margin * (max - min));
    let values = (0..=count as u32).map(|index| ((min / step_size).ceil() + f64::from(index)) * step_size);
    values.filter(|&value| value < max - margin).map(|value| GridMark { value, step_size }).collect()
}
