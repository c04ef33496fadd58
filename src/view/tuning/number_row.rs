//! One number of the vehicle as a row: a slider, and a value that can be typed in any unit.

use kiss3d::egui;

use super::link::TunerLink;
use crate::files::units::{quantity, rounded};
use crate::runtime::tuner::Parameter;
use crate::user::Units;
use crate::view::ui::units::Unit;
use crate::view::ui::{BLUE, Form, RowResponse, TEXT, start_typing};

/// The fraction by which one press changes a value, and one with Shift.
const STEPS: [f64; 2] = [0.02, 0.1];
const FIELD_WIDTH: f32 = 112.0;

/// The unit in which a parameter is shown.
pub fn unit_of(parameter: &Parameter, units: Units) -> Unit<'_> {
    let is_damper_speed = parameter.number.unit == "m/s" && parameter.number.key.contains("damp");
    if is_damper_speed { Unit::like("mm/s", units) } else { Unit::of(&parameter.number.unit, units) }
}

/// The smallest step that suits an SI unit, for a value at or near zero.
fn min_step(unit: &str) -> f64 {
    match unit {
        "N·m" | "N" | "N·s/m" => 10.0,
        "N/m" => 200.0,
        "m" | "rad" => 0.001,
        _ => 0.01,
    }
}

/// A value that is shown in `unit`, as an SI value with no more digits than a person would have typed.
pub fn tidy(shown: f64, unit: Unit, digits: usize) -> f64 {
    rounded(rounded(shown, digits) / unit.scale, 7)
}

/// `value` changed by `fraction` of its magnitude. Near zero it moves by at least a step that suits the stock value
/// or its unit, and it stops at zero before changing sign.
fn nudged(value: f64, parameter: &Parameter, fraction: f64) -> f64 {
    let least = parameter
        .stock
        .filter(|&stock| stock != 0.0)
        .map_or(min_step(&parameter.number.unit), |stock| 0.005 * stock.abs());
    let next = value + (value * fraction).abs().max(least).copysign(fraction);
    if next * value < 0.0 { 0.0 } else { next }
}

/// Shows `shown` as a button that turns into a text field. Returns what was typed there once the field is left, unless
/// that is by Escape or nothing has changed.
fn value_field(ui: &mut egui::Ui, shown: String, wants_typing: bool) -> Option<String> {
    let (id, size) = (ui.id().with("value"), [FIELD_WIDTH, 20.0]);
    let Some(mut text) = ui.data_mut(|data| data.remove_temp::<String>(id)) else {
        if ui.add_sized(size, egui::Button::new(&shown).truncate()).clicked() || wants_typing {
            start_typing(ui.ctx(), id, &shown);
            ui.data_mut(|data| data.insert_temp(id, shown));
        }
        return None;
    };
    if ui.add_sized(size, egui::TextEdit::singleline(&mut text).id(id)).has_focus() {
        ui.data_mut(|data| data.insert_temp(id, text));
        return None;
    }
    (text != shown && !ui.input(|input| input.key_pressed(egui::Key::Escape))).then_some(text)
}

pub fn is_changed(parameter: &Parameter, value: f64) -> bool {
    parameter.stock.is_some_and(|stock| (value - stock).abs() > 1e-5 * stock.abs())
}

/// Adds the row, and passes any change to `link`. A gamepad's accept restores the stock value if it is pressed twice:
/// one press may be meant for the handbrake.
pub fn number_row(
    form: &mut Form,
    label: &str,
    parameter: &Parameter,
    units: Units,
    link: &mut TunerLink,
) -> RowResponse {
    let (value, unit) = (link.value(&parameter.number), unit_of(parameter, units));
    let (mut new, input) = (None, form.input);
    let response =
        form.row(label, if is_changed(parameter, value) { BLUE } else { TEXT }, |ui, wants_typing| {
            // The slider runs from half to twice the stock value, so that its ends stay put while it is dragged.
            let middle = parameter.stock.unwrap_or(0.0) * unit.scale;
            let span = 50.0 * min_step(&parameter.number.unit) * unit.scale;
            let [low, high] = if middle == 0.0 {
                [-span, span]
            } else {
                [(middle / 2.0).min(middle * 2.0), (middle / 2.0).max(middle * 2.0)]
            };
            let mut shown = value * unit.scale;
            if let Some(text) = value_field(ui, unit.show(value, 4), wants_typing) {
                match quantity(&text, unit.symbol) {
                    Ok(typed) => new = Some(tidy(typed, unit, 7)),
                    Err(cause) => link.refusal = Some(format!("{label} stays as it was: {cause}")),
                }
            }
            ui.spacing_mut().slider_width = 76.0;
            let slider = egui::Slider::new(&mut shown, low..=high)
                .clamping(egui::SliderClamping::Never)
                .logarithmic(middle != 0.0);
            if ui.add(slider.show_value(false).smart_aim(false)).changed() {
                new = Some(tidy(shown, unit, 3));
            }
        });
    if response.direction() != 0.0 {
        let fraction = response.direction() * STEPS[usize::from(input.is_coarse)];
        new = Some(tidy(nudged(value, parameter, fraction) * unit.scale, unit, 4));
    } else if response.is_pressed() && input.command.is_some() && !input.is_from_keyboard {
        new = parameter.stock.filter(|_| link.is_double_press(&parameter.number.key));
    }
    new.into_iter().for_each(|value| link.set(&[(&parameter.number, value)]));
    response
}
