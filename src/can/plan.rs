//! The plan of a bus: the messages to send and to receive, resolved against a DBC file and a simulation's signals.

use std::collections::BTreeMap;
use std::fmt;

use super::checksum::Checksum;
use super::dbc::{Database, Message};
use super::defaults::{INPUT_PREFIX, default_dbc, identifier};
use super::field::{Bits, Field};
use super::frame::Frame;
use super::map::{CYCLES, MapSpec, MessageSpec};
use super::{DEFAULT_BITRATE, slcan};
use crate::console::say;
use crate::files::{Document, InputError, Location, Source, units};
use crate::signals::Direction;
use crate::sim::Simulation;

/// A signal of the simulation in a field of a message. The field's factor and offset include the change of unit.
#[derive(Clone)]
pub struct Binding {
    pub signal: String,
    pub field: Field,
    /// What the field holds, in words for the user.
    pub summary: String,
}

#[derive(Clone)]
pub struct MessagePlan {
    pub name: String,
    /// In seconds. `None` for a message that is received on events.
    pub cycle: Option<f64>,
    pub bindings: Vec<Binding>,
    pub constants: Vec<(Field, f64)>,
    /// The rolling counter, and the number of values that it takes.
    pub counter: Option<(Bits, u64)>,
    pub checksum: Option<Checksum>,
    /// The frames that are sent in turn, with their multiplexers, start values and constants set. There is at least one.
    pub pages: Vec<Frame>,
}

#[derive(Clone)]
pub struct Plan {
    pub sent: Vec<MessagePlan>,
    pub received: Vec<MessagePlan>,
    pub bitrate: u32,
}

/// The factor from a signal's unit to the one that a DBC file gives it, as makers write those.
fn unit_factor(own: &str, written: &str) -> Result<f64, String> {
    let own = if own.is_empty() { "1" } else { own };
    match written.trim() {
        "" | "-" => Ok(1.0),
        unit => units::factor(own, unit).or_else(|cause| {
            let plain = unit
                .to_lowercase()
                .replace("unit_", "")
                .replace("kilometerperhour", "km/h")
                .replace("1/min", "rpm")
                .replace("nm", "Nm");
            units::factor(own, &plain).map_err(|_| cause)
        }),
    }
}

/// Resolves one table of a map.
struct Resolver<'a> {
    message: Message<'a>,
    spec: &'a MessageSpec,
    is_sent: bool,
    /// Gives an error that has no place that of a key of the table.
    locate: &'a dyn Fn(&str, InputError) -> InputError,
}

