//! A scrolling list of rows, each with a label and a widget. Every menu and panel is one, so that a mouse, the arrow keys
//! and a D-pad can all work all of it: up and down choose a row, left and right change it, and accept presses it.

use std::ops::RangeInclusive;

use kiss3d::egui::{self, Align, Color32, Layout, RichText, Sense, Ui, UiBuilder, vec2};

use super::theme::{ACCENT, BODY_SIZE, CORNER_RADIUS, DIM, SMALL_SIZE, TEXT, bar, fit_text};
use crate::input::MenuInput;

const ROW_HEIGHT: f32 = 26.0;
const PADDING: f32 = 8.0;
/// How many rows a page up or down moves.
const PAGE_ROWS: usize = 8;
const HIGHLIGHT: Color32 = Color32::from_rgba_premultiplied(51, 41, 10, 51);

/// The name under which egui's memory holds the number of the last pass in which a text row was the chosen one.
const CHOSEN_TEXT_ROW: &str = "chosen text row";

/// Whether the chosen row of the last pass has a text field, into which a letter should go.
pub fn is_on_text_row(context: &egui::Context) -> bool {
    let pass = context.data(|data| data.get_temp::<u64>(egui::Id::new(CHOSEN_TEXT_ROW)));
    pass.is_some_and(|pass| pass + 1 == context.cumulative_pass_nr())
}

/// Gives the text field `id` the keyboard, with all its `text` selected.
pub fn start_typing(context: &egui::Context, id: egui::Id, text: &str) {
    let mut state = egui::TextEdit::load_state(context, id).unwrap_or_default();
    let [start, end] = [0, text.chars().count()].map(egui::text::CCursor::new);
    state.cursor.set_char_range(Some(egui::text::CCursorRange::two(start, end)));
    state.store(context, id);
    context.memory_mut(|memory| memory.request_focus(id));
}

/// A key's or a button's input to the form of one pass.
#[derive(Clone, Copy, Default)]
pub struct FormInput {
    pub command: Option<MenuInput>,
    /// Whether the keyboard gave it. Only then does accepting a row start typing in it.
    pub is_from_keyboard: bool,
    /// Whether Shift is held, for a larger step.
    pub is_coarse: bool,
}

/// The chosen row of a form, which lasts between passes.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub row: usize,
    /// Whether the row has yet to be scrolled into view.
    is_new: bool,
}

impl Cursor {
    pub fn at(row: usize) -> Self {
        Self { row, is_new: true }
    }
}

impl Default for Cursor {
    fn default() -> Self {
        Self::at(0)
    }
}

/// What happened to a row in this pass.
#[derive(Clone, Copy)]
pub struct RowResponse {
    pub is_chosen: bool,
    /// The input, if the row is the chosen one. A click counts as `Accept`.
    pub command: Option<MenuInput>,
}

impl RowResponse {
    pub fn is_pressed(self) -> bool {
        self.command == Some(MenuInput::Accept)
    }

    /// -1 for left, 1 for right, and otherwise 0.
    pub fn direction(self) -> f64 {
        f64::from(self.command == Some(MenuInput::Right)) - f64::from(self.command == Some(MenuInput::Left))
    }
}

pub struct Form<'a> {
    ui: &'a mut Ui,
    cursor: &'a mut Cursor,
    pub input: FormInput,
    /// The number of rows so far.
    count: usize,
}

