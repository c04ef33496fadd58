//! The pages of the tuning panel.

use kiss3d::egui::Ui;

use super::curve_editor::CurveEditor;
use super::link::TunerLink;
use super::number_row::{is_changed, number_row, unit_of};
use super::parts::{Item, Part, key_label};
use super::plots::{Slot, Subject};
use super::setup_name;
use crate::files::Location;
use crate::runtime::Frame;
use crate::runtime::tuner::{Parameter, Request};
use crate::user::Units;
use crate::vehicle::VehicleSpec;
use crate::view::ui::{BLUE, Cursor, Form, FormInput, TEXT, cut_top, region};

/// Of a scene with more signals, the rest are found by typing a part of their name.
const MAX_LISTED_SIGNALS: usize = 600;

pub enum PanelPage {
    /// The commands, and the list of parts.
    Parts,
    /// The numbers of the part with this key.
    Part(String),
    /// The curve with this label in that part.
    Curve(String, String, CurveEditor),
    /// The name for a new setup, and which suggestion it came from.
    SaveAs(String, isize),
    Plots,
    /// The choice of what a plot shows, with the text that filters the signals.
    Subject(usize, String),
}

/// What a page asks of the panel.
pub enum Step {
    /// Opens a page at a row.
    Open(PanelPage, usize),
    Back,
    Save,
}

pub struct PageContext<'a> {
    pub input: FormInput,
    pub frame: &'a Frame,
    pub units: Units,
    pub link: Option<&'a mut TunerLink>,
    pub parts: &'a [Part],
    pub slots: &'a mut [Slot],
    /// Set by the page: the index of the number whose row is chosen.
    pub chosen: Option<usize>,
    /// Set by the page: the text about the chosen row.
    pub explanation: String,
}

impl PanelPage {
    pub fn title(&self, context: &PageContext) -> String {
        let part =
            |key: &str| context.parts.iter().find(|part| part.key == key).map_or("", |part| &part.label);
        match self {
            Self::Parts => context.link.as_ref().map_or(String::new(), |link| {
                link.data.file.as_ref().map(Location::stem).unwrap_or_default()
                    + if link.has_unsaved_changes() { " *" } else { "" }
            }),
            Self::Part(key) => part(key).into(),
            Self::Curve(key, label, _) => format!("{}: {}", part(key), label.to_lowercase()),
            Self::SaveAs(..) => "Save as a setup".into(),
            Self::Plots => "Plots".into(),
            Self::Subject(slot, _) => format!("Plot {}", slot + 1),
        }
    }

    pub fn show(&mut self, ui: &mut Ui, cursor: &mut Cursor, context: &mut PageContext) -> Option<Step> {
        let (parts, input) = (context.parts, context.input);
        let part = |key: &str| parts.iter().find(|part| part.key == key);
        match self {
            Self::Parts => Form::show(ui, cursor, input, |form| context.show_parts(form)),
            // An edit of the file may have removed the part.
            Self::Part(key) => part(key).map_or(Some(Step::Back), |part| {
                Form::show(ui, cursor, input, |form| context.show_part(form, part))
            }),
            Self::Curve(key, wanted, editor) => {
                let curve = part(key).into_iter().flat_map(|part| &part.items).find_map(|item| match item {
                    Item::Curve { label, indices } if label == wanted => Some(indices.clone()),
                    _ => None,
                });
                curve.map_or(Some(Step::Back), |indices| context.show_curve(ui, cursor, editor, indices))
            }
            Self::SaveAs(name, suggestion) => {
                Form::show(ui, cursor, input, |form| context.show_save_as(form, name, suggestion))
            }
            Self::Plots => Form::show(ui, cursor, input, |form| {
                context.explanation =
                    "Each plot shows any signal. A small window has room for only the first ones.".into();
                if context.link.is_none() && context.frame.dashboard.is_some() {
                    context.explanation += " A replay's vehicle cannot be tuned, even after you take over.";
                }
                let rows = context
                    .slots
                    .iter()
                    .enumerate()
                    .map(|(index, slot)| form.item(&format!("Plot {}", index + 1), slot.subject.name()));
                let pressed = rows.collect::<Vec<_>>().iter().position(|row| row.is_pressed())?;
                Some(Step::Open(Self::Subject(pressed, String::new()), 0))
            }),
            Self::Subject(slot, filter) => {
                let subject = Form::show(ui, cursor, input, |form| context.show_subjects(form, filter))?;
                context.slots[*slot] = Slot::new(subject);
                Some(Step::Back)
            }
        }
    }
}