impl Resolver<'_> {
    fn field(&self, key: &str, name: &str) -> Result<Field, InputError> {
        self.message.field(name).map(|(field, _)| field).map_err(|error| (self.locate)(key, error))
    }

    fn binding(&self, name: &str, signal: &str, simulation: &Simulation) -> Result<Binding, InputError> {
        let key = format!("signals.{name}");
        let error = |cause: String| (self.locate)(&key, InputError::new(format!("`{name}`: {cause}")));
        let (mut field, unit) = self.message.field(name).map_err(|error| (self.locate)(&key, error))?;
        let own = &simulation.signals()
            [simulation.signal_id(signal).map_err(|cause| error(cause.message().into()))?.index];
        if !self.is_sent && own.direction == Direction::Output {
            return Err(error(format!("`{signal}` is an output, and cannot be received")));
        }
        let scale = self.spec.scale.get(name).map_or_else(|| unit_factor(own.unit, unit), |&scale| Ok(scale)).map_err(|_| {
            let own = if own.unit.is_empty() { "a plain number".into() } else { format!("in {}", own.unit) };
            error(format!("it is in `{unit:.40}`, but `{signal}` is {own}; give the factor from that to it as `scale.{name}`"))
        })?;
        if matches!(unit.trim(), "" | "-")
            && !self.spec.scale.contains_key(name)
            && (!own.unit.is_empty() || field.bits.length > 1)
        {
            let range = own.range.map_or(String::new(), |[min, max]| format!(" from {min} to {max}"));
            let meaning = if own.unit.is_empty() { format!("a number{range}") } else { own.unit.into() };
            say!(
                "warning: the DBC file gives `{name}` no unit, so it is taken as {meaning}; set `scale.{name}` to confirm or change that"
            );
        }
        let summary = format!("{name} = {signal} × {}", scale as f32);
        (field.factor, field.offset) =
            (field.factor / scale, (field.offset - self.spec.offset.get(name).unwrap_or(&0.0)) / scale);
        Ok(Binding { signal: signal.into(), field, summary })
    }

    /// One frame for each setting of the multiplexers that `fields` need.
    fn pages<'f>(
        &self,
        fields: impl Iterator<Item = &'f Field>,
        constants: &[(Field, f64)],
    ) -> Result<Vec<Frame>, InputError> {
        let (mut blank, mut pages) = (self.message.blank()?, Vec::<Frame>::new());
        // A constant may be a multiplexer, and so choose the page.
        for (field, value) in constants.iter().filter(|(field, _)| field.selectors.is_empty()) {
            field.encode(&mut blank.data, *value);
        }
        let mut fields: Vec<&Field> = fields.collect();
        fields.sort_by_key(|field| std::cmp::Reverse(field.selectors.len()));
        for field in fields {
            if !pages.iter().any(|page| field.is_in(&page.data)) {
                let mut page = blank;
                field.selectors.iter().for_each(|it| it.bits.set(&mut page.data, *it.values[0].start()));
                pages.push(page);
            }
        }
        pages.extend(pages.is_empty().then_some(blank));
        let starts = self.message.signal_names().filter_map(|name| {
            Some((
                self.message.start_value(name).filter(|&raw| raw != 0.0)?,
                self.message.field(name).ok()?.0,
            ))
        });
        let starts: Vec<(Field, f64)> =
            starts.map(|(raw, field)| (Field { factor: 1.0, offset: 0.0, ..field }, raw)).collect();
        for page in &mut pages {
            let selected = page.data;
            for (field, value) in starts.iter().chain(constants).filter(|(field, _)| field.is_in(&selected)) {
                field.encode(&mut page.data, *value);
            }
            // A multiplexer's own start value must not undo the choice of the page.
            let all = self
                .message
                .signal_names()
                .filter_map(|name| self.message.field(name).ok())
                .filter(|it| it.0.is_in(&selected));
            all.flat_map(|it| it.0.selectors)
                .for_each(|it| it.bits.set(&mut page.data, it.bits.get(&selected)));
        }
        Ok(pages)
    }

    fn resolve(&self, simulation: &Simulation) -> Result<MessagePlan, InputError> {
        let (spec, name) = (self.spec, self.message.name());
        let error = |key: &str, cause: String| (self.locate)(key, InputError::new(cause));
        let bindings: Vec<Binding> = spec
            .signals
            .iter()
            .map(|(name, signal)| self.binding(name, signal, simulation))
            .collect::<Result<_, _>>()?;
        let mut always = std::collections::BTreeSet::new();
        let repeated = bindings.iter().find(|it| it.field.selectors.is_empty() && !always.insert(&it.signal));
        if let Some(Binding { signal, .. }) = repeated.filter(|_| !self.is_sent) {
            return Err(error("signals", format!("`{signal}` is received twice in `{name}`")));
        }
        let mut constants = Vec::new();
        for (name, &value) in &spec.values {
            let (key, mut data) = (format!("values.{name}"), Default::default());
            let field = self.field(&key, name)?;
            if !field.encode(&mut data, value) {
                return Err(error(
                    &key,
                    format!("the {} bits of `{name}` cannot hold {value}", field.bits.length),
                ));
            }
            constants.push((field.clone(), field.decode(&data)));
        }
        let counter = spec
            .counter
            .as_ref()
            .map(|name| Ok::<_, InputError>((name, self.field("counter", name)?)))
            .transpose()?;
        let checksum = spec
            .checksum
            .as_ref()
            .map(|it| Ok::<_, InputError>((&it.signal, self.field("checksum.signal", &it.signal)?)))
            .transpose()?;
        if let Some((name, _)) =
            counter.iter().chain(&checksum).find(|(_, field)| !field.selectors.is_empty())
        {
            return Err(self
                .message
                .error(name, "is multiplexed, so it cannot be the counter or the checksum"));
        }
        let mapped = spec
            .signals
            .keys()
            .zip(bindings.iter().map(|it| &it.field))
            .chain(spec.values.keys().zip(constants.iter().map(|it| &it.0)));
        let named: Vec<(&String, &Field)> =
            mapped.chain(counter.iter().chain(&checksum).map(|(name, field)| (*name, field))).collect();
        let pages = self.pages(named.iter().map(|it| it.1), &constants)?;
        for page in pages.iter().filter(|_| self.is_sent) {
            let present = named.iter().filter(|(_, field)| field.is_in(&page.data));
            let mut taken = present
                .clone()
                .flat_map(|(_, field)| &field.selectors)
                .fold(0, |all, it| all | u64::from_le_bytes(it.bits.mask()));
            for (name, mask) in present.map(|(name, field)| (name, u64::from_le_bytes(field.bits.mask()))) {
                if taken & mask != 0 {
                    return Err(self
                        .message
                        .error(name, "overlaps another signal that is sent, or a multiplexer"));
                }
                taken |= mask;
            }
        }
        let (cycle, step) = (spec.cycle.or(self.message.cycle()), 1.0 / simulation.rate_hz());
        match cycle {
            None if self.is_sent => {
                return Err(error(
                    "message",
                    format!("the DBC file gives `{name}` no cycle time; add `cycle = \"10 ms\"`"),
                ));
            }
            Some(cycle) if cycle > CYCLES.1 || (self.is_sent && cycle < step * (1.0 - 1e-9)) => {
                return Err(error(
                    "message",
                    format!(
                        "`{name}` has a cycle of {cycle} s, which must be from one step, {step} s, to {} s",
                        CYCLES.1
                    ),
                ));
            }
            _ => {}
        }
        let checksum = spec.checksum.as_ref().zip(checksum).map(|(spec, (_, field))| Checksum {
            bits: field.bits,
            method: spec.method,
            prefix: spec.prefix.clone(),
            suffixes: spec.suffixes.clone(),
        });
        Ok(MessagePlan {
            name: name.into(),
            cycle,
            bindings,
            constants,
            // AUTOSAR's counters leave out their highest value.
            counter: counter.map(|(_, Field { bits, limits, .. })| {
                (
                    bits,
                    bits.max()
                        .saturating_add((*limits.end() != bits.max() as f64 - 1.0 || bits.length < 3).into()),
                )
            }),
            checksum,
            pages,
        })
    }
}

