//! Loads a TOML file into a spec: merges the files that it extends, applies overrides, converts units and
//! validates. Every key keeps its source position for error messages.

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::check::MAX_MAGNITUDE;
use super::layers::{ErrorAtOffset, map_offsets, merge_into, remove_listed};
use super::quantities::{Number, find_quantities, list_numbers};
use super::reader::{DECIMAL_COMMA_HINT, Reader};
use super::{Check, InputError, Kind, Location, Override, Schema, Source, Validate};

pub(super) const SIZE_LIMIT_MIB: u64 = 8;
const NEWEST_FORMAT: &str = "1";
const MAX_LAYERS: usize = 16;
/// A single *global offset* identifies the origin of any value. Layer `i` owns the offsets from `i *
/// LAYER_SPAN`, and override `j` has the offset `FIRST_OVERRIDE + j`.
const LAYER_SPAN: usize = 1 << 25;
const FIRST_OVERRIDE: usize = MAX_LAYERS * LAYER_SPAN;

/// The text of a TOML file and of the files that it extends, with the `--set` overrides for it.
pub struct Document {
    /// The file itself, the one that it extends, and so on.
    layers: Vec<Source>,
    overrides: Vec<Override>,
    /// Gives the unit of each key. Without a schema, numbers cannot be written with units.
    schema: Option<&'static Schema>,
}

impl Document {
    pub fn open(location: &Location, overrides: Vec<Override>) -> Result<Self, InputError> {
        Ok(Self::new(location.read(SIZE_LIMIT_MIB)?, overrides))
    }

    pub fn new(source: Source, overrides: Vec<Override>) -> Self {
        Self { layers: vec![source], overrides, schema: None }
    }

    /// Loads the chain of files named by `extends`, and enables units as `schema` declares them.
    pub fn extended(mut self, kind: Kind, schema: &'static Schema) -> Result<Self, InputError> {
        if let Some(index) =
            self.overrides.iter().position(|setting| ["extends", "remove"].contains(&&*setting.key()))
        {
            return Err(self.error_at(FIRST_OVERRIDE + index, "this key can be given only in a file"));
        }
        loop {
            let last = self.layers.len() - 1;
            let tree = self.layer(last)?;
            let Some(base) = tree.get_ref().get("extends") else {
                let remove_error = tree
                    .get_ref()
                    .get("remove")
                    .map(|list| self.error_at(list.span().start, "`remove` needs `extends`"));
                return remove_error.map_or(Ok(Self { schema: Some(schema), ..self }), Err);
            };
            let error_at_extends = |cause: String| self.error_at(base.span().start, cause);
            let name = base.get_ref().as_str().ok_or_else(|| {
                error_at_extends(format!("`extends` must be the name or path of one {}", kind.noun()))
            })?;
            if self.layers.len() == MAX_LAYERS {
                return Err(error_at_extends(format!(
                    "files extend each other in a circle, or more than {MAX_LAYERS} deep"
                )));
            }
            let source = Location::find(kind, name, Some(&self.layers[last].location))
                .and_then(|base| base.read(SIZE_LIMIT_MIB));
            let source =
                source.map_err(|error| error_at_extends(error.message().into()).of_kind(error.kind()))?;
            self.layers.push(source);
        }
    }

    pub fn location(&self) -> &Location {
        &self.layers[0].location
    }

    /// The file at the end of the chain of `extends`.
    pub fn base_location(&self) -> &Location {
        &self.layers[self.layers.len() - 1].location
    }

    /// Deserializes the merged tree into a spec, and validates it.
    pub fn parse<T: DeserializeOwned + Validate>(&self) -> Result<T, InputError> {
        // The tree borrows its numbers as text, so the converted quantities' digits must outlive it.
        let mut digits = Vec::new();
        let (mut tree, mut quantities) = (self.tree()?, Vec::new());
        if let Some(schema) = self.schema {
            find_quantities(&mut tree, &schema.root, Default::default(), &mut quantities)
                .map_err(|error| self.locate(error))?;
        }
        digits.extend(quantities.iter().map(|(_, number)| format!("{:e}", number.clamp(-1e300, 1e300))));
        for ((value, _), digits) in quantities.into_iter().zip(&digits) {
            *value = DeValue::parse(digits).expect("a finite number is TOML").into_inner();
        }
        self.check_format(tree.get_ref())?;
        self.reject_extreme_numbers("", &tree)?;
        if tree.get_ref().as_table().is_some_and(DeTable::is_empty) {
            return Err(self.layers[0].error("the file is empty"));
        }
        let spec =
            T::deserialize(Reader::new(&tree, self.location().bundle().is_sealed)).map_err(|error| {
                self.error_at(error.offset.unwrap_or(0), error.to_string()).of_kind(error.kind)
            })?;
        self.validate(&spec).map(|()| spec)
    }

