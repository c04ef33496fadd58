//! Signals: the named inputs and outputs of a simulation.
//!
//! Each part declares its own in a [`SignalList`], and its owner includes that list under a prefix. The simulation's
//! list becomes the one table through which telemetry, replays, expectations, fitting and the library read.

use std::panic::RefUnwindSafe;

use serde::Serialize;

use crate::physics::World;

/// A handle to a signal. It is valid in every simulation that has the same list of signals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SignalId {
    pub(crate) index: usize,
    /// A hash of all the names in the table that the index is into.
    pub(crate) table: u64,
}

/// Whether a signal is written, recorded or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Direction {
    /// It can be written, and is not in the telemetry. Reading it gives the value that the last step used.
    Input,
    /// It can only be read, and is a telemetry column.
    Output,
    /// It can be written, and is a telemetry column.
    Both,
}

/// The description of one signal.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Signal {
    /// The handle by which to read or write it.
    #[serde(skip)]
    pub id: SignalId,
    /// Its name in scripts, telemetry and expectations.
    pub name: String,
    /// Its unit, which is empty for a plain number.
    pub unit: &'static str,
    /// Whether it is written, recorded or both.
    pub direction: Direction,
    /// The lowest and the highest value that can be written. An output has no range.
    pub range: Option<[f64; 2]>,
    /// What it means, with its sign convention.
    pub description: &'static str,
    /// Its name with placeholders, such as `axleN_SIDE_speed`, and its heading, for the reference page.
    #[serde(skip)]
    pub(crate) pattern: String,
    #[serde(skip)]
    pub(crate) group: &'static str,
}

/// Computes a signal's present value from the part `P` that declared it. It must not allocate.
pub trait Getter<P>: Fn(&P, &World) -> f64 + Send + Sync + RefUnwindSafe + 'static {}

impl<P, F: Fn(&P, &World) -> f64 + Send + Sync + RefUnwindSafe + 'static> Getter<P> for F {}

/// The signals of a part of type `P`, in telemetry order.
pub struct SignalList<P> {
    group: &'static str,
    pub entries: Vec<(Signal, Box<dyn Getter<P>>)>,
}

impl<P: 'static> SignalList<P> {
    /// `group` is the heading under which the reference page lists the signals declared here.
    pub fn new(group: &'static str) -> Self {
        Self { group, entries: Vec::new() }
    }

    /// Declares an output.
    pub fn output(
        mut self,
        name: &str,
        unit: &'static str,
        description: &'static str,
        get: impl Getter<P>,
    ) -> Self {
        let (id, direction, range, group) = (SignalId::default(), Direction::Output, None, self.group);
        let signal = Signal {
            id,
            name: name.into(),
            unit,
            direction,
            range,
            description,
            pattern: name.into(),
            group,
        };
        self.entries.push((signal, Box::new(get)));
        self
    }

    /// Declares a dimensionless signal that can be written within `range`.
    pub fn input(
        self,
        name: &str,
        direction: Direction,
        range: [f64; 2],
        description: &'static str,
        get: impl Getter<P>,
    ) -> Self {
        let mut list = self.output(name, "", description, get);
        let (signal, _) = list.entries.last_mut().expect("it was just added");
        (signal.direction, signal.range) = (direction, Some(range));
        list
    }

    /// Declares three outputs, whose names are `stem` followed by `x`, `y` and `z`.
    pub fn vector(
        self,
        stem: &str,
        unit: &'static str,
        descriptions: [&'static str; 3],
        get: impl Fn(&P, &World) -> [f64; 3] + Copy + Send + Sync + RefUnwindSafe + 'static,
    ) -> Self {
        (0..3).fold(self, |list, axis| {
            let name = format!("{stem}{}", ["x", "y", "z"][axis]);
            list.output(&name, unit, descriptions[axis], move |part, world| get(part, world)[axis])
        })
    }

    /// Puts `prefix` before every name, and `pattern` before every name on the reference page.
    pub fn prefixed(mut self, prefix: &str, pattern: &str) -> Self {
        for (signal, _) in &mut self.entries {
            signal.name.insert_str(0, prefix);
            signal.pattern.insert_str(0, pattern);
        }
        self
    }

    /// Appends more signals of the same part.
    pub fn append(mut self, other: Self) -> Self {
        self.entries.extend(other.entries);
        self
    }

    /// Appends the signals of a component of this part, which `locate` finds within it.
    pub fn include<C: 'static>(
        mut self,
        component: SignalList<C>,
        locate: impl Fn(&P) -> &C + Copy + Send + Sync + RefUnwindSafe + 'static,
    ) -> Self {
        for (signal, get) in component.entries {
            self.entries.push((signal, Box::new(move |part: &P, world: &World| get(locate(part), world))));
        }
        self
    }
}
