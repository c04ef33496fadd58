//! Reads a DBC file. Only the messages that a map uses are checked in depth, since real files have flawed ones.

use std::collections::BTreeMap;

use can_dbc::{
    AttributeValue, ByteOrder, Dbc, DbcError, MultiplexIndicator, NumericValue, SignalExtendedValueType,
    ValueType,
};

use super::field::{Bits, Encoding, Field, Selector};
use super::frame::{Frame, FrameId, MAX_EXTENDED_ID, MAX_LENGTH, MAX_STANDARD_ID};
use crate::files::{InputError, Location, Source};

const SIZE_LIMIT_MIB: u64 = 16;
/// Multiplexers may be nested this deep.
const MAX_NESTING: usize = 8;
/// The attributes that are used: a message's cycle time in milliseconds, and a signal's raw value at the start.
const CYCLE_TIME: &str = "GenMsgCycleTime";
const START_VALUE: &str = "GenSigStartValue";
/// The statements that only describe things for people and for other tools.
const UNUSED_STATEMENTS: [&str; 14] = [
    "CM_",
    "VAL_",
    "VAL_TABLE_",
    "BA_",
    "BA_DEF_",
    "BA_DEF_DEF_",
    "BA_REL_",
    "BA_DEF_REL_",
    "BA_DEF_DEF_REL_",
    "BO_TX_BU_",
    "SIG_GROUP_",
    "EV_",
    "ENVVAR_DATA_",
    "VERSION",
];

pub struct Database {
    source: Source,
    dbc: Dbc,
    /// For each message, the line that defines it, its identifier as written, and the line of each of its signals.
    places: Vec<(usize, u32, Vec<usize>)>,
    by_name: BTreeMap<String, usize>,
}

/// A message of a database.
#[derive(Clone, Copy)]
pub struct Message<'a> {
    database: &'a Database,
    index: usize,
}

fn first_word(line: &str) -> &str {
    line.trim_start().split([' ', '\t', ':']).next().unwrap_or_default()
}

/// `text` with the statements that are not used blanked out, line by line. Tools and people write those loosely.
fn used_statements(text: &str) -> String {
    let (mut kept, mut is_in_string, mut is_skipping) = (String::with_capacity(text.len()), false, false);
    for line in text.lines() {
        let word = first_word(line);
        if !is_in_string && word.ends_with('_') | UNUSED_STATEMENTS.contains(&word) {
            let has_used_attribute = ["BA_", "BA_DEF_DEF_"].contains(&word)
                && [CYCLE_TIME, START_VALUE].iter().any(|name| line.contains(&format!("\"{name}\"")));
            is_skipping = UNUSED_STATEMENTS.contains(&word) && !has_used_attribute;
        }
        // The list after `NS_` has the same words, each alone on its line.
        is_skipping &= is_in_string || line.trim() != word || word.is_empty() || !word.ends_with('_');
        is_in_string ^= is_skipping && (line.matches('"').count() - line.matches("\\\"").count()) % 2 == 1;
        kept += if is_skipping { "" } else { line };
        kept.push('\n');
    }
    kept
}

fn number(value: &AttributeValue) -> Option<f64> {
    match value {
        &AttributeValue::Uint(number) => Some(number as f64),
        &AttributeValue::Int(number) => Some(number as f64),
        &AttributeValue::Double(number) => Some(number),
        AttributeValue::String(text) => text.parse().ok(),
    }
}

impl Database {
    pub fn load(location: &Location) -> Result<Self, InputError> {
        Self::parse(location.read(SIZE_LIMIT_MIB)?)
    }