impl PageContext<'_> {
    fn show_parts(&mut self, form: &mut Form) -> Option<Step> {
        let (link, mut step) = (self.link.as_mut()?, None);
        let file = link.data.file.clone()?;
        show_undo(form, link);
        let save = form.item("Save", if link.has_unsaved_changes() { "" } else { "nothing new" });
        let save_as = form.button("Save as a setup…");
        self.explanation = match file.disk_path() {
            Some(path) => format!("Save writes your changes into {}.", path.display()),
            None => "This vehicle is built in, so saving makes a setup: a file of your own, which the garage lists.".into(),
        };
        if save_as || (save.is_pressed() && file.disk_path().is_none()) {
            step = Some(Step::Open(PanelPage::SaveAs(setup_name::suggest(&file.stem(), 0), 0), 0));
        } else if save.is_pressed() {
            step = Some(Step::Save);
        }
        if form.button("Plots…") {
            step = Some(Step::Open(PanelPage::Plots, 0));
        }
        form.heading("Parts");
        for part in self.parts {
            let parameters = part.indices().map(|index| &link.data.parameters[index]);
            let changed =
                parameters.filter(|parameter| is_changed(parameter, link.value(&parameter.number))).count();
            let response = form
                .item(&part.label, &if changed > 0 { format!("{changed} changed") } else { String::new() });
            if response.is_chosen {
                self.explanation = VehicleSpec::schema()
                    .root
                    .at(&part.key)
                    .map(|key| plain(&key.description))
                    .unwrap_or_default();
            }
            if response.is_pressed() {
                step = Some(Step::Open(PanelPage::Part(part.key.clone()), 0));
            }
        }
        step
    }

    fn show_part(&mut self, form: &mut Form, part: &Part) -> Option<Step> {
        let (data, mut step) = (self.link.as_ref()?.data.clone(), None);
        for item in &part.items {
            match item {
                Item::Number { label, index } => {
                    self.show_number(form, label, *index, &data.parameters[*index])
                }
                Item::Curve { label, indices } => {
                    let parameters = &data.parameters[indices.clone()];
                    let has_changed =
                        parameters.iter().any(|parameter| is_changed(parameter, parameter.number.value));
                    let response =
                        form.row(label, if has_changed { BLUE } else { TEXT }, |ui, _| _ = ui.weak("curve…"));
                    if response.is_chosen {
                        self.explanation = plain(parameters[0].description);
                    }
                    if response.is_pressed() {
                        step = Some(Step::Open(
                            PanelPage::Curve(part.key.clone(), label.clone(), CurveEditor::default()),
                            1,
                        ));
                    }
                }
            }
        }
        show_undo(form, self.link.as_mut()?);
        step
    }

    fn show_number(&mut self, form: &mut Form, label: &str, index: usize, parameter: &Parameter) {
        let Some(link) = &mut self.link else { return };
        if number_row(form, label, parameter, self.units, link).is_chosen {
            let (value, unit) = (link.value(&parameter.number), unit_of(parameter, self.units));
            let change = match parameter.stock.filter(|_| is_changed(parameter, value)) {
                Some(0.0) => "Stock is 0. ".into(),
                Some(stock) => {
                    format!("Stock is {} ({:+.1}%). ", unit.show(stock, 4), 100.0 * (value / stock - 1.0))
                }
                None => String::new(),
            };
            (self.chosen, self.explanation) =
                (Some(index), format!("{change}{}\n{}", plain(parameter.description), parameter.number.key));
        }
    }

    fn show_curve(
        &mut self,
        ui: &mut Ui,
        cursor: &mut Cursor,
        editor: &mut CurveEditor,
        indices: std::ops::Range<usize>,
    ) -> Option<Step> {
        let (data, mut rest) = (self.link.as_ref()?.data.clone(), ui.max_rect());
        let height = (0.58 * rest.height()).min(260.0);
        editor.show(
            &mut region(ui, "curve", cut_top(&mut rest, height)),
            &data.parameters[indices.clone()],
            cursor.row / 2,
            self.units,
            self.link.as_mut()?,
        );
        Form::show(&mut region(ui, "points", rest), cursor, self.input, |form| {
            for (place, index) in indices.enumerate() {
                self.show_number(
                    form,
                    &format!("Point {}, {}", place / 2 + 1, ["x", "y"][place % 2]),
                    index,
                    &data.parameters[index],
                );
            }
            self.link.iter_mut().for_each(|link| show_undo(form, link));
        });
        None
    }

    fn show_save_as(&mut self, form: &mut Form, name: &mut String, suggestion: &mut isize) -> Option<Step> {
        let link = self.link.as_mut()?;
        let field = form.text("Name", name);
        if field.direction() != 0.0 {
            *suggestion += field.direction() as isize;
            *name = setup_name::suggest(&link.data.file.as_ref()?.stem(), *suggestion);
        }
        let (is_asked, path) = (form.button("Save") || field.is_pressed(), setup_name::path_for(name));
        self.explanation = match &path {
            Ok(path) => format!(
                "Type a name, or press left or right for another. It is saved as {}, and is your vehicle from then on.",
                path.display()
            ),
            Err(cause) => cause.clone(),
        };
        link.save(Request::SaveAs(path.ok().filter(|_| is_asked)?));
        Some(Step::Back)
    }

    /// Lists what a plot can show, and returns the choice once there is one.
    fn show_subjects(&mut self, form: &mut Form, filter: &mut String) -> Option<Subject> {
        let (frame, mut chosen) = (self.frame, None);
        form.text("Find", filter);
        let wanted = filter.trim().to_lowercase();
        for subject in Subject::ready_made(frame)
            .into_iter()
            .filter(|subject| subject.name().to_lowercase().contains(&wanted))
        {
            if form.button(subject.name()) {
                chosen = Some(subject);
            }
        }
        for name in frame.channel_names.iter().filter(|name| name.contains(&wanted)).take(MAX_LISTED_SIGNALS)
        {
            let response = form.item(name, "");
            if response.is_chosen {
                self.explanation = frame
                    .scene
                    .signals
                    .iter()
                    .find(|signal| signal.name == *name)
                    .map(|signal| plain(signal.description))
                    .unwrap_or_default();
            }
            if response.is_pressed() {
                chosen = Some(Subject::Signal(name.clone()));
            }
        }
        chosen
    }
}

fn show_undo(form: &mut Form, link: &mut TunerLink) {
    if form.item("Undo", &link.last_change().map(key_label).unwrap_or_default()).is_pressed() {
        link.undo();
    }
}

/// A description from the key reference, without its Markdown code marks.
fn plain(description: &str) -> String {
    description.replace('`', "").replace('\n', " ")
}