    /// Lists every real-valued number, including the defaults of keys omitted from tables that are present.
    /// The list is empty if the document has no schema.
    pub fn numbers(&self) -> Result<Vec<Number>, InputError> {
        let (tree, mut numbers) = (self.tree()?, Vec::new());
        self.schema.iter().for_each(|schema| {
            list_numbers(tree.get_ref(), &schema.root, "", Default::default(), &mut numbers)
        });
        Ok(numbers)
    }

    /// Validates `spec`, and places any error at its key. `parse` already does this; call it again after
    /// loading the files that the spec refers to.
    pub fn validate(&self, spec: &impl Validate) -> Result<(), InputError> {
        Check::first_error(spec).map_or(Ok(()), |(key, cause)| {
            let name = key.rsplit('.').find(|part| !part.is_empty() && part.parse::<usize>().is_err());
            let is_named = name.is_none_or(|name| cause.contains(name));
            Err(self.error(
                &key,
                if is_named { cause } else { format!("`{}`: {cause}", key.trim_end_matches('.')) },
            ))
        })
    }

    pub fn top_level_keys(&self) -> Result<Vec<String>, InputError> {
        let tree = self.tree()?;
        Ok(tree.get_ref().as_table().into_iter().flat_map(DeTable::keys).map(ToString::to_string).collect())
    }

    /// An error placed at the dotted `key`, or if that is absent, at the nearest enclosing table.
    pub fn error(&self, key: &str, cause: impl Into<String>) -> InputError {
        self.error_at(self.offset_of(key), cause)
    }

    /// Whether an override sets this very `key`, as opposed to a table that holds it.
    pub fn is_overridden(&self, key: &str) -> bool {
        self.overrides
            .iter()
            .any(|edit| edit.covers(key) && edit.key().split('.').count() == key.split('.').count())
    }

    /// The `file:line:column`, or the `--set` flag, that gave the dotted `key` its value.
    pub fn place(&self, key: &str) -> String {
        self.error(key, "").place().unwrap_or_default().into()
    }

    /// Whether a built-in file gives the value of `key`.
    pub fn is_from_built_in(&self, key: &str) -> bool {
        self.layers
            .get(self.offset_of(key) / LAYER_SPAN)
            .is_some_and(|source| source.location.disk_path().is_none())
    }

    /// Calls `open` on the file `name`, which is the value of `key`. With a `kind`, `name` may also be a
    /// built-in file. An error that has no place of its own is placed at `key`.
    pub fn follow<T>(
        &self,
        key: &str,
        kind: Option<Kind>,
        name: &str,
        open: impl FnOnce(&Location) -> Result<T, InputError>,
    ) -> Result<T, InputError> {
        // A path from the command line starts in the working folder.
        let in_file = self.layers.get(self.offset_of(key) / LAYER_SPAN).map(|source| source.location.clone());
        let base = &in_file.unwrap_or_else(|| Location::working_folder(self.location().bundle()));
        let location =
            kind.map_or_else(|| Ok(base.sibling(name)), |kind| Location::find(kind, name, Some(base)));
        location.and_then(|location| open(&location)).map_err(|error| match error.place() {
            Some(_) => error,
            None => error.located(self.place(key)),
        })
    }