impl Form<'_> {
    /// Fills `ui` with the rows that `add_rows` adds, and moves the cursor as `input` asks.
    pub fn show<R>(
        ui: &mut Ui,
        cursor: &mut Cursor,
        input: FormInput,
        add_rows: impl FnOnce(&mut Form) -> R,
    ) -> R {
        let area = egui::ScrollArea::vertical().auto_shrink(false).animated(false);
        let output = area.show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 1.0;
            let mut form = Form { ui, cursor: &mut *cursor, input, count: 0 };
            (add_rows(&mut form), form.count)
        });
        let (result, last) = (output.inner.0, output.inner.1.saturating_sub(1));
        let row = match input.command {
            Some(MenuInput::Up) => cursor.row.checked_sub(1).unwrap_or(last),
            Some(MenuInput::Down) if cursor.row >= last => 0,
            Some(MenuInput::Down) => cursor.row + 1,
            Some(MenuInput::PageUp) => cursor.row.saturating_sub(PAGE_ROWS),
            Some(MenuInput::PageDown) => cursor.row + PAGE_ROWS,
            _ => cursor.row,
        };
        *cursor = Cursor { row: row.min(last), is_new: row != cursor.row };
        result
    }

    /// Adds a row. `widget` fills it from the right, and is told whether the keyboard has asked to type in it. It is
    /// left out while the row is out of view.
    pub fn row(&mut self, label: &str, colour: Color32, widget: impl FnOnce(&mut Ui, bool)) -> RowResponse {
        let (rect, response) =
            self.ui.allocate_exact_size(vec2(self.ui.available_width(), ROW_HEIGHT), Sense::CLICK);
        let is_pointed_at = response.contains_pointer()
            && self.ui.input(|input| input.pointer.delta() != egui::Vec2::ZERO && !input.pointer.any_down());
        if is_pointed_at || response.clicked() {
            self.cursor.row = self.count;
        }
        let is_chosen = self.cursor.row == self.count;
        self.count += 1;
        if is_chosen && self.cursor.is_new {
            self.ui.scroll_to_rect(rect.expand2(vec2(0.0, ROW_HEIGHT)), None);
        }
        let command = self.input.command.filter(|_| is_chosen);
        if self.ui.is_rect_visible(rect) || is_chosen {
            if is_chosen {
                self.ui.painter().rect_filled(rect, CORNER_RADIUS, HIGHLIGHT);
            }
            let inner = rect.shrink2(vec2(PADDING, 0.0));
            let builder = UiBuilder::new()
                .id(self.ui.id().with(self.count))
                .max_rect(inner)
                .layout(Layout::right_to_left(Align::Center));
            let mut child = self.ui.new_child(builder);
            widget(&mut child, command == Some(MenuInput::Accept) && self.input.is_from_keyboard);
            let (painter, colour) =
                (self.ui.painter(), if is_chosen && colour == TEXT { ACCENT } else { colour });
            let text = fit_text(
                painter,
                label,
                BODY_SIZE,
                colour,
                child.min_rect().left() - inner.left() - PADDING,
                1,
            );
            painter.galley(inner.left_center() - vec2(0.0, text.size().y / 2.0), text, colour);
        } else {
            // Keep the automatic ids of later rows the same whichever rows are in view.
            self.ui.skip_ahead_auto_ids(1);
        }
        RowResponse { is_chosen, command: if response.clicked() { Some(MenuInput::Accept) } else { command } }
    }

    /// Adds a row that shows `detail` on its right.
    pub fn item(&mut self, label: &str, detail: &str) -> RowResponse {
        self.row(label, TEXT, |ui, _| {
            let text = fit_text(ui.painter(), detail, SMALL_SIZE + 1.0, DIM, 0.6 * ui.available_width(), 1);
            ui.label(text);
        })
    }

    /// Adds a row to press, and returns whether it was pressed.
    pub fn button(&mut self, label: &str) -> bool {
        self.item(label, "").is_pressed()
    }

    pub fn toggle(&mut self, label: &str, value: &mut bool) -> RowResponse {
        let response = self.row(label, TEXT, |ui, _| _ = ui.checkbox(value, ""));
        *value ^= response.is_pressed() || response.direction() != 0.0;
        response
    }

    /// Adds a row that cycles `index` through `count` options. `shown` names the present one.
    pub fn cycle(&mut self, label: &str, shown: &str, index: &mut usize, count: usize) -> RowResponse {
        let mut clicked = 0.0;
        let response = self.row(label, TEXT, |ui, _| {
            let width = (0.6 * ui.available_width())
                .max(ui.available_width() - 9.0 * label.len() as f32 - 16.0)
                - 50.0;
            clicked += f64::from(ui.button("›").clicked());
            ui.label(fit_text(ui.painter(), shown, BODY_SIZE, TEXT, width, 1));
            clicked -= f64::from(ui.button("‹").clicked());
        });
        let step = clicked + response.direction() + f64::from(response.is_pressed());
        *index = (*index as isize + step as isize).rem_euclid(count.max(1) as isize) as usize;
        response
    }

    /// Adds a row that sets `value` to one of the named `options`.
    pub fn choice<T: Copy + PartialEq>(
        &mut self,
        label: &str,
        value: &mut T,
        options: &[(T, &str)],
    ) -> RowResponse {
        let mut index = options.iter().position(|option| option.0 == *value).unwrap_or(0);
        let response = self.cycle(label, options[index].1, &mut index, options.len());
        *value = options[index].0;
        response
    }

    /// Adds a slider. It shows `value` times `scale`, then `suffix`; `step` is one press, in the unit of `value`.
    pub fn slider(
        &mut self,
        label: &str,
        value: &mut f64,
        range: RangeInclusive<f64>,
        step: f64,
        (scale, suffix): (f64, &str),
    ) -> RowResponse {
        let before = *value;
        let response = self.row(label, TEXT, |ui, _| {
            let text = format!("{}{suffix}", crate::files::units::rounded(*value * scale, 3));
            ui.add_sized([62.0, ROW_HEIGHT], egui::Label::new(text));
            ui.spacing_mut().slider_width = (0.35 * ui.available_width()).min(180.0);
            ui.add(
                egui::Slider::new(value, range.clone())
                    .show_value(false)
                    .trailing_fill(true)
                    .clamping(egui::SliderClamping::Edits),
            );
        });
        if *value != before || response.direction() != 0.0 {
            let steps = (*value / step).round() + response.direction();
            *value = crate::files::units::rounded(steps * step, 6).clamp(*range.start(), *range.end());
        }
        response
    }

    /// Adds a row with a text field. Enter in the field counts as pressing the row, and so does a gamepad's accept.
    pub fn text(&mut self, label: &str, text: &mut String) -> RowResponse {
        let (mut is_entered, mut starts_typing) = (false, false);
        let response = self.row(label, TEXT, |ui, wants_typing| {
            let field = ui.add(egui::TextEdit::singleline(text).desired_width(0.62 * ui.available_width()));
            is_entered = field.lost_focus() && ui.input(|input| input.key_pressed(egui::Key::Enter));
            starts_typing = wants_typing;
            if wants_typing {
                start_typing(ui.ctx(), field.id, text);
            }
        });
        if response.is_chosen {
            let pass = self.ui.ctx().cumulative_pass_nr();
            self.ui.data_mut(|data| data.insert_temp(egui::Id::new(CHOSEN_TEXT_ROW), pass));
        }
        let command = if is_entered {
            Some(MenuInput::Accept)
        } else {
            self.input.command.filter(|_| response.is_chosen && !starts_typing)
        };
        RowResponse { command, ..response }
    }

    /// Adds a heading, which cannot be chosen.
    pub fn heading(&mut self, text: &str) {
        self.paragraph(RichText::new(text).small().color(ACCENT.gamma_multiply(0.8)), 6);
    }

    /// Adds a wrapped paragraph, which cannot be chosen.
    pub fn note(&mut self, text: &str) {
        self.paragraph(RichText::new(text).small().color(DIM), 3);
    }

    pub fn paragraph(&mut self, text: RichText, margin: i8) {
        let margin = egui::Margin { left: PADDING as i8, right: PADDING as i8, top: margin, bottom: 3 };
        egui::Frame::NONE.inner_margin(margin).show(self.ui, |ui| ui.add(egui::Label::new(text).wrap()));
    }

    /// Adds a labelled bar, which cannot be chosen. It is filled between two fractions of its width.
    pub fn meter(&mut self, label: &str, filled: [f64; 2], colour: Color32) {
        let (rect, _) = self.ui.allocate_exact_size(vec2(self.ui.available_width(), 18.0), Sense::hover());
        let (left, right) = rect.shrink2(vec2(PADDING, 0.0)).split_left_right_at_fraction(0.4);
        let painter = self.ui.painter();
        painter.galley(left.min, fit_text(painter, label, SMALL_SIZE, DIM, left.width() - PADDING, 1), DIM);
        bar(painter, right.shrink2(vec2(0.0, 4.0)), filled, colour);
    }
}
