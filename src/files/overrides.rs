//! `--set KEY=VALUE` overrides, which edit a parsed TOML tree before it is deserialized into a spec.

use std::str::FromStr;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::layers::{items_at, map_offsets};

/// One `KEY=VALUE` setting. The key is a dotted path, in which `*` selects every item of a list.
#[derive(Clone, Debug)]
pub struct Override {
    /// The whole setting as the user typed it, for messages and replays.
    pub text: String,
    path: Vec<String>,
    value: String,
}

impl FromStr for Override {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const MAX_DEPTH: usize = 16;
        let malformed = || "expected KEY=VALUE, as in vehicle.chassis.mass=1800".to_owned();
        let (key, value) = text.split_once('=').ok_or_else(malformed)?;
        // `axle[0].track` and `axle.0.track` are the same key.
        let key = key.replace('[', ".").replace(']', "");
        let path: Vec<String> = key.split('.').map(|part| part.trim().to_owned()).collect();
        if path.iter().any(String::is_empty) || path.len() > MAX_DEPTH || value.trim().is_empty() {
            return Err(malformed());
        }
        Ok(Self { text: text.into(), path, value: value.trim().into() })
    }
}

impl Override {
    /// Strips the prefix `section.` from the key, which makes it relative to that section's file. `None` if
    /// the key has no such prefix.
    pub fn for_section(&self, section: &str) -> Option<Self> {
        let (first, rest) = self.path.split_first()?;
        (first == section && !rest.is_empty()).then(|| Self { path: rest.to_vec(), ..self.clone() })
    }

    /// The key as a dotted path.
    pub fn key(&self) -> String {
        self.path.join(".")
    }

    /// Whether this override sets the dotted `key`, a table that encloses it, or a part of it.
    pub fn covers(&self, key: &str) -> bool {
        self.path.iter().zip(key.split('.')).all(|(ours, part)| ours == part || ours == "*")
    }

    pub fn value(&self) -> &str {
        &self.value
    }

    /// Applies the override to a tree. Every key and value that it adds gets the global offset `offset`, so
    /// that errors can be traced to this override.
    pub(super) fn apply<'a>(&'a self, root: &mut DeValue<'a>, offset: usize) -> Result<(), String> {
        // A value that is not valid TOML is taken as a string, so `--set terrain=flat` needs no quotes.
        let value = DeValue::parse(&self.value)
            .map_or_else(|_| DeValue::String(self.value.as_str().into()), Spanned::into_inner);
        set(root, &self.path, &map_offsets(Spanned::new(0..0, value), &|_| offset))
    }
}

/// Sets `value` at `path` below `node`, and creates any missing tables.
fn set<'a>(node: &mut DeValue<'a>, path: &'a [String], value: &Spanned<DeValue<'a>>) -> Result<(), String> {
    let (key, rest) = path.split_first().expect("a key has at least one part");
    let descend = |child: &mut Spanned<DeValue<'a>>| {
        if rest.is_empty() {
            *child = value.clone();
            return Ok(());
        }
        set(child.get_mut(), rest, value)
    };
    match node {
        DeValue::Table(table) => {
            let empty = Spanned::new(value.span(), DeValue::Table(DeTable::new()));
            descend(table.entry(Spanned::new(value.span(), key.as_str().into())).or_insert(empty))
        }
        DeValue::Array(items) => items_at(items, key)?.iter_mut().try_for_each(descend),
        other => Err(format!("`{key}` cannot be set inside a {}", other.type_str())),
    }
}
