//! The keys of a kind of file, derived from its spec.
//!
//! A field's doc comment is only prose. What the reader acts on is in attributes:
//!
//! ```text
//! /// Spring rate at the wheel.
//! #[schemars(extend("x-unit" = "N/m", "x-default" = "20000.0"))]
//! ```
//!
//! `x-unit` is the unit of a bare number; a list of points has one for each column, as in `["rpm", "N·m"]`.
//! `x-default` states a default that serde does not know, as TOML or in words.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

const UNIT: &str = "x-unit";
const DEFAULT: &str = "x-default";
/// Spellings that the specs take too.
const ALIASES: [(&str, &str); 2] = [("centre", "center"), ("colour", "color")];

/// A table, a list or a value.
#[derive(Clone, Default)]
pub struct Key {
    pub name: String,
    pub meaning: String,
    pub units: Vec<String>,
    /// As TOML, or in words.
    pub default: Option<String>,
    pub is_required: bool,
    /// The words that it may be.
    pub choices: Vec<String>,
    /// Whether it, or what it lists, is a number that need not be whole.
    pub is_real: bool,
    pub is_list: bool,
    /// Of a table, or of each in a list.
    pub keys: Vec<Key>,
}

pub struct Schema {
    pub root: Key,
    json: Value,
}

impl Schema {
    pub fn of<T: JsonSchema>(title: &str) -> Self {
        let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
        let mut json = settings.into_generator().into_root_schema_for::<T>().to_value();
        json["title"] = title.into();
        Self { root: Key::new("", &json, true), json }
    }

    /// For editors. Nothing is required of a file that extends another.
    pub fn json(&self) -> Value {
        let mut json = for_editors(&self.json);
        json["if"] = json!({ "required": ["extends"] });
        json["else"] = only_required(&self.json);
        json
    }
}

impl Key {
    fn new(name: &str, schema: &Value, is_required: bool) -> Self {
        let units = schema[UNIT].as_array().map_or(std::slice::from_ref(&schema[UNIT]), Vec::as_slice);
        let item = std::iter::successors(Some(schema), |list| list.get("items")).last().unwrap_or(schema);
        let is_needed =
            |name: &str| item["required"].as_array().is_some_and(|names| names.contains(&name.into()));
        let derived =
            Some(&schema["default"]).filter(|value| !value.is_null() && **value != json!([]) && *value != "");
        let options = schema["oneOf"].as_array().into_iter().flatten().chain([schema]);
        let words = options
            .flat_map(|option| option["enum"].as_array().into_iter().flatten().chain(option.get("const")));
        Self {
            name: name.into(),
            meaning: schema["description"].as_str().unwrap_or_default().replace('\n', " "),
            units: units.iter().filter_map(Value::as_str).map(String::from).collect(),
            default: schema[DEFAULT]
                .as_str()
                .map(String::from)
                .or(derived.map(|value| value.to_string().replace(',', ", "))),
            is_required,
            choices: words.filter_map(Value::as_str).map(String::from).collect(),
            is_real: has_type(item, "number"),
            is_list: has_type(schema, "array"),
            keys: item["properties"]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, key)| Self::new(name, key, is_needed(name)))
                .collect(),
        }
    }

    pub fn get(&self, name: &str) -> Option<&Self> {
        let name = ALIASES.iter().fold(name.to_owned(), |name, (ours, theirs)| name.replace(theirs, ours));
        self.keys.iter().find(|key| key.name == name)
    }

    /// Of the number at this place in its innermost list.
    pub fn unit(&self, column: usize) -> &str {
        self.units.get(column).or(self.units.first()).map_or("", String::as_str)
    }
}

fn has_type(schema: &Value, name: &str) -> bool {
    schema["type"] == name || schema["type"].as_array().is_some_and(|names| names.contains(&name.into()))
}

/// TOML has no null, a number may be a text with a unit, and a table may edit a list.
fn for_editors(schema: &Value) -> Value {
    let Some(mut fields) = schema.as_object().cloned() else { return schema.clone() };
    // Editors show only the description, so it repeats the unit and the default.
    let Key { meaning, units, .. } = Key::new("", schema, false);
    let unit = (!units.is_empty()).then(|| format!(" Unit: {}.", units.join(" and ")));
    let default = schema[DEFAULT].as_str().map(|default| format!(" Default: {default}."));
    if !meaning.is_empty() {
        fields.insert(
            "description".into(),
            [Some(meaning), unit, default].into_iter().flatten().collect::<String>().into(),
        );
    }
    fields.retain(|name, value| name != "format" && !value.is_null() && name != "required");
    if let Some(Value::Array(types)) = fields.get_mut("type") {
        types.retain(|name| name != "null");
    }
    if has_type(schema, "number") {
        fields.insert("type".into(), json!(["number", "string"]));
        fields.insert("pattern".into(), r"^\s*[-+−]?[0-9.]".into());
    }
    if let Some(items) = schema.get("items").map(for_editors) {
        fields.insert("type".into(), json!(["array", "object"]));
        fields.insert("patternProperties".into(), json!({ r"^([0-9]+|\*)$": items }));
        fields.insert("additionalProperties".into(), false.into());
        fields.insert("items".into(), items);
    }
    if let Some(keys) = schema["properties"].as_object() {
        let spellings = |(name, key): (&String, &Value)| {
            let other = ALIASES.iter().fold(name.clone(), |name, (ours, theirs)| name.replace(ours, theirs));
            [name.clone(), other].map(|name| (name, for_editors(key)))
        };
        fields.insert("properties".into(), keys.iter().flat_map(spellings).collect());
    }
    fields.into()
}

/// The part of a schema that says which keys must be there. One with two spellings is let off.
fn only_required(schema: &Value) -> Value {
    let mut part = json!({});
    if let Some(names) = schema["required"].as_array() {
        let has_one_spelling =
            |name: &&Value| !ALIASES.iter().any(|(ours, _)| name.to_string().contains(ours));
        part["required"] = names.iter().filter(has_one_spelling).cloned().collect();
    }
    let inner = |schema| Some(only_required(schema)).filter(|part| *part != json!({}));
    if let Some(items) = schema.get("items").and_then(inner) {
        part["items"] = items;
    }
    for (name, key) in schema["properties"].as_object().into_iter().flatten() {
        inner(key).into_iter().for_each(|key| part["properties"][name] = key);
    }
    part
}

#[cfg(test)]
impl Key {
    /// Panics if a key at or under this one has an unknown unit, or states one only in its comment.
    pub fn assert_units_are_declared(&self) {
        use super::units::is_unit;
        assert!(self.units.iter().all(|unit| is_unit(unit)), "`{}` has an unknown unit", self.name);
        let last_clause = self.meaning.trim_end_matches('.').rsplit_once(", ").map(|(_, last)| last);
        assert!(!last_clause.is_some_and(is_unit), "`{}` needs its unit in an `x-unit` attribute", self.name);
        self.keys.iter().for_each(Self::assert_units_are_declared);
    }
}
