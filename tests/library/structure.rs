//! The source against the table of modules in docs/architecture.md.

use std::path::Path;

/// In the table's order. `physics` as a whole is at its last row.
fn layers(root: &Path) -> Vec<String> {
    let page = std::fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let cells = page.lines().filter_map(|line| line.strip_prefix("| `")?.split('|').next());
    cells
        .flat_map(|cell| cell.split('`').step_by(2).filter(|name| !name.trim().is_empty()).map(String::from))
        .collect()
}

/// What `text` names from the crate's root, as in `physics::soft`.
fn named(text: &str) -> impl Iterator<Item = &str> {
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    code.split("crate::").skip(1).map(|rest| {
        rest.split(|letter: char| !letter.is_alphanumeric() && !"_:".contains(letter)).next().unwrap()
    })
}

#[test]
fn each_module_uses_only_those_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (layers, mut uses) = (layers(root), 0);
    let rank =
        |path: &str| layers.iter().position(|layer| format!("{path}::").starts_with(&format!("{layer}::")));
    for file in walkdir::WalkDir::new(root.join("src")).min_depth(2).into_iter().map(Result::unwrap) {
        let parts: Vec<_> = file
            .path()
            .strip_prefix(root.join("src"))
            .unwrap()
            .with_extension("")
            .iter()
            .map(|part| part.to_str().unwrap().to_owned())
            .collect();
        if file.path().extension().is_none_or(|end| end != "rs") || parts.iter().any(|part| part == "tests") {
            continue;
        }
        let (module, text) = (parts.join("::"), std::fs::read_to_string(file.path()).unwrap());
        // The handles and snapshots at the top of `physics` serve all of its parts.
        let rank_or_base =
            |path: &str| rank(path).or(rank("physics::geometry").filter(|_| path.starts_with("physics::")));
        let own = rank_or_base(&module).unwrap_or_else(|| panic!("the table lacks {module}"));
        for used in named(&text).filter(|used| !used.starts_with("allocations")) {
            assert!(rank_or_base(used).is_some_and(|used| used <= own), "{module} uses crate::{used}");
            uses += 1;
        }
        for library in ["kiss3d::", "wgpu::", "winit::"] {
            assert!(parts[0] == "view" || !text.contains(library), "{module} uses {library}");
        }
    }
    assert!(uses > 500, "it found only {uses}");
}
