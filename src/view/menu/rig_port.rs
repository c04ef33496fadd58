//! The page that chooses a serial rig's port and speed.

use kiss3d::egui::Ui;

use super::page::{Command, MenuContext, Page};
use super::wizard::{Wizard, connect_rig};
use crate::input::rig::{RigSpec, port_names};
use crate::view::ui::{Cursor, Form};

const BAUD_RATES: [u32; 9] = [9600, 19_200, 38_400, 57_600, 115_200, 230_400, 460_800, 921_600, 2_000_000];

pub struct RigPortPage {
    ports: Vec<String>,
    port: String,
    /// The rig's settings: the saved ones, or else the control profile's.
    spec: RigSpec,
    is_saved: bool,
    cursor: Cursor,
}

impl RigPortPage {
    pub fn new(saved: Option<RigSpec>, of_profile: RigSpec) -> Self {
        let ports = port_names();
        // A rig is far more often on a USB port than on one of the board's own.
        let likely = ports
            .iter()
            .find(|port| ["ACM", "USB", "usb"].iter().any(|part| port.contains(part)))
            .or(ports.first());
        Self {
            port: likely.cloned().unwrap_or_default(),
            ports,
            is_saved: saved.is_some(),
            spec: saved.unwrap_or(of_profile),
            cursor: Cursor::default(),
        }
    }
}

/// The neighbour in `options` of `present`, in a `direction` of -1 or 1.
fn neighbour<T: Clone + PartialEq>(options: &[T], present: &T, direction: f64) -> Option<T> {
    let index = options
        .iter()
        .position(|option| option == present)
        .map_or(0, |index| index as isize + direction as isize);
    options
        .get(index.rem_euclid(options.len().max(1) as isize) as usize)
        .filter(|_| direction != 0.0)
        .cloned()
}

impl Page for RigPortPage {
    fn title(&self) -> String {
        "Connect a serial rig".into()
    }

    fn show(&mut self, ui: &mut Ui, context: &mut MenuContext) {
        Form::show(ui, &mut self.cursor, context.input, |form| {
            let direction = form.text("Port", &mut self.port).direction();
            self.port =
                neighbour(&self.ports, &self.port, direction).unwrap_or(std::mem::take(&mut self.port));
            let mut index = BAUD_RATES.iter().position(|&baud| baud == self.spec.baud).unwrap_or(0);
            let before = index;
            form.cycle("Speed", &format!("{} baud", self.spec.baud), &mut index, BAUD_RATES.len());
            if index != before {
                self.spec.baud = BAUD_RATES[index];
            }
            if form.button("Listen to it, and calibrate it…") {
                context.open(Wizard::for_rig(self.port.trim().into(), self.spec.clone()));
            }
            if form.button(if self.is_saved {
                "Connect it as it was last set up"
            } else {
                "Connect it as the control profile describes it"
            }) {
                connect_rig(self.port.trim().into(), self.spec.clone(), context);
                context.commands.push(Command::Back);
            }
            form.note(&match self.ports.len() {
                0 => "No serial port was found. You can type its name.".into(),
                _ => format!("Left and right step through the ports: {}.", self.ports.join(", ")),
            });
        });
    }
}