    pub fn parse(source: Source) -> Result<Self, InputError> {
        let text = used_statements(&source.text);
        let dbc = Dbc::try_from(&*text).map_err(|error| {
            let line = match &error {
                DbcError::Pest(error) => error.to_string().split([' ', ':']).find_map(|word| word.parse().ok()),
                // The other errors have no place, so find the first statement that fails by itself.
                _ => (1..).zip(text.lines()).find_map(|(number, line)| {
                    let alone = format!("{}{line}\n", if first_word(line) == "SG_" { "BO_ 1 M: 8 N\n" } else { "" });
                    (Dbc::try_from(&*alone).err().as_ref() == Some(&error)).then_some(number)
                }),
            };
            let written = source.text.lines().nth(line.unwrap_or(1) - 1).unwrap_or_default().trim();
            let name = |rank: usize| written.split([' ', '\t', ':']).filter(|word| !word.is_empty()).nth(rank).unwrap_or_default();
            let cause = match first_word(written) {
                "SG_" => format!("the signal `{:.60}` is not in the form `SG_ Name : 0|8@1+ (1,0) [0|255] \"unit\" Receiver`", name(1)),
                "BO_" => format!("the message `{:.60}` is not in the form `BO_ 100 Name: 8 Sender`", name(2)),
                _ => format!("`{written:.80}` is not a statement of a DBC file, or lacks its semicolon"),
            };
            source.error_on_line(line.unwrap_or(1), cause)
        })?;
        let mut places: Vec<(usize, u32, Vec<usize>)> = Vec::new();
        for (number, line) in (1..).zip(text.lines()) {
            match (first_word(line), line.split_whitespace().nth(1), places.last_mut()) {
                ("BO_", Some(id), _) => places.push((number, id.parse().unwrap_or(u32::MAX), Vec::new())),
                ("SG_", Some(_), Some((.., signals))) => signals.push(number),
                _ => {}
            }
        }
        if dbc.messages.is_empty()
            || !places.iter().map(|it| it.2.len()).eq(dbc.messages.iter().map(|it| it.signals.len()))
        {
            return Err(source.error_on_line(
                1,
                "a DBC file needs messages (`BO_`), each with its signals (`SG_`) on lines of their own",
            ));
        }
        let by_name = dbc
            .messages
            .iter()
            .enumerate()
            .rev()
            .map(|(index, message)| (message.name.clone(), index))
            .collect();
        Ok(Self { source, dbc, places, by_name })
    }

    pub fn messages(&self) -> impl Iterator<Item = Message<'_>> {
        (0..self.places.len()).map(|index| Message { database: self, index })
    }

    pub fn message(&self, name: &str) -> Result<Message<'_>, InputError> {
        let unknown = || InputError::unknown("message", name, &self.by_name.keys().collect::<Vec<_>>());
        self.by_name.get(name).map(|&index| Message { database: self, index }).ok_or_else(unknown)
    }

    fn default_of(&self, attribute: &str) -> Option<f64> {
        self.dbc.attribute_defaults.iter().find(|it| it.name == attribute).and_then(|it| number(&it.value))
    }
}

