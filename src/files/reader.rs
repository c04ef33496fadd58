//! A strict serde deserializer from a parsed TOML tree to a spec.
//!
//! The `toml` crate's own deserializer ignores the surplus items of a list that is too long, accepts a list
//! in place of a table, and does not say which key an error is in. This one does none of those.

use std::fmt;

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{self, DeserializeSeed, Expected, MapAccess, SeqAccess, Unexpected, Visitor};
use toml::Spanned;
use toml::de::{DeString, DeValue};

use super::{InputErrorKind, unknown};

pub const DECIMAL_COMMA_HINT: &str = "; if a number has a decimal comma, write a point, as in 0.52";

type Value<'a> = Spanned<DeValue<'a>>;

/// A deserialization error, which collects its key path and offset as it propagates outwards.
#[derive(Debug)]
pub struct ReadError {
    pub kind: InputErrorKind,
    cause: String,
    /// The global offset (see `Document`) of the innermost key or value in error.
    pub offset: Option<usize>,
    /// The keys and indices that lead to the error, innermost first.
    path: Vec<String>,
}

impl ReadError {
    /// Sets the offset, unless a more deeply nested value has already set it.
    fn at(mut self, offset: usize) -> Self {
        self.offset.get_or_insert(offset);
        self
    }

    /// Records that the error occurred within `value`, the entry `key` of its table or list.
    fn inside(mut self, key: impl ToString, value: &Value) -> Self {
        self.path.push(key.to_string());
        self.at(value.span().start)
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            let path: Vec<&str> = self.path.iter().rev().map(String::as_str).collect();
            write!(out, "`{:.200}`: ", path.join("."))?;
        }
        out.write_str(&self.cause)
    }
}

impl std::error::Error for ReadError {}

/// Rewords serde's description of an expected Rust type for someone who edits a TOML file.
fn in_file_terms(expected: &dyn Expected) -> String {
    match expected.to_string().as_str() {
        "f64" => "a number".into(),
        "u16" => format!("a whole number from 0 to {}", u16::MAX),
        "u32" | "u64" | "usize" => "a whole number, not negative".into(),
        "a sequence" => "a list".into(),
        "a map" => "a table".into(),
        "a boolean" => "true or false".into(),
        other if other.starts_with("struct ") => "a table".into(),
        other => other.replace("an array of length", "a list of"),
    }
}

impl de::Error for ReadError {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self { kind: InputErrorKind::Invalid, cause: cause.to_string(), offset: None, path: Vec::new() }
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Seq => "a list".into(),
            Unexpected::Map => "a table".into(),
            Unexpected::Str(text) => format!("the text \"{text:.60}\""),
            Unexpected::Bool(flag) => flag.to_string(),
            Unexpected::Signed(number) => number.to_string(),
            Unexpected::Float(number) => format!("{number:?}"),
            other => other.to_string(),
        };
        Self::custom(format!("expected {}, but found {found}", in_file_terms(expected)))
    }

    fn invalid_value(found: Unexpected, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn invalid_length(length: usize, expected: &dyn Expected) -> Self {
        Self::custom(format!("expected {}, but it has {length}", in_file_terms(expected)))
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> Self {
        Self { kind: InputErrorKind::UnknownName, ..Self::custom(unknown("key", name, known)) }
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        Self::custom(unknown("value", name, known))
    }

    fn missing_field(name: &'static str) -> Self {
        Self::custom(format!("missing key `{name}`"))
    }

    fn duplicate_field(name: &'static str) -> Self {
        Self::custom(format!("`{name}` is given twice, in two spellings"))
    }
}

/// Deserializes one value of the tree.
#[derive(Clone, Copy)]
pub struct Reader<'t, 'a> {
    value: &'t Value<'a>,
    /// Whether to ignore surplus list items and accept a list in place of a table. The first release did so,
    /// and a replay that it recorded must still load with the values that it ran with.
    is_lenient: bool,
}

impl<'t, 'a> Reader<'t, 'a> {
    pub fn new(value: &'t Value<'a>, is_lenient: bool) -> Self {
        Self { value, is_lenient }
    }

    fn read_list<'de, V: Visitor<'de>>(
        self,
        items: &'t [Value<'a>],
        visitor: V,
    ) -> Result<V::Value, ReadError> {
        let mut list = List { items, taken: 0, parent: self };
        let read = visitor.visit_seq(&mut list)?;
        if list.taken == items.len() || self.is_lenient {
            return Ok(read);
        }
        // A decimal comma, as in `0,52`, parses as two list items of which the first is an integer.
        let has_split_number = items.array_windows().any(|[whole, rest]| {
            whole.get_ref().is_integer() && (rest.get_ref().is_integer() || rest.get_ref().is_float())
        });
        let hint = if has_split_number { DECIMAL_COMMA_HINT } else { "" };
        Err(de::Error::custom(format!("expected a list of {}, but it has {}{hint}", list.taken, items.len())))
    }
}

