//! The calibration wizard, for wheels, pedals and shifters, and for serial rigs. It shows every axis as a live bar.

use std::time::{Duration, Instant};

use kiss3d::egui::{RichText, Ui};

use super::page::{Command, MenuContext, Page, WindowRequest};
use crate::console::say;
use crate::input::Action;
use crate::input::rig::{Finding, Probe, RigLayout, RigSpec};
use crate::input::wheel::{ACCESS_HINT, Calibration, DeviceInfo, DeviceSpec, Event, Prompt, Watch};
use crate::view::ui::{ACCENT, BLUE, Cursor, Form, GREEN, HEADING_SIZE, RED, title_of};

/// The button that answers a prompt may also be one that works the menu. For this long after an answer, those do nothing.
const DEAF_TIME: Duration = Duration::from_millis(300);
/// The rotation that most wheels have, degrees.
const DEFAULT_ROTATION: f64 = 900.0;

enum Source {
    Devices(Watch),
    Rig {
        port: String,
        spec: Box<RigSpec>,
        /// `None` once the port has been released.
        probe: Option<Probe>,
        /// `None` until the rig has turned out to send CSV lines.
        layout: Option<RigLayout>,
        sends_text: bool,
    },
}

pub struct Wizard {
    source: Source,
    calibration: Calibration,
    /// What is wrong, if anything.
    fault: Option<String>,
    answered_at: Option<Instant>,
    /// The prompt that was last printed.
    printed: Option<Prompt>,
    /// The calibrations that there are already.
    earlier: Vec<DeviceSpec>,
    /// The wheel's rotation from lock to lock, degrees, or 0 for none.
    rotation: f64,
    /// The motor's torque at full strength, N·m, or 0 to leave it off.
    peak_torque: f64,
    is_force_reversed: bool,
    cursor: Cursor,
}

/// Connects a rig, now and whenever the window opens.
pub fn connect_rig(port: String, spec: RigSpec, context: &mut MenuContext) {
    (context.settings.rig_port, context.settings.rig) = (Some(port.clone()), Some(spec.clone()));
    context.commands.push(Command::Request(WindowRequest::ConnectRig(port, spec.into())));
}

impl Wizard {
    pub fn for_devices(watch: Watch, earlier: Vec<DeviceSpec>) -> Self {
        let calibration =
            Calibration::new(watch.devices.clone(), Prompt::all().chain([Prompt::Button(Action::Menu)]));
        let fault = format!(
            "No wheel, pedals or shifter can be read. Plug it in, and try again; if it is in, {ACCESS_HINT}. This works on Linux only."
        );
        Self {
            fault: watch.devices.is_empty().then_some(fault),
            earlier,
            ..Self::new(Source::Devices(watch), calibration, DEFAULT_ROTATION)
        }
    }

    pub fn for_rig(port: String, spec: RigSpec) -> Self {
        let (probe, rotation) =
            (Some(Probe::start(port.clone(), spec.baud)), spec.rotation.map_or(0.0, f64::to_degrees));
        let source = Source::Rig { port, spec: spec.into(), probe, layout: None, sends_text: false };
        Self::new(source, Calibration::new(Vec::new(), std::iter::empty()), rotation)
    }

    fn new(source: Source, calibration: Calibration, rotation: f64) -> Self {
        let (fault, answered_at, printed, earlier, peak_torque, is_force_reversed, cursor) =
            Default::default();
        Self {
            source,
            calibration,
            fault,
            answered_at,
            printed,
            earlier,
            rotation,
            peak_torque,
            is_force_reversed,
            cursor,
        }
    }

    /// Takes in what the devices have sent, and moves on if that answers the prompt.
    fn listen(&mut self) {
        let (calibration, now) = (&mut self.calibration, Instant::now());
        match &mut self.source {
            // A gamepad's buttons work the menu, and are bound on another page.
            Source::Devices(watch) => watch
                .events
                .try_iter()
                .filter(|(device, event)| {
                    !(watch.devices[*device].is_pad && matches!(event, Event::Button(..)))
                })
                .for_each(|(device, event)| calibration.handle_event(device, event, now)),
            Source::Rig { probe, layout, sends_text, .. } => {
                for finding in probe.iter().flat_map(|probe| probe.findings.try_iter()) {
                    match finding {
                        Finding::Text => *sends_text = true,
                        Finding::Csv(found) => {
                            *calibration =
                                Calibration::new(vec![layout.insert(found).device.clone()], Prompt::axes())
                        }
                        Finding::Reading(event) => calibration.handle_event(0, event, now),
                        Finding::Failed(cause) => self.fault = Some(cause),
                        Finding::Nothing => {}
                    }
                }
            }
        }
        let prompt = calibration.prompt();
        if let Some(outcome) = calibration.poll(now) {
            (self.fault, self.answered_at) = (outcome.err().map(String::from), Some(now));
            // Offer the figures that the wheel had before.
            if let Some(device) = calibration.steering_device().filter(|_| prompt == Some(Prompt::SteerRight))
            {
                let earlier = DeviceSpec::find(&self.earlier, &device.id);
                let rotation =
                    earlier.map(|spec| spec.rotation.map_or(0.0, |rotation| rotation.to_degrees().round()));
                let torque = earlier.and_then(|spec| spec.peak_torque).unwrap_or(0.0);
                self.rotation = rotation.unwrap_or(if device.is_pad { 0.0 } else { self.rotation });
                (self.peak_torque, self.is_force_reversed) = (torque.abs(), torque < 0.0);
            }
        }
    }

