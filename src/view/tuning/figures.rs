//! The figures that follow from a tune, beside the stock vehicle's where they differ.

use kiss3d::egui::{Painter, Rect, vec2};

use crate::runtime::tuner::PanelData;
use crate::user::Units;
use crate::vehicle::Figures;
use crate::view::ui::units::Unit;
use crate::view::ui::{BLUE, DIM, SMALL_SIZE, TEXT, fit_text};

const ROW_HEIGHT: f32 = 16.0;
const LABEL_WIDTH: f32 = 104.0;
pub const HEIGHT: f32 = 4.0 * ROW_HEIGHT;

/// The speeds as a list. Of many gears it gives the first and the last few.
fn gear_speeds(speeds: &[f64], unit: Unit) -> String {
    let list = |speeds: &[f64]| unit.list(speeds.iter().copied(), 2);
    match speeds {
        [first, _, _, _, _, .., a, b, c, d] => {
            format!("{} … {}", unit.number(*first, 2), list(&[*a, *b, *c, *d]))
        }
        _ => list(speeds),
    }
}

fn rows(figures: &Figures, units: Units) -> [(&'static str, String); 4] {
    // A vehicle with many axles or road wheels shows its first and last.
    let ends = || figures.axles.first().into_iter().chain(figures.axles[1.min(figures.axles.len())..].last());
    let (mass, power) =
        (Unit::of("kg", units).show(figures.mass, 3), Unit::of("W", units).show(figures.peak_power, 3));
    [
        ("Ride frequency", Unit::of("Hz", units).list(ends().map(|axle| axle.ride_frequency), 3)),
        ("Damping ratio", Unit::of("", units).list(ends().map(|axle| axle.damping_ratio), 2)),
        ("Speed in gears", gear_speeds(&figures.gear_speeds, Unit::of("m/s", units))),
        ("Mass, power", format!("{mass}, {power}")),
    ]
}

pub fn draw(painter: &Painter, rect: Rect, data: &PanelData, units: Units) {
    let Some(figures) = &data.figures else { return };
    let stock = rows(data.stock_figures.as_ref().unwrap_or(figures), units);
    for (index, ((name, value), (_, stock))) in rows(figures, units).into_iter().zip(stock).enumerate() {
        let (corner, width) = (rect.min + vec2(0.0, ROW_HEIGHT * index as f32), rect.width() - LABEL_WIDTH);
        painter.galley(corner, fit_text(painter, name, SMALL_SIZE, DIM, LABEL_WIDTH, 1), DIM);
        let text = fit_text(painter, &value, SMALL_SIZE, if value == stock { TEXT } else { BLUE }, width, 1);
        let was = fit_text(painter, &format!("  stock {stock}"), SMALL_SIZE, DIM, f32::INFINITY, 1);
        if value != stock && text.size().x + was.size().x <= width {
            painter.galley(corner + vec2(LABEL_WIDTH + text.size().x, 0.0), was, DIM);
        }
        painter.galley(corner + vec2(LABEL_WIDTH, 0.0), text, TEXT);
    }
}
