//! The schema of a file format, derived from its spec type. It drives unit conversion, the key reference and
//! the JSON Schema for editors.
//!
//! A field's doc comment is only its description. Its unit and default are in attributes:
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
/// British spellings in key names, each with the American spelling that the specs also accept.
const ALIASES: [(&str, &str); 2] = [("centre", "center"), ("colour", "color")];

/// The description of one key, which may hold a table, a list or a single value.
#[derive(Clone, Default)]
pub struct Key {
    pub name: String,
    /// The doc comment of the spec's field, on one line.
    pub description: String,
    /// The unit of a bare number, or one unit for each column of a list of points. Empty if dimensionless.
    pub units: Vec<String>,
    /// The default value, as TOML or in words.
    pub default: Option<String>,
    pub is_required: bool,
    /// The allowed strings, if the key is an enum.
    pub choices: Vec<String>,
    /// Whether the value, or each innermost item of a list, is a floating-point number.
    pub is_real: bool,
    pub is_list: bool,
    /// The child keys of a table, or of each table in a list.
    pub keys: Vec<Key>,
}

/// The tree of keys of one file format, and the JSON Schema that it was built from.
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

    /// The JSON Schema for editors. A file with `extends` has no required keys.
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
        let is_listed_as_required =
            |name: &str| item["required"].as_array().is_some_and(|names| names.contains(&name.into()));
        let derived =
            Some(&schema["default"]).filter(|value| !value.is_null() && **value != json!([]) && *value != "");
        let options = schema["oneOf"].as_array().into_iter().flatten().chain([schema]);
        let choices = options
            .flat_map(|option| option["enum"].as_array().into_iter().flatten().chain(option.get("const")));
        Self {
            name: name.into(),
            description: schema["description"].as_str().unwrap_or_default().replace('\n', " "),
            units: units.iter().filter_map(Value::as_str).map(String::from).collect(),
            default: schema[DEFAULT]
                .as_str()
                .map(String::from)
                .or(derived.map(|value| value.to_string().replace(',', ", "))),
            is_required,
            choices: choices.filter_map(Value::as_str).map(String::from).collect(),
            is_real: has_type(item, "number"),
            is_list: has_type(schema, "array"),
            keys: item["properties"]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, key)| Self::new(name, key, is_listed_as_required(name)))
                .collect(),
        }
    }

    /// The child key `name`, in British or American spelling.
    pub fn get(&self, name: &str) -> Option<&Self> {
        let name =
            ALIASES.iter().fold(name.to_owned(), |name, (british, american)| name.replace(american, british));
        self.keys.iter().find(|key| key.name == name)
    }

    /// The key at a dotted path below this one. List indices are passed over.
    pub fn at(&self, path: &str) -> Option<&Self> {
        path.split('.').filter(|part| part.parse::<usize>().is_err()).try_fold(self, Self::get)
    }

    /// The unit of the number at index `column` of the innermost list, or "" if it is dimensionless.
    pub fn unit(&self, column: usize) -> &str {
        self.units.get(column).or(self.units.first()).map_or("", String::as_str)
    }
}

fn has_type(schema: &Value, name: &str) -> bool {
    schema["type"] == name || schema["type"].as_array().is_some_and(|names| names.contains(&name.into()))
}

/// Adapts a derived schema to what the files accept: TOML has no null, a number may be a string with a unit,
/// a table may edit a list, and keys have two spellings. Drops `required`, which `only_required` supplies.
fn for_editors(schema: &Value) -> Value {
    let Some(mut fields) = schema.as_object().cloned() else { return schema.clone() };
    // Editors show only the description, so it repeats the unit and the default.
    let Key { description: meaning, units, .. } = Key::new("", schema, false);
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
            let other = ALIASES
                .iter()
                .fold(name.clone(), |name, (british, american)| name.replace(british, american));
            [name.clone(), other].map(|name| (name, for_editors(key)))
        };
        fields.insert("properties".into(), keys.iter().flat_map(spellings).collect());
    }
    fields.into()
}

/// Extracts the `required` constraints of a schema. Keys with two spellings are left out, since either will
/// do.
fn only_required(schema: &Value) -> Value {
    let mut part = json!({});
    if let Some(names) = schema["required"].as_array() {
        let has_one_spelling =
            |name: &&Value| !ALIASES.iter().any(|(british, _)| name.to_string().contains(british));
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
        let last_clause = self.description.trim_end_matches('.').rsplit_once(", ").map(|(_, last)| last);
        assert!(!last_clause.is_some_and(is_unit), "`{}` needs its unit in an `x-unit` attribute", self.name);
        self.keys.iter().for_each(Self::assert_units_are_declared);
    }
}
