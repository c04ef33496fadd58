//! The page for wheels and rigs: their live controls, the force's strength with its test and its meter, and the ways
//! into the calibration wizard.

use kiss3d::egui::Ui;

use super::page::{Command, MenuContext, Page, WindowRequest};
use super::rig_port::RigPortPage;
use super::wizard::Wizard;
use crate::input::Message;
use crate::view::ui::{ACCENT, BLUE, Cursor, Form, GREEN, RED, TEXT};

#[derive(Default)]
pub struct DevicesPage(Cursor);

impl Page for DevicesPage {
    fn title(&self) -> String {
        "Wheels and rigs".into()
    }

    fn show(&mut self, ui: &mut Ui, context: &mut MenuContext) {
        Form::show(ui, &mut self.0, context.input, |form| {
            if form.button("Calibrate a wheel, pedals or a shifter…") {
                context.commands.push(Command::Send(Message::TestForce(false)));
                context.open(Wizard::for_devices(
                    context.controls.wheels.watch(),
                    context.controls.calibrations.clone(),
                ));
            }
            show_rig(form, context);
            form.heading("Force feedback");
            form.slider("Strength", &mut context.settings.force_strength, 0.0..=1.0, 0.05, (100.0, "%"));
            let (force, input) = (context.frame.status.force, context.frame.status.live_input);
            let detail = if force.is_some() { "gently left, then right" } else { "no motor is on" };
            if form.item("Test, with a hand on the wheel", detail).is_pressed() {
                context.commands.push(Command::Send(Message::TestForce(true)));
            }
            if let Some(force) = force {
                form.meter("Force now", [0.0, force.usage], if force.is_clipping() { RED } else { TEXT });
                form.meter(
                    &format!("Clipped in recent driving: {:.0}%", 100.0 * force.clipped_share),
                    [0.0, force.clipped_share],
                    RED,
                );
            }
            form.heading("Your controls now");
            form.meter("Steering", [0.5, 0.5 - input.steering / 2.0], BLUE);
            let pedals = [
                ("Throttle", input.throttle, GREEN),
                ("Brake", input.brake, RED),
                ("Clutch", input.clutch, BLUE),
                ("Handbrake", input.handbrake, ACCENT),
            ];
            pedals.into_iter().for_each(|(name, travel, colour)| form.meter(name, [0.0, travel], colour));
            for (spec, is_connected) in context.controls.wheels.calibrations() {
                form.note(&format!(
                    "{} ({}) is calibrated, {} connected.",
                    spec.name,
                    spec.id,
                    if is_connected { "and" } else { "but not" }
                ));
            }
        });
    }

    fn on_close(&self) -> Option<Command> {
        Some(Command::Send(Message::TestForce(false)))
    }
}

fn show_rig(form: &mut Form, context: &mut MenuContext) {
    match context.controls.rig_port.clone() {
        Some(port) if context.controls.is_rig_fixed => _ = form.item("The rig is set by --rig", &port),
        Some(port) => {
            if form.item("Disconnect the rig", &port).is_pressed() {
                (context.controls.rig_port, context.settings.rig_port) = (None, None);
                context.commands.push(Command::Request(WindowRequest::DisconnectRig));
            }
        }
        None => {
            if let Some(port) = context.settings.rig_port.clone()
                && form.item("Forget the rig that was not found", &port).is_pressed()
            {
                context.settings.rig_port = None;
            }
            if form.button("Connect a serial rig…") {
                context.open(RigPortPage::new(
                    context.settings.rig.clone(),
                    context.controls.profile.rig.clone(),
                ));
            }
        }
    }
}
