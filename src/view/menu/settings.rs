//! The page of settings. The window saves and applies whatever changes here.

use kiss3d::egui::Ui;

use super::bindings::BindingsPage;
use super::devices::DevicesPage;
use super::page::{MenuContext, Page};
use crate::files::Range;
use crate::user::{Graphics, Settings, Units};
use crate::view::ui::units::Unit;
use crate::view::ui::{Cursor, Form};

#[derive(Default)]
pub struct SettingsPage(Cursor);

impl Page for SettingsPage {
    fn title(&self) -> String {
        "Settings".into()
    }

    fn show(&mut self, ui: &mut Ui, context: &mut MenuContext) {
        Form::show(ui, &mut self.0, context.input, |form| {
            if form.button("Keys and buttons…") {
                context.open(BindingsPage::default());
            }
            if form.button("Wheels, rigs and force feedback…") {
                context.open(DevicesPage::default());
            }
            let (settings, range) = (&mut *context.settings, |Range(min, max)| min..=max);
            form.toggle("Hold the brake at rest to reverse", &mut settings.brake_reverses);
            form.toggle("Race the best lap as a ghost", &mut settings.ghost);
            form.choice(
                "Units",
                &mut settings.units,
                &[(Units::Metric, "metric"), (Units::Imperial, "imperial")],
            );
            form.slider("Volume", &mut settings.volume, 0.0..=1.0, 0.05, (100.0, "%"));
            form.heading("From the driver's seat");
            let length = Unit::of("m", settings.units);
            form.slider(
                "Vertical field of view",
                &mut settings.field_of_view,
                range(Settings::FIELDS_OF_VIEW),
                1.0,
                (1.0, "°"),
            );
            for (label, travel) in
                [("Seat forwards", &mut settings.seat_forward), ("Seat up", &mut settings.seat_up)]
            {
                form.slider(
                    label,
                    travel,
                    range(Settings::SEAT_TRAVEL),
                    0.01,
                    (length.scale, &length.suffix()),
                );
            }
            form.heading("Graphics");
            form.choice(
                "Quality",
                &mut settings.graphics,
                &[(Graphics::Automatic, "automatic"), (Graphics::Low, "low"), (Graphics::High, "high")],
            );
            form.toggle("Full screen", &mut settings.full_screen);
        });
    }
}