    /// Shows the last step, which asks for what no device reports. Returns whether the user has chosen to save.
    fn show_summary(&mut self, form: &mut Form) -> bool {
        let is_rig = matches!(self.source, Source::Rig { .. });
        let steering = self.calibration.steering_device();
        if steering.is_some() || is_rig {
            form.slider("Rotation, lock to lock", &mut self.rotation, 0.0..=2520.0, 30.0, (1.0, "°"));
            form.note(if is_rig {
                "A rig with a motor needs this. 0 takes it to be the vehicle's own."
            } else {
                "Give what the wheel's driver is set to, or 0 for a gamepad."
            });
        }
        if steering.is_some_and(|device| device.has_force) {
            form.slider("The motor's peak torque", &mut self.peak_torque, 0.0..=35.0, 0.5, (1.0, " N·m"));
            form.note("Take it from the maker's figures: too low a value gives too much force. 0 leaves the motor off.");
            form.toggle("Reverse the force", &mut self.is_force_reversed);
        }
        form.button("Save")
    }

    fn save(&mut self, context: &mut MenuContext) {
        let rotation = (self.rotation > 0.0).then(|| self.rotation.to_radians());
        let peak_torque = (self.peak_torque > 0.0).then_some(if self.is_force_reversed {
            -self.peak_torque
        } else {
            self.peak_torque
        });
        let profiles = self.calibration.profiles(rotation, peak_torque);
        context.commands.push(Command::Back);
        match &mut self.source {
            Source::Rig { port, spec, probe, layout, sends_text } if *sends_text || !profiles.is_empty() => {
                *probe = None;
                let calibrated = layout
                    .as_ref()
                    .zip(profiles.first())
                    .map(|(layout, profile)| layout.spec(spec, &profile.axis));
                connect_rig(
                    port.clone(),
                    RigSpec { rotation, ..calibrated.unwrap_or(spec.as_text_rig()) },
                    context,
                );
                context.commands.push(Command::Back);
            }
            _ if profiles.is_empty() => context
                .commands
                .push(Command::Notify(Err("no control was moved, so nothing was saved".into()))),
            _ => {
                for profile in profiles {
                    let earlier = DeviceSpec::find(&self.earlier, &profile.id);
                    let profile = profile.completed_by(earlier);
                    let message = format!("{} is calibrated", profile.name);
                    let outcome = context.controls.calibrate(profile, context.settings);
                    context
                        .commands
                        .push(Command::Notify(outcome.map(|()| message).map_err(|error| error.to_string())));
                }
            }
        }
    }
}

impl Page for Wizard {
    fn title(&self) -> String {
        "Calibration".into()
    }

    fn begin_pass(&mut self) -> bool {
        self.listen();
        // The terminal gets each prompt too, as from `grouser calibrate`.
        let prompt = self.calibration.prompt();
        if std::mem::replace(&mut self.printed, prompt) != prompt {
            say!("{}.", prompt.map_or("That is all".into(), |prompt| prompt.to_string()));
        }
        self.answered_at.is_none_or(|answered_at| answered_at.elapsed() >= DEAF_TIME)
    }

    fn is_calibrating(&self) -> bool {
        matches!(self.source, Source::Devices(_))
    }

    fn show(&mut self, ui: &mut Ui, context: &mut MenuContext) {
        let mut cursor = self.cursor;
        Form::show(ui, &mut cursor, context.input, |form| {
            let ask = |form: &mut Form, text: String| {
                form.paragraph(RichText::new(text).size(HEADING_SIZE - 3.0).color(ACCENT), 2)
            };
            let sends_text = matches!(self.source, Source::Rig { sends_text: true, .. });
            match self.calibration.prompt() {
                _ if self.calibration.devices.is_empty() && !sends_text => {
                    if self.fault.is_none() {
                        ask(form, "Listening for the rig".into());
                        form.note("It must send lines of numbers with commas between them, or of key=value pairs. If nothing comes, try another speed.");
                    }
                }
                Some(prompt) => {
                    ask(form, format!("{prompt}."));
                    if form.button("Skip this one") {
                        self.calibration.skip();
                        self.fault = None;
                    }
                }
                None => {
                    ask(form, if sends_text { "This rig calibrates itself." } else { "That is all." }.into());
                    if self.show_summary(form) {
                        self.save(context);
                    }
                }
            }
            self.fault.iter().for_each(|fault| form.paragraph(RichText::new(fault).color(RED), 2));
            self.calibration.devices.iter().for_each(|device| show_axes(form, device, &self.calibration));
        });
        self.cursor = cursor;
    }
}

fn show_axes(form: &mut Form, device: &DeviceInfo, calibration: &Calibration) {
    form.heading(&device.name);
    for axis in &device.axes {
        let fraction = (f64::from(axis.value) - f64::from(axis.min))
            / (f64::from(axis.max) - f64::from(axis.min)).max(1.0);
        let control = calibration.control_of(device, axis.code);
        let name = control.map_or(format!("Axis {}", axis.code), title_of);
        form.meter(
            &format!("{name}: {}", axis.value),
            [0.0, fraction],
            if control.is_some() { GREEN } else { BLUE },
        );
    }
}
