//! `grouser list`: prints the built-in vehicles, terrains, scenarios and input scripts.

use super::check::describe;
use super::{Failure, print_result};
use crate::files::Kind;

pub fn list(json: bool) -> Result<(), Failure> {
    let (mut result, mut lines) = (serde_json::Map::new(), Vec::new());
    for (heading, kind) in [
        ("vehicles", Kind::Vehicle),
        ("terrains", Kind::Terrain),
        ("scenarios", Kind::Scenario),
        ("inputs", Kind::Inputs),
    ] {
        lines.push(format!("{heading}:"));
        for name in kind.names() {
            lines.push(format!("  {name:<16} {}", describe(kind, name)?));
        }
        result.insert(heading.into(), kind.names().into());
    }
    print_result(json, &result, lines.join("\n"))
}