    /// Parses one layer into a tree whose spans are global offsets.
    fn layer(&self, index: usize) -> Result<Spanned<DeValue<'_>>, InputError> {
        let start = index * LAYER_SPAN;
        let table = DeTable::parse(&self.layers[index].text).map_err(|error| {
            let (at, text) = (error.span().map_or(0, |span| span.start), self.layers[index].text.as_bytes());
            let nearby = text.get(at.saturating_sub(8)..(at + 5).min(text.len())).unwrap_or_default();
            let has_decimal_comma =
                nearby.array_windows().any(|bytes| matches!(bytes, [b'0'..=b'9', b',', b'0'..=b'9']));
            let hint = if has_decimal_comma { DECIMAL_COMMA_HINT } else { "" };
            self.error_at(start + at, format!("{}{hint}", error.message()))
                .of_kind(super::InputErrorKind::Syntax)
        })?;
        let tree = Spanned::new(0..0, DeValue::Table(table.into_inner()));
        let tree = if index == 0 { tree } else { map_offsets(tree, &|offset| start + offset) };
        self.check_format(tree.get_ref()).map(|()| tree)
    }

    /// Rejects a `format` key with a version that this release cannot read.
    fn check_format(&self, tree: &DeValue<'_>) -> Result<(), InputError> {
        match tree.get("format") {
            Some(format)
                if format.get_ref().as_integer().is_none_or(|number| number.as_str() != NEWEST_FORMAT) =>
            {
                Err(self.error_at(
                    format.span().start,
                    format!("this version of grouser reads only `format = {NEWEST_FORMAT}`"),
                ))
            }
            _ => Ok(()),
        }
    }

    /// Merges the layers, base file first, and applies the overrides.
    fn tree(&self) -> Result<Spanned<DeValue<'_>>, InputError> {
        let mut tree = self.layer(self.layers.len() - 1)?;
        for index in (0..self.layers.len() - 1).rev() {
            let top = self.layer(index)?;
            if let DeValue::Table(base) = tree.get_mut() {
                // These describe the base file, and would be false of a setup that changes it.
                base.remove("name");
                base.remove("description");
            }
            remove_listed(tree.get_mut(), top.get_ref())
                .and_then(|()| merge_into(&mut tree, top))
                .map_err(|error| self.locate(error))?;
        }
        for (offset, setting) in (FIRST_OVERRIDE..).zip(&self.overrides) {
            setting.apply(tree.get_mut(), offset).map_err(|cause| self.error_at(offset, cause))?;
        }
        Ok(tree)
    }

    fn locate(&self, (offset, cause): ErrorAtOffset) -> InputError {
        self.error_at(offset, cause)
    }

    /// The global offset of the dotted `key`, or of its nearest enclosing table that exists.
    fn offset_of(&self, key: &str) -> usize {
        let Ok(tree) = self.tree() else { return 0 };
        let (mut node, mut offset) = (tree.get_ref(), 0);
        for part in key.split('.') {
            let child = part.parse::<usize>().map_or_else(|_| node.get(part), |index| node.get(index));
            let Some(child) = child else { break };
            (node, offset) = (child.get_ref(), child.span().start);
        }
        offset
    }

    fn error_at(&self, offset: usize, cause: impl Into<String>) -> InputError {
        match self.layers.get(offset / LAYER_SPAN) {
            Some(source) => InputError::at(cause, source.place(offset % LAYER_SPAN)),
            None => InputError::at(cause, format!("--set {}", self.overrides[offset - FIRST_OVERRIDE].text)),
        }
    }

    /// Rejects `nan` and `inf`, which TOML allows, and magnitudes above `MAX_MAGNITUDE`.
    fn reject_extreme_numbers(&self, key: &str, value: &Spanned<DeValue<'_>>) -> Result<(), InputError> {
        let text = match value.get_ref() {
            DeValue::Table(table) => {
                return table
                    .iter()
                    .try_for_each(|(key, item)| self.reject_extreme_numbers(key.get_ref(), item));
            }
            DeValue::Array(items) => {
                return items.iter().try_for_each(|item| self.reject_extreme_numbers(key, item));
            }
            DeValue::Float(number) => number.as_str(),
            DeValue::Integer(number) if number.radix() == 10 => number.as_str(),
            _ => return Ok(()),
        };
        let cause = match text.parse::<f64>() {
            Ok(number) if number.abs() <= MAX_MAGNITUDE => return Ok(()),
            Ok(number) if number.is_finite() => {
                format!("`{key}` is {text}, beyond the limit of {MAX_MAGNITUDE:e}")
            }
            _ => format!("`{key}` must be a finite number, but is {text}"),
        };
        Err(self.error_at(value.span().start, cause))
    }
}
