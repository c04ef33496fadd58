//! The buttons of gamepads and wheels as the window sees them, and their fixed meanings in its menus.

/// A command in a menu or a panel. These cannot be rebound, so no profile can leave a device without them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MenuInput {
    Up,
    Down,
    Left,
    Right,
    Accept,
    Back,
    PageUp,
    PageDown,
}

/// Which part of the window the keys and buttons go to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(not(feature = "view"), allow(dead_code))]
pub enum Focus {
    #[default]
    Driving,
    /// The tuning panel. The drive goes on, but the buttons that work the panel do nothing else.
    Panel,
    /// The menu. The drive is suspended.
    Menu,
}

/// A physical control.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Control {
    /// A gamepad's button or half axis, by its name in a control profile.
    Pad(&'static str),
    /// A calibrated device's button: its vendor and product ids, its key code and its meaning in a menu.
    Button([u16; 2], u16, Option<MenuInput>),
    /// One direction of a calibrated wheel's hat switch.
    Hat(MenuInput),
}

impl Control {
    /// What the control means while the window has this `focus`. The sticks steer, and the bumpers shift, until the menu
    /// is open.
    pub fn menu_input(self, focus: Focus) -> Option<MenuInput> {
        let name = match self {
            _ if focus == Focus::Driving => return None,
            Self::Pad(name) => name,
            Self::Button(.., input) => return input,
            Self::Hat(input) => return Some(input),
        };
        Some(match (name, focus) {
            ("DPadUp", _) | ("LeftStickY+", Focus::Menu) => MenuInput::Up,
            ("DPadDown", _) | ("LeftStickY-", Focus::Menu) => MenuInput::Down,
            ("DPadLeft", _) | ("LeftStickX-", Focus::Menu) => MenuInput::Left,
            ("DPadRight", _) | ("LeftStickX+", Focus::Menu) => MenuInput::Right,
            ("South", _) => MenuInput::Accept,
            ("East", _) => MenuInput::Back,
            ("LeftTrigger", Focus::Menu) => MenuInput::PageUp,
            ("RightTrigger", Focus::Menu) => MenuInput::PageDown,
            _ => return None,
        })
    }
}
