//! Mutation testing of the file readers: makes small mistakes in every built-in file of a kind, and checks
//! that none is silently accepted.

use std::fmt::Debug;

use serde::de::DeserializeOwned;
use toml::Value;

use super::{Document, Kind, Location, Schema, Source, Validate};

/// The unknown key that `Mistake::Add` inserts into a table.
const STRAY_KEY: &str = "stray";

/// A mutation of one element of a list or table.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Mistake {
    Add,
    Drop,
    Retype,
}

/// The keys of a table, or the indices of a list.
fn children(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => (0..items.len()).map(|index| index.to_string()).collect(),
        Value::Table(table) => table.keys().cloned().collect(),
        _ => Vec::new(),
    }
}

fn at<'a>(value: &'a mut Value, path: &[String]) -> &'a mut Value {
    path.iter().fold(value, |value, key| match value {
        Value::Array(items) => &mut items[key.parse::<usize>().unwrap()],
        table => &mut table[key],
    })
}

/// Appends to `found` the path of every non-empty list and table at or below `path`.
fn containers(root: &mut Value, path: Vec<String>, found: &mut Vec<Vec<String>>) {
    let keys = children(at(root, &path));
    found.extend((!keys.is_empty()).then(|| path.clone()));
    keys.into_iter().for_each(|key| containers(root, [&path[..], &[key]].concat(), found));
}

/// A value of another TOML type, with the same content where possible.
fn retyped(value: &Value, rng: &mut fastrand::Rng) -> Value {
    match value {
        Value::Table(table) => Value::Array(table.values().cloned().collect()),
        Value::Array(items) => Value::Table(children(value).into_iter().zip(items.clone()).collect()),
        _ if rng.bool() => Value::Array(vec![value.clone()]),
        Value::Boolean(flag) => Value::Integer((*flag).into()),
        Value::String(word) => {
            Value::Table([(word.clone(), Value::Table(Default::default()))].into_iter().collect())
        }
        _ => Value::Boolean(true),
    }
}

/// A different value of the same type.
fn altered(value: &Value) -> Value {
    match value {
        Value::Boolean(flag) => Value::Boolean(!flag),
        Value::Integer(number) => Value::Integer(number + 1),
        Value::Float(number) => Value::Float(number + 0.001),
        Value::String(word) => Value::String(format!("{word}x")),
        Value::Array(items) => Value::Array(items.iter().map(altered).collect()),
        Value::Table(table) => {
            Value::Table(table.iter().map(|(key, item)| (key.clone(), altered(item))).collect())
        }
        other => other.clone(),
    }
}

/// Adds, drops and retypes one element of every list and table. Each mutated file must either be rejected
/// with an error that names the key, or parse to a different `T`. It may parse to the original only if the
/// dropped key had its default value.
pub fn assert_no_mistake_is_misread<T: DeserializeOwned + Validate + Debug>(
    kind: Kind,
    schema: Option<&'static Schema>,
) {
    schema.iter().for_each(|schema| schema.root.assert_units_are_declared());
    let (mut rng, mut failures, mut tried) = (fastrand::Rng::with_seed(17), Vec::new(), 0);
    for name in kind.names() {
        let location = Location::find(kind, name, None).unwrap();
        let read = |tree: &Value| {
            let source = Source { location: location.clone(), text: toml::to_string(tree).unwrap() };
            let document = Document::new(source, Vec::new());
            let document =
                if let Some(schema) = schema { document.extended(kind, schema) } else { Ok(document) };
            document.and_then(|document| document.parse::<T>()).map(|spec| format!("{spec:?}"))
        };
        let mut original = Value::Table(location.read(1).unwrap().text.parse().unwrap());
        let (expected, mut paths) = (read(&original).unwrap(), Vec::new());
        containers(&mut original, Vec::new(), &mut paths);
        for (path, mistake) in paths
            .iter()
            .flat_map(|path| [Mistake::Add, Mistake::Drop, Mistake::Retype].map(|mistake| (path, mistake)))
        {
            let mut tree = original.clone();
            let key = rng.choice(children(at(&mut tree, path))).unwrap();
            let element = [&path[..], std::slice::from_ref(&key)].concat();
            let value = at(&mut tree, &element).clone();
            match (mistake, at(&mut tree, path)) {
                (Mistake::Add, Value::Array(items)) => items.push(value.clone()),
                (Mistake::Add, Value::Table(table)) => _ = table.insert(STRAY_KEY.into(), value.clone()),
                (Mistake::Drop, Value::Array(items)) => _ = items.remove(key.parse().unwrap()),
                (Mistake::Drop, Value::Table(table)) => _ = table.remove(&key),
                _ => *at(&mut tree, &element) = retyped(&value, &mut rng),
            }
            let failure = match read(&tree) {
                Err(error) => {
                    let names = element
                        .iter()
                        .map(String::as_str)
                        .chain([STRAY_KEY])
                        .filter(|key| key.parse::<usize>().is_err());
                    // Without its `extends`, a setup lacks the base's keys, and the error names one of those.
                    let names_a_key = names.clone().any(|key| error.message().contains(key))
                        || (mistake == Mistake::Drop && key == "extends");
                    (!names_a_key || error.place().is_none())
                        .then(|| format!("is rejected without its key: {error}"))
                }
                Ok(read_as) if read_as != expected => None,
                Ok(_) => {
                    // Tell a default from an ignored key: another value must change the parsed spec.
                    let mut other = original.clone();
                    *at(&mut other, &element) = altered(&value);
                    let is_default = mistake == Mistake::Drop && at(&mut other, path).is_table();
                    (!is_default || read(&other).is_ok_and(|other| other == expected))
                        .then(|| "reads as the original".into())
                }
            };
            failures.extend(
                failure.map(|failure| format!("{name}: {mistake:?} at `{}` {failure}", element.join("."))),
            );
            tried += 1;
        }
    }
    assert!(failures.is_empty() && tried > 30, "of {tried}:\n{}", failures.join("\n"));
}