impl<'a> Message<'a> {
    fn definition(&self) -> &'a can_dbc::Message {
        &self.database.dbc.messages[self.index]
    }

    pub fn name(&self) -> &'a str {
        &self.definition().name
    }

    pub fn signal_names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.definition().signals.iter().map(|signal| &*signal.name)
    }

    /// A frame of this message whose data are all zero.
    pub fn blank(&self) -> Result<Frame, InputError> {
        const EXTENDED_FLAG: u32 = 1 << 31;
        let (&(line, written, _), name, length) =
            (&self.database.places[self.index], self.name(), self.definition().size);
        // Some files leave the flag off an identifier that needs 29 bits.
        let id = FrameId { number: written & !EXTENDED_FLAG, is_extended: written > MAX_STANDARD_ID };
        let cause = if id.number > MAX_EXTENDED_ID {
            format!("the identifier of `{name}` has more than 29 bits")
        } else if length > MAX_LENGTH as u64 {
            format!(
                "`{name}` has {length} bytes, which needs CAN FD; grouser speaks classic CAN, with at most {MAX_LENGTH}"
            )
        } else {
            return Ok(Frame { id, length: length as usize, data: Default::default() });
        };
        Err(self.database.source.error_on_line(line, cause))
    }

    /// The cycle time, s, or `None` for a message that is sent on events.
    pub fn cycle(&self) -> Option<f64> {
        let mut values = self.database.dbc.attribute_values_message.iter();
        let own = values
            .find(|it| it.name == CYCLE_TIME && it.message_id == self.definition().id)
            .and_then(|it| number(&it.value));
        own.or(self.database.default_of(CYCLE_TIME))
            .filter(|&time| time > 0.0)
            .map(|milliseconds| milliseconds / 1e3)
    }

    /// The raw value that a signal has when nothing sets it.
    pub fn start_value(&self, name: &str) -> Option<f64> {
        let mut values = self.database.dbc.attribute_values_signal.iter();
        let own = values.find(|it| {
            it.name == START_VALUE && it.message_id == self.definition().id && it.signal_name == name
        });
        own.and_then(|it| number(&it.value)).or(self.database.default_of(START_VALUE))
    }

    /// An error at the line of the signal called `name`, which the message has.
    pub fn error(&self, name: &str, cause: &str) -> InputError {
        let line = self.database.places[self.index].2
            [self.signal_names().position(|other| other == name).unwrap_or(0)];
        self.database.source.error_on_line(line, format!("the signal `{name}` of `{}` {cause}", self.name()))
    }

    /// The field and the unit of a signal. The error for a name that the message lacks has no place.
    pub fn field(&self, name: &str) -> Result<(Field, &'a str), InputError> {
        self.nested_field(name, 0)
    }

    fn nested_field(&self, name: &str, depth: usize) -> Result<(Field, &'a str), InputError> {
        let (message, dbc) = (self.definition(), &self.database.dbc);
        let unknown = || {
            InputError::unknown(
                &format!("signal of `{}`,", self.name()),
                name,
                &self.signal_names().collect::<Vec<_>>(),
            )
        };
        let signal = message.signals.iter().find(|signal| signal.name == name).ok_or_else(unknown)?;
        let bits = Bits::new(
            signal.start_bit,
            signal.size,
            signal.byte_order == ByteOrder::BigEndian,
            self.blank()?.length,
        );
        let bits = bits.ok_or_else(|| {
            self.error(name, &format!("does not lie within the message's {} bytes", message.size))
        })?;
        let kind = dbc
            .signal_extended_value_type_list
            .iter()
            .find(|it| it.message_id == message.id && it.signal_name == name);
        let encoding = match (kind.map(|it| it.signal_extended_value_type), bits.length) {
            (Some(SignalExtendedValueType::IEEEfloat32Bit), 32)
            | (Some(SignalExtendedValueType::IEEEdouble64bit), 64) => Encoding::Float,
            (None | Some(SignalExtendedValueType::SignedOrUnsignedInteger), _)
                if signal.value_type == ValueType::Signed =>
            {
                Encoding::Signed
            }
            (None | Some(SignalExtendedValueType::SignedOrUnsignedInteger), _) => Encoding::Unsigned,
            (_, length) => return Err(self.error(name, &format!("is a float, but has {length} bits"))),
        };
        if !signal.factor.is_normal() || !signal.offset.is_finite() {
            return Err(self.error(
                name,
                &format!("has a factor of {} and an offset of {}", signal.factor, signal.offset),
            ));
        }
        let extended =
            dbc.extended_multiplex.iter().find(|it| it.message_id == message.id && it.signal_name == name);
        let multiplexer = match (extended, signal.multiplexer_indicator) {
            (Some(it), _) => Some((
                &it.multiplexor_signal_name,
                it.mappings.iter().map(|it| it.min_value..=it.max_value).collect(),
            )),
            (
                _,
                MultiplexIndicator::MultiplexedSignal(value)
                | MultiplexIndicator::MultiplexorAndMultiplexedSignal(value),
            ) => {
                let found = message
                    .signals
                    .iter()
                    .find(|it| it.multiplexer_indicator == MultiplexIndicator::Multiplexor);
                Some((
                    &found
                        .ok_or_else(|| {
                            self.error(name, "is multiplexed, but the message has no multiplexer")
                        })?
                        .name,
                    vec![value..=value],
                ))
            }
            _ => None,
        };
        let mut selectors = Vec::new();
        if let Some((multiplexer, values)) = multiplexer {
            if depth == MAX_NESTING || self.signal_names().all(|other| other != multiplexer) {
                return Err(self.error(name, "has a multiplexer that is missing, or that depends on itself"));
            }
            let Field { bits, selectors: outer, .. } = self.nested_field(multiplexer, depth + 1)?.0;
            let selector = Selector { bits, values };
            if selector.values.is_empty()
                || selector.values.iter().any(|it| it.is_empty() || *it.start() > bits.max())
            {
                return Err(self.error(
                    name,
                    &format!("needs a value that its multiplexer `{multiplexer}` cannot have"),
                ));
            }
            selectors.extend(outer.into_iter().chain([selector]));
        }
        let physical = [&signal.min, &signal.max].map(|limit| match *limit {
            NumericValue::Uint(limit) => limit as f64,
            NumericValue::Int(limit) => limit as f64,
            NumericValue::Double(limit) => limit,
        });
        let [min, max] = physical.map(|limit| (limit - signal.offset) / signal.factor);
        let limits =
            if min == max { f64::MIN..=f64::MAX } else { min.min(max).round()..=min.max(max).round() };
        Ok((
            Field { bits, encoding, factor: signal.factor, offset: signal.offset, limits, selectors },
            &signal.unit,
        ))
    }
}
