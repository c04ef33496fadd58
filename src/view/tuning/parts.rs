//! Groups a vehicle's numbers by the part that they belong to, and names them.

use std::ops::Range;

use crate::runtime::tuner::Parameter;
use crate::view::ui::title_of;

/// One row of a part.
#[derive(Debug, PartialEq)]
pub enum Item {
    /// A number, by its index among the parameters.
    Number { label: String, index: usize },
    /// A curve: its parameters are the x and the y of each point in turn.
    Curve { label: String, indices: Range<usize> },
}

#[derive(Debug)]
pub struct Part {
    /// The dotted key of the part's table.
    pub key: String,
    pub label: String,
    pub items: Vec<Item>,
}

impl Part {
    pub fn indices(&self) -> impl Iterator<Item = usize> {
        self.items.iter().flat_map(|item| match item {
            Item::Number { index, .. } => *index..index + 1,
            Item::Curve { indices, .. } => indices.clone(),
        })
    }
}

/// Splits a dotted key into its table's key, its own name and its list indices.
fn split_key(key: &str) -> (&str, &str, Vec<usize>) {
    let (mut rest, mut indices) = (key, Vec::new());
    loop {
        let (table, last) = rest.rsplit_once('.').unwrap_or(("", rest));
        match last.parse() {
            Ok(index) if !table.is_empty() => indices.insert(0, index),
            _ => return (table, last, indices),
        }
        rest = table;
    }
}

/// A table's name, such as `Front axle: suspension` for `axle.0.suspension`.
fn part_label(table: &str, axle_count: usize) -> String {
    let mut names: Vec<String> = Vec::new();
    for word in table.split('.') {
        match (word.parse::<usize>(), names.len()) {
            (Ok(axle), 1) if names[0] == "axle" && axle_count == 2 => {
                names[0] = format!("{} axle", ["front", "rear"][axle.min(1)])
            }
            (Ok(index), count @ 1..) => names[count - 1] += &format!(" {}", index + 1),
            _ => names.push(word.into()),
        }
    }
    title_of(&if table.is_empty() { "vehicle".into() } else { names.join(": ") })
}

/// A short name for the number at `key`.
pub fn key_label(key: &str) -> String {
    split_key(key).1.replace('_', " ")
}

pub fn group(parameters: &[Parameter]) -> Vec<Part> {
    let keys: Vec<_> = parameters.iter().map(|parameter| split_key(&parameter.number.key)).collect();
    let axle_count = (0..).take_while(|axle| keys.iter().any(|key| key.0 == format!("axle.{axle}"))).count();
    let (mut parts, mut start) = (Vec::<Part>::new(), 0);
    for list in keys.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        let ((table, name, _), indices) = (&list[0], start..start + list.len());
        start = indices.end;
        if parts.iter().all(|part| part.key != *table) {
            parts.push(Part {
                key: (*table).into(),
                label: part_label(table, axle_count),
                items: Vec::new(),
            });
        }
        let items =
            &mut parts.iter_mut().find(|part| part.key == *table).expect("the part has been added").items;
        if list.len() % 2 == 0 && list.iter().enumerate().all(|(index, key)| key.2 == [index / 2, index % 2])
        {
            items.push(Item::Curve { label: title_of(name), indices });
            continue;
        }
        for ((.., places), index) in list.iter().zip(indices) {
            let is_vector = list.len() == 3 && !["ratios", "positions"].contains(name);
            let place = |&place: &usize| {
                if is_vector {
                    format!(" {}", ["x", "y", "z"][place.min(2)])
                } else {
                    format!(" {}", place + 1)
                }
            };
            items.push(Item::Number {
                label: title_of(name) + &places.iter().map(place).collect::<String>(),
                index,
            });
        }
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::Number;

    #[test]
    fn numbers_are_grouped_by_their_table_and_a_list_of_pairs_is_a_curve() {
        let keys = "engine.torque.0.0 engine.torque.0.1 engine.torque.1.0 engine.torque.1.1 axle.0.track axle.0.tyre.radius \
            axle.0.brake_torque axle.1.track gearbox.ratios.0 gearbox.ratios.1 gearbox.ratios.2";
        let parameter = |key: &str| Parameter {
            number: Number { key: key.into(), value: 1.0, unit: String::new() },
            stock: None,
            description: "",
        };
        let parts = group(&keys.split_whitespace().map(parameter).collect::<Vec<_>>());
        let labels: Vec<_> = parts.iter().map(|part| part.label.as_str()).collect();
        assert_eq!(labels, ["Engine", "Front axle", "Front axle: tyre", "Rear axle", "Gearbox"]);
        assert_eq!(parts[0].items, [Item::Curve { label: "Torque".into(), indices: 0..4 }]);
        assert_eq!(parts[1].indices().collect::<Vec<_>>(), [4, 6]);
        assert_eq!(parts[4].items[2], Item::Number { label: "Ratios 3".into(), index: 10 });
    }
}
