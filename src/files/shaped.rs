//! Tables that give their shape by one of several keys, as in `sphere = { radius = 0.5 }`.
//!
//! serde cannot flatten an enum into a table and still reject unknown keys. This adaptor therefore presents
//! `sphere = …` to the spec as `shape = { sphere = … }`, an ordinary enum field.

use std::fmt;

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, Visitor};

use super::unknown;

const FIELD: &str = "shape";

/// A spec with an enum field `shape`, whose variant is written as a key of the spec's own table.
pub trait Shaped {
    /// The names of the shape's variants.
    const KEYS: &'static [&'static str];
}

/// Deserializes a list of [`Shaped`] tables. Use it with `#[serde(deserialize_with)]`.
pub fn shaped_tables<'de, D: Deserializer<'de>, T: Shaped + Deserialize<'de>>(
    list: D,
) -> Result<Vec<T>, D::Error> {
    Ok(Vec::<Table<T>>::deserialize(list)?.into_iter().map(|table| table.0).collect())
}

/// Deserializes `T` through the [`Adaptor`].
struct Table<T>(T);

impl<'de, T: Shaped + Deserialize<'de>> Deserialize<'de> for Table<T> {
    fn deserialize<D: Deserializer<'de>>(inner: D) -> Result<Self, D::Error> {
        T::deserialize(Adaptor { inner, keys: Keys { shapes: T::KEYS, fields: &[], found: None } }).map(Self)
    }
}

/// The keys that a table may have: exactly one of `shapes`, and the spec's `fields` other than `shape`.
#[derive(Clone, Copy)]
struct Keys {
    shapes: &'static [&'static str],
    fields: &'static [&'static str],
    /// The shape's key, once it has been read.
    found: Option<&'static str>,
}

impl Keys {
    fn shape_count_error<E: Error>(&self) -> E {
        E::custom(format!("give exactly one shape: `{}`", self.shapes.join("`, `")))
    }
}

/// Wraps first the table's deserializer and then the spec's visitor, in order to intercept the keys.
struct Adaptor<T> {
    inner: T,
    keys: Keys,
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Adaptor<D> {
    type Error = D::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.inner.deserialize_any(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.inner.deserialize_map(Adaptor { inner: visitor, keys: Keys { fields, ..self.keys } })
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Adaptor<V> {
    type Value = V::Value;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a table")
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<V::Value, M::Error> {
        self.inner.visit_map(Entries { map, keys: self.keys, variant: None })
    }
}

/// Checks each key as it is deserialized, so that an error gets the key's own position.
impl<'de> DeserializeSeed<'de> for Keys {
    type Value = &'static str;

    fn deserialize<D: Deserializer<'de>>(self, key: D) -> Result<&'static str, D::Error> {
        let key = String::deserialize(key)?;
        let known = || self.shapes.iter().chain(self.fields.iter().filter(|&&field| field != FIELD));
        match known().find(|&&known| known == key) {
            Some(shape) if self.found.is_some() && self.shapes.contains(shape) => {
                Err(self.shape_count_error())
            }
            Some(known) => Ok(known),
            None => Err(Error::custom(unknown("key", &key, &known().collect::<Vec<_>>()))),
        }
    }
}

/// The table's entries, with the shape's key renamed to `shape`.
struct Entries<M> {
    map: M,
    keys: Keys,
    /// The shape's key, until its value has been read.
    variant: Option<&'static str>,
}

impl<'de, M: MapAccess<'de>> MapAccess<'de> for Entries<M> {
    type Error = M::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, M::Error> {
        let Some(mut key) = self.map.next_key_seed(self.keys)? else {
            return if self.keys.found.is_some() { Ok(None) } else { Err(self.keys.shape_count_error()) };
        };
        if self.keys.shapes.contains(&key) {
            (self.keys.found, self.variant, key) = (Some(key), Some(key), FIELD);
        }
        seed.deserialize(StrDeserializer::new(key)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, M::Error> {
        match self.variant.take() {
            Some(name) => seed.deserialize(MapAccessDeserializer::new(Variant { name, map: &mut self.map })),
            None => self.map.next_value_seed(seed),
        }
    }
}

/// A map with the single entry `name`, which is the form in which serde reads an enum variant.
struct Variant<'m, M> {
    name: &'static str,
    map: &'m mut M,
}

impl<'de, M: MapAccess<'de>> MapAccess<'de> for Variant<'_, M> {
    type Error = M::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, M::Error> {
        seed.deserialize(StrDeserializer::new(self.name)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, M::Error> {
        self.map.next_value_seed(seed)
    }
}
