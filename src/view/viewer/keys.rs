//! The window's keys: which part of the interface gets each, and their names.

use kiss3d::egui;
use kiss3d::event::{Key, Modifiers};

use super::Viewer;
use crate::input::{Action, Focus, MenuInput, Message, key_names};
use crate::view::controls::Device;
use crate::view::menu::Command;
use crate::view::ui::{FormInput, is_on_text_row};

/// The keys besides letters and digits with which a name or a path may begin.
const PATH_KEYS: [Key; 5] = [Key::Slash, Key::Backslash, Key::Period, Key::Minus, Key::Grave];

/// A key's name in a control profile.
fn name_of(key: Key) -> String {
    if key == Key::Back { "Backspace".into() } else { format!("{key:?}").trim_start_matches("Key").into() }
}

fn menu_input_of(key: Key) -> Option<MenuInput> {
    Some(match key {
        Key::Up => MenuInput::Up,
        Key::Down => MenuInput::Down,
        Key::Left => MenuInput::Left,
        Key::Right => MenuInput::Right,
        Key::PageUp => MenuInput::PageUp,
        Key::PageDown => MenuInput::PageDown,
        Key::Return | Key::NumpadEnter => MenuInput::Accept,
        Key::Escape => MenuInput::Back,
        _ => return None,
    })
}

impl Viewer {
    pub(super) fn release_key(&mut self, key: Key) {
        self.input.held_keys.remove(&key);
        self.set_key(key, 0.0);
    }

    /// Gives a key to the first of these that wants it: a text field, a wait for a binding, the menu or the panel, and
    /// the control profile.
    pub(super) fn press_key(&mut self, key: Key, modifiers: Modifiers) {
        let (is_repeat, focus) = (!self.input.held_keys.insert(key), self.focus());
        self.setup.controls.active = Device::Keyboard;
        let (context, is_character) = (
            self.canvas.context().clone(),
            key == Key::Back || name_of(key).len() == 1 || PATH_KEYS.contains(&key),
        );
        if is_character
            && !is_repeat
            && !context.text_edit_focused()
            && is_on_text_row(&context)
            && !modifiers.contains(Modifiers::Control)
        {
            self.navigate(FormInput {
                command: Some(MenuInput::Accept),
                is_from_keyboard: true,
                is_coarse: false,
            });
        }
        if context.text_edit_focused() {
            if ![Key::Up, Key::Down].contains(&key) {
                return self.type_key(key, modifiers, is_repeat);
            }
            // What has been typed must reach the field before that loses the keyboard.
            self.run_pass(FormInput::default());
            context.memory_mut(|memory| memory.stop_text_input());
        }
        let command = menu_input_of(key).filter(|_| focus != Focus::Driving);
        if is_repeat && command.is_none_or(|command| [MenuInput::Accept, MenuInput::Back].contains(&command))
        {
            return;
        }
        if let Some(action) = self.setup.controls.capture.take() {
            return self.bind_key(action, key);
        }
        match key {
            _ if command.is_some() => self.navigate(FormInput {
                command,
                is_from_keyboard: true,
                is_coarse: modifiers.contains(Modifiers::Shift),
            }),
            Key::F2 if focus == Focus::Panel => {
                self.drive.panel.save().unwrap_or_else(|cause| (self.setup.notifier)(cause, true))
            }
            Key::Delete if focus == Focus::Panel => self.drive.panel.restore_stock(),
            Key::Z
                if focus == Focus::Panel && modifiers.intersects(Modifiers::Control | Modifiers::Super) =>
            {
                self.drive.panel.undo()
            }
            Key::Escape if self.shows_help => self.shows_help = false,
            // Escape opens the menu even under a profile that does not mention it.
            Key::Escape
                if !self.setup.controls.keys.controls.values().flatten().any(|name| name == "Escape") =>
            {
                self.handle_action(Action::Menu)
            }
            _ => self.set_key(key, 1.0),
        }
    }

    /// Sets a key's level in the control profile's bindings, and carries out what is bound to it.
    fn set_key(&mut self, key: Key, level: f64) {
        let actions = self.setup.controls.keys.set(&name_of(key), level);
        actions.into_iter().for_each(|action| self.handle_action(action));
        self.send(Message::Keyboard(self.setup.controls.keys.analogue_input()));
    }

    fn bind_key(&mut self, action: Action, key: Key) {
        let name = name_of(key);
        let outcome = match key {
            Key::Escape => return,
            _ if key_names().contains(&name) => {
                self.setup.controls.bind(action, Device::Keyboard, &name, &mut self.setup.settings)
            }
            _ => Err(format!("the key {name} cannot be bound")),
        };
        self.carry_out(Command::Notify(outcome));
    }

    fn type_key(&mut self, key: Key, held: Modifiers, is_repeat: bool) {
        let name = if key == Key::NumpadEnter { "Enter".into() } else { name_of(key) };
        // The Enter that opened the field may still be held.
        let Some(key) = egui::Key::from_name(&name).filter(|&key| !(is_repeat && key == egui::Key::Enter))
        else {
            return;
        };
        let (shift, ctrl) = (held.contains(Modifiers::Shift), held.contains(Modifiers::Control));
        let modifiers = egui::Modifiers {
            shift,
            ctrl,
            command: ctrl || held.contains(Modifiers::Super),
            ..Default::default()
        };
        // Text that was typed before a key which ends the typing must reach the field first.
        let ends_typing = [egui::Key::Enter, egui::Key::Escape, egui::Key::Tab].contains(&key);
        if ends_typing {
            self.run_pass(FormInput::default());
        }
        self.input.events.extend([true, false].map(|pressed| egui::Event::Key {
            key,
            physical_key: None,
            pressed,
            repeat: false,
            modifiers,
        }));
        if ends_typing {
            self.navigate(FormInput::default());
        }
    }
}
