//! Edits numbers in a TOML file while preserving its comments, key order and units, and writes setup files.

use std::path::Path;

use toml_edit::{DocumentMut, Item, Value};

use super::{InputError, Location, Number, Output, Override, units};

/// Returns the TOML `text` with `numbers` set. A value that was written with a unit keeps that unit.
fn with_numbers(text: &str, numbers: &[Number]) -> Result<String, String> {
    let mut document: DocumentMut =
        text.parse().map_err(|error: toml_edit::TomlError| error.message().to_owned())?;
    for number in numbers {
        let item = item_at(&mut document, &number.key)?;
        let unit = item
            .as_str()
            .and_then(|old| units::split(old).ok())
            .map(|(_, unit)| unit)
            .filter(|unit| !unit.is_empty());
        let mut value = match unit.and_then(|unit| Some((unit, units::factor(unit, &number.unit).ok()?))) {
            Some((unit, factor)) => format!("{} {unit}", units::rounded(number.value / factor, 6)).into(),
            None if item.is_integer() && number.value.fract() == 0.0 => (number.value as i64).into(),
            None => Value::from(number.value),
        };
        item.as_value().into_iter().for_each(|old| *value.decor_mut() = old.decor().clone());
        *item = Item::Value(value);
    }
    Ok(document.to_string())
}

/// The item at the dotted `key`. A missing key is created with its parent tables, so a missing list becomes a
/// table keyed by index, which is how a file edits a list of the file that it extends.
fn item_at<'a>(document: &'a mut DocumentMut, key: &str) -> Result<&'a mut Item, String> {
    key.split('.')
        .try_fold(document.as_item_mut(), child)
        .ok_or_else(|| format!("`{key}` does not match the tables and lists of the file"))
}

/// The list item or table entry `key` of `item`. A missing table entry is created as an empty table.
fn child<'a>(item: &'a mut Item, key: &str) -> Option<&'a mut Item> {
    if item.is_array() || item.is_array_of_tables() {
        return item.get_mut(key.parse::<usize>().ok()?);
    }
    let mut empty = toml_edit::Table::new();
    empty.set_implicit(true);
    let empty = if item.is_inline_table() {
        Item::Value(empty.into_inline_table().into())
    } else {
        Item::Table(empty)
    };
    Some(item.as_table_like_mut()?.entry(key).or_insert(empty))
}

/// The text of the TOML file at `location`, with `numbers` set and its line endings preserved.
pub fn text_with_numbers(location: &Location, numbers: &[Number]) -> Result<String, InputError> {
    let bytes = location.read_bytes(super::document::SIZE_LIMIT_MIB)?;
    let source = location.decode(&bytes)?;
    let text = with_numbers(&source.text, numbers).map_err(|cause| source.error(cause))?;
    Ok(if bytes.contains(&b'\r') { text.replace('\n', "\r\n") } else { text })
}

/// Sets `numbers` in the TOML file at `path`.
pub fn write_numbers(path: &Path, numbers: &[Number]) -> Result<(), InputError> {
    let mut output = Output::to_update(path)?;
    output.write(text_with_numbers(&Location::disk(path), numbers)?)
}

/// The text of a setup file, to be saved at `path`, that extends `base` and sets `overrides` and then
/// `numbers`. `comment` becomes its opening comment.
pub fn setup_text(
    path: &Path,
    base: &Location,
    comment: &str,
    overrides: &[Override],
    numbers: &[Number],
) -> Result<String, InputError> {
    let mut document = DocumentMut::new();
    (document["format"], document["extends"]) =
        (toml_edit::value(1), toml_edit::value(base.name_relative_to(path)));
    for setting in overrides {
        let value = setting.value().parse::<Value>().unwrap_or_else(|_| setting.value().into());
        *item_at(&mut document, &setting.key()).map_err(InputError::new)? = Item::Value(value);
    }
    let comment: String =
        comment.lines().map(|line| format!("# {}\n", line.replace(char::is_control, " "))).collect();
    Ok(comment + &with_numbers(&document.to_string(), numbers).map_err(InputError::new)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(text: &str, edits: &[(&str, f64, &str)]) -> String {
        let numbers: Vec<_> = edits
            .iter()
            .map(|&(key, value, unit)| Number { key: key.into(), value, unit: unit.into() })
            .collect();
        with_numbers(text, &numbers).unwrap()
    }

    #[test]
    fn only_the_numbers_change() {
        let text =
            "# top\n[b]\nmass = \"2 t\"  # heavy\n[[a]]\nx = { y = 1.0 } # one\nc = [[1, 2], [3, 4]]\n";
        let edits = [("b.mass", 2500.0, "kg"), ("a.0.x.y", 1.5, ""), ("a.0.c.1.1", 5.0, "")];
        assert_eq!(
            edited(text, &edits),
            text.replace("2 t", "2.5 t").replace("1.0", "1.5").replace('4', "5")
        );
    }

    #[test]
    fn a_missing_key_is_added_with_its_parent_tables() {
        assert_eq!(
            edited("extends = \"a\"\n", &[("axle.1.track", 1.5, "m")]),
            "extends = \"a\"\n\n[axle.1]\ntrack = 1.5\n"
        );
    }
}
