//! Signals: the named inputs and outputs of a simulation.
//!
//! Each part, such as an engine or an axle, declares its signals in a [`SignalList`], and the part's owner
//! includes that list under a prefix. The top-level list becomes the simulation's signal table, through which
//! telemetry, replays, expectations, fitting and library users all read.

use std::panic::RefUnwindSafe;

use serde::Serialize;

use crate::physics::World;

/// A handle to a signal. It is valid in every simulation that has the same list of signals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SignalId {
    /// The signal's index in its simulation's signal table.
    pub(crate) index: usize,
    /// A hash of all the names in that table, which detects an id from a simulation with other signals.
    pub(crate) table: u64,
}

/// Whether a signal can be written, is recorded in the telemetry, or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Direction {
    /// The signal can be written, and is not recorded. Reading it gives the value that the last step used.
    Input,
    /// The signal is read-only, and is a telemetry column.
    Output,
    /// The signal can be written, and is a telemetry column.
    Both,
}

/// Describes one named input or output of a simulation.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Signal {
    /// The handle with which to read or write the signal.
    #[serde(skip)]
    pub id: SignalId,
    /// The signal's name in scripts, telemetry and expectations.
    pub name: String,
    /// The signal's unit, such as `m/s`. It is empty for a dimensionless signal.
    pub unit: &'static str,
    /// Whether the signal can be written, is recorded in the telemetry, or both.
    pub direction: Direction,
    /// The `[min, max]` of the values that can be written, or `None` for a read-only signal.
    pub range: Option<[f64; 2]>,
    /// What the signal means, with its sign convention.
    pub description: &'static str,
    /// The name with placeholders, such as `axleN_SIDE_speed`, as the signal reference page lists it.
    #[serde(skip)]
    pub(crate) pattern: String,
    /// The heading under which the reference page lists the signal.
    #[serde(skip)]
    pub(crate) group: &'static str,
    /// The edition of the table that added the signal; see [`SignalList::since`].
    #[serde(skip)]
    pub(crate) edition: u32,
    /// Where a written value goes, or `None` for a read-only signal.
    #[serde(skip)]
    pub(crate) target: Option<InputTarget>,
}

/// The place that holds the value written to an input signal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct InputTarget {
    /// The vehicle's index in the simulation.
    pub vehicle: usize,
    /// The input's slot in that vehicle's `InputOverrides`.
    pub slot: usize,
}

/// Computes a signal's current value from the part `P` that declared it. It must not allocate.
pub trait Getter<P>: Fn(&P, &World) -> f64 + Send + Sync + RefUnwindSafe + 'static {}

impl<P, F: Fn(&P, &World) -> f64 + Send + Sync + RefUnwindSafe + 'static> Getter<P> for F {}

/// The signals of a part of type `P`, in the order of their declaration.
pub struct SignalList<P> {
    group: &'static str,
    pub entries: Vec<(Signal, Box<dyn Getter<P>>)>,
}

impl<P: 'static> SignalList<P> {
    /// Creates an empty list. `group` is the reference page's heading for the signals declared in it.
    pub fn new(group: &'static str) -> Self {
        Self { group, entries: Vec::new() }
    }

    /// Declares a read-only signal, whose value `get` computes.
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
            edition: 1,
            target: None,
        };
        self.entries.push((signal, Box::new(get)));
        self
    }

    /// Marks the signal just declared as an addition of this `edition`; the first release's are edition 1.
    /// The table is sorted by edition, so that a new column never moves one that has been released.
    pub fn since(mut self, edition: u32) -> Self {
        self.entries.last_mut().expect("a signal has been declared").0.edition = edition;
        self
    }

    /// Declares a dimensionless signal that can be written within `range`. A written value goes to `slot` of
    /// the vehicle's `InputOverrides`.
    pub fn input(
        self,
        name: &str,
        slot: usize,
        direction: Direction,
        range: [f64; 2],
        description: &'static str,
        get: impl Getter<P>,
    ) -> Self {
        debug_assert!(direction != Direction::Output, "a signal with a range must be writable");
        let mut list = self.output(name, "", description, get);
        let (signal, _) = list.entries.last_mut().expect("it was just added");
        (signal.direction, signal.range) = (direction, Some(range));
        signal.target = Some(InputTarget { vehicle: 0, slot });
        list
    }

    /// Sets the unit of the signal just declared.
    pub fn with_unit(mut self, unit: &'static str) -> Self {
        self.entries.last_mut().expect("a signal has been declared").0.unit = unit;
        self
    }

    /// Directs every input of the list to the simulation's vehicle of this index.
    pub fn of_vehicle(mut self, index: usize) -> Self {
        let targets = self.entries.iter_mut().filter_map(|(signal, _)| signal.target.as_mut());
        targets.for_each(|target| target.vehicle = index);
        self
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

    /// Prepends `prefix` to every signal's name, and `pattern` to its name on the reference page.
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

    /// Appends the signals of one of this part's components. `locate` maps the part to that component.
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