impl Plan {
    /// The plan that the map at `map` gives, or else that of the default messages. `bitrate` overrides the map's.
    pub fn new(
        map: Option<&Location>,
        bitrate: Option<u32>,
        simulation: &Simulation,
    ) -> Result<Self, InputError> {
        let Some(location) = map else {
            let database =
                Database::parse(Source::from_text("the default DBC", &default_dbc(simulation.signals())))?;
            let names: BTreeMap<String, &String> =
                simulation.signals().iter().map(|it| (identifier(&it.name), &it.name)).collect();
            let table = |message: Message| MessageSpec {
                message: message.name().into(),
                signals: message.signal_names().map(|name| (name.into(), names[name].clone())).collect(),
                scale: message.signal_names().map(|name| (name.into(), 1.0)).collect(),
                ..MessageSpec::default()
            };
            let mut spec = MapSpec::default();
            (spec.receive, spec.send) =
                database.messages().map(table).partition(|it| it.message.starts_with(INPUT_PREFIX));
            return Self::resolve(&spec, &database, bitrate, simulation, &|_, error| error.located("--can"));
        };
        let document = Document::open(location, Vec::new())?;
        let spec: MapSpec = document.parse()?;
        document.validate(&spec)?;
        let locate = |key: &str, error: InputError| {
            if error.place().is_some() { error } else { error.located(document.place(key)) }
        };
        Self::resolve(
            &spec,
            &document.follow("dbc", None, &spec.dbc, Database::load)?,
            bitrate,
            simulation,
            &locate,
        )
    }

    fn resolve(
        spec: &MapSpec,
        database: &Database,
        bitrate: Option<u32>,
        simulation: &Simulation,
        locate: &dyn Fn(&str, InputError) -> InputError,
    ) -> Result<Self, InputError> {
        let mut plan = Self {
            sent: Vec::new(),
            received: Vec::new(),
            bitrate: bitrate.or(spec.bitrate).unwrap_or(DEFAULT_BITRATE),
        };
        let mut names = BTreeMap::new();
        for (tables, list, kind) in
            [(&spec.send, &mut plan.sent, "send"), (&spec.receive, &mut plan.received, "receive")]
        {
            for (index, spec) in tables.iter().enumerate() {
                let locate = |key: &str, error| locate(&format!("{kind}.{index}.{key}"), error);
                let message = database.message(&spec.message).map_err(|error| locate("message", error))?;
                if let Some(other) = names.insert(message.blank()?.id, message.name()) {
                    return Err(locate(
                        "message",
                        InputError::new(format!(
                            "the identifier of `{}` is already mapped, as `{other}`",
                            message.name()
                        )),
                    ));
                }
                list.push(
                    Resolver { message, spec, is_sent: kind == "send", locate: &locate }
                        .resolve(simulation)?,
                );
            }
        }
        if plan.load() > 1.0 {
            let (needed, rate) = (plan.load() * f64::from(plan.bitrate) / 1e3, f64::from(plan.bitrate) / 1e3);
            let cause = format!(
                "the messages need up to {needed:.0} kbit/s, but the bus has {rate} kbit/s; map fewer of them, lengthen their cycles, or raise the bit rate"
            );
            return Err(locate("bitrate", InputError::new(cause)));
        }
        Ok(plan)
    }

    /// The fraction of the bit rate that the cyclic messages take, in the worst case of bit stuffing.
    pub fn load(&self) -> f64 {
        let rates = self
            .sent
            .iter()
            .chain(&self.received)
            .filter_map(|it| Some(it.pages[0].worst_case_bits() as f64 / it.cycle?));
        rates.sum::<f64>() / f64::from(self.bitrate)
    }

    /// The baud rate that a serial line needs to carry the sent messages to an SLCAN adapter.
    pub fn serial_baud(&self) -> f64 {
        /// A start bit, eight data bits and a stop bit.
        const BITS_PER_BYTE: f64 = 10.0;
        let length = |frame: &Frame| {
            let mut line = Vec::new();
            slcan::encode(frame, &mut line);
            line.len() as f64
        };
        self.sent.iter().filter_map(|it| Some(BITS_PER_BYTE * length(&it.pages[0]) / it.cycle?)).sum()
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sent, received, load) = (self.sent.len(), self.received.len(), 100.0 * self.load());
        write!(
            out,
            "{sent} messages to send and {received} to receive, which take up to {load:.0}% of {} kbit/s",
            f64::from(self.bitrate) / 1e3
        )
    }
}