impl<'de> de::Deserializer<'de> for Reader<'_, '_> {
    type Error = ReadError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        let too_large = || <ReadError as de::Error>::custom("this number is too large");
        match self.value.get_ref() {
            DeValue::String(text) => visitor.visit_str(text),
            DeValue::Boolean(flag) => visitor.visit_bool(*flag),
            DeValue::Integer(number) => visitor
                .visit_i64(i64::from_str_radix(number.as_str(), number.radix()).map_err(|_| too_large())?),
            DeValue::Float(number) => visitor.visit_f64(number.as_str().parse().map_err(|_| too_large())?),
            DeValue::Datetime(_) => Err(de::Error::invalid_type(Unexpected::Other("a date"), &visitor)),
            DeValue::Array(items) => self.read_list(items, visitor),
            DeValue::Table(table) => {
                visitor.visit_map(Table { entries: table.iter(), pending: None, parent: self })
            }
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, ReadError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, ReadError> {
        self.deserialize_map(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        // From a list, serde would fill a struct's fields in the order of the source code.
        if self.value.get_ref().is_array() && !self.is_lenient {
            return Err(de::Error::invalid_type(Unexpected::Seq, &visitor));
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &[&str],
        visitor: V,
    ) -> Result<V::Value, ReadError> {
        match self.value.get_ref() {
            DeValue::String(word) => visitor.visit_enum(StrDeserializer::new(word)),
            DeValue::Table(table) if table.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(Table {
                    entries: table.iter(),
                    pending: None,
                    parent: self,
                }))
            }
            _ => Err(de::Error::custom(format!("expected one of: {}", variants.join(", ")))),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        seq tuple tuple_struct identifier ignored_any
    }
}

/// Gives serde the items of a list. `taken` counts those that it has read.
struct List<'t, 'a> {
    items: &'t [Value<'a>],
    taken: usize,
    parent: Reader<'t, 'a>,
}

impl<'de> SeqAccess<'de> for List<'_, '_> {
    type Error = ReadError;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, ReadError> {
        let (index, Some(value)) = (self.taken, self.items.get(self.taken)) else { return Ok(None) };
        self.taken += 1;
        seed.deserialize(Reader { value, ..self.parent })
            .map(Some)
            .map_err(|error| error.inside(index, value))
    }
}

/// Gives serde the entries of a table.
struct Table<'t, 'a, Entries> {
    entries: Entries,
    /// The entry whose key has been read, and whose value has not.
    pending: Option<(&'t Spanned<DeString<'a>>, &'t Value<'a>)>,
    parent: Reader<'t, 'a>,
}

impl<'de, 't, 'a, Entries> MapAccess<'de> for Table<'t, 'a, Entries>
where
    Entries: Iterator<Item = (&'t Spanned<DeString<'a>>, &'t Value<'a>)>,
{
    type Error = ReadError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, ReadError> {
        self.pending = self.entries.next();
        let Some((key, _)) = self.pending else { return Ok(None) };
        seed.deserialize(StrDeserializer::<ReadError>::new(key.get_ref()))
            .map(Some)
            .map_err(|error| error.at(key.span().start))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, ReadError> {
        let (key, value) = self.pending.take().expect("serde reads a key before its value");
        seed.deserialize(Reader { value, ..self.parent }).map_err(|error| error.inside(key.get_ref(), value))
    }
}
