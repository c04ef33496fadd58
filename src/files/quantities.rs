//! Walks a TOML tree together with its schema, to convert quantities with units or to list all numbers.

use toml::Spanned;
use toml::de::DeValue;

use super::layers::ErrorAtOffset;
use super::schema::Key;
use super::units;
use crate::math::RPM;

/// A number in a file, or one that the file leaves at its default.
#[derive(Clone, Debug)]
pub struct Number {
    /// The dotted path, including list indices.
    pub key: String,
    /// The value in `unit`, the unit that the schema declares for the key.
    pub value: f64,
    pub unit: String,
}

/// The value of a number, or of a quantity string converted to `unit`. `None` for anything else.
fn value_of(value: &DeValue<'_>, unit: &str) -> Option<f64> {
    match value {
        DeValue::Float(number) => number.as_str().parse().ok(),
        DeValue::Integer(number) => {
            i64::from_str_radix(number.as_str(), number.radix()).ok().map(|whole| whole as f64)
        }
        DeValue::String(text) => units::quantity(text, unit).ok(),
        _ => None,
    }
}

/// A value's position in its innermost list, which selects its unit.
#[derive(Clone, Copy, Default)]
pub struct Column {
    index: usize,
    /// The engine speed, if the list is a point of a torque curve.
    rpm: Option<f64>,
}

impl Column {
    /// The first column of the list `items`.
    fn of(key: &Key, items: &[Spanned<DeValue<'_>>]) -> Self {
        let rpm = items
            .first()
            .filter(|_| key.units == ["rpm", "N·m"])
            .and_then(|first| value_of(first.get_ref(), "rpm"));
        Self { index: 0, rpm }
    }

    /// Converts a quantity to the unit of this column. A torque curve also accepts a power, as data sheets
    /// give it, which is divided by the point's engine speed.
    fn read(self, text: &str, key: &Key) -> Result<f64, String> {
        units::quantity(text, key.unit(self.index)).or_else(|cause| {
            let speed = self.rpm.filter(|&rpm| self.index == 1 && rpm > 0.0).map(|rpm| rpm * RPM);
            units::quantity(text, "W").ok().zip(speed).map(|(power, speed)| power / speed).ok_or(cause)
        })
    }
}

/// Appends to `found` each string given for a real-valued key, with its value in the key's unit.
pub fn find_quantities<'t, 'a>(
    node: &'t mut Spanned<DeValue<'a>>,
    key: &Key,
    column: Column,
    found: &mut Vec<(&'t mut DeValue<'a>, f64)>,
) -> Result<(), ErrorAtOffset> {
    let offset = node.span().start;
    let text = node.get_ref().as_str().filter(|_| key.is_real);
    let number = text
        .map(|text| column.read(text, key))
        .transpose()
        .map_err(|cause| (offset, format!("`{}`: {cause}", key.name)))?;
    match (node.get_mut(), number) {
        (value, Some(number)) => found.push((value, number)),
        (DeValue::Table(table), _) => {
            for (child, key) in
                table.iter_mut().filter_map(|(name, child)| Some((child, key.get(name.get_ref())?)))
            {
                find_quantities(child, key, Column::default(), found)?;
            }
        }
        (DeValue::Array(items), _) => {
            let column = Column::of(key, items);
            for (index, item) in items.iter_mut().enumerate() {
                find_quantities(item, key, Column { index, ..column }, found)?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// Appends to `found` every real-valued number at or below `node`, in schema order, including the defaults of
/// omitted keys. `path` is the dotted path of `node` with a trailing dot, or empty for the root.
pub fn list_numbers(node: &DeValue<'_>, key: &Key, path: &str, column: Column, found: &mut Vec<Number>) {
    debug_assert!(path.is_empty() || path.ends_with('.'), "a key path prefix must end in a dot");
    let number = |key: &Key, path: &str, value: f64| Number {
        key: path.trim_end_matches('.').into(),
        value,
        unit: key.unit(column.index).into(),
    };
    match node {
        DeValue::Table(table) => {
            for inner in &key.keys {
                let given = table
                    .iter()
                    .find(|(name, _)| key.get(name.get_ref()).is_some_and(|found| found.name == inner.name));
                match given {
                    Some((name, child)) => list_numbers(
                        child.get_ref(),
                        inner,
                        &format!("{path}{}.", name.get_ref()),
                        Column::default(),
                        found,
                    ),
                    None if inner.is_real => {
                        let default = inner.default.as_ref().and_then(|text| text.parse().ok());
                        found.extend(
                            default.map(|value| number(inner, &format!("{path}{}", inner.name), value)),
                        );
                    }
                    None => {}
                }
            }
        }
        DeValue::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                list_numbers(
                    item.get_ref(),
                    key,
                    &format!("{path}{index}."),
                    Column { index, ..Column::of(key, items) },
                    found,
                );
            }
        }
        DeValue::String(text) if key.is_real => {
            found.extend(column.read(text, key).ok().map(|value| number(key, path, value)))
        }
        scalar => {
            found.extend(value_of(scalar, "").filter(|_| key.is_real).map(|value| number(key, path, value)))
        }
    }
}
