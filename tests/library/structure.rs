//! Checks the source's dependencies against the table of modules in docs/architecture.md, and for import
//! cycles.

use std::collections::BTreeSet;
use std::path::Path;

use crate::imports::{Graph, Module, Source};

/// The module names in the table of docs/architecture.md, from the lowest layer to the highest.
fn layers(root: &Path) -> Vec<String> {
    let page = std::fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let cells = page.lines().filter_map(|line| line.strip_prefix("| `")?.split('|').next());
    cells
        .flat_map(|cell| cell.split('`').step_by(2).filter(|name| !name.trim().is_empty()).map(String::from))
        .collect()
}

#[test]
fn each_module_uses_only_those_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (layers, graph) = (layers(root), Source::read(&root.join("src")).graph());
    let rank = |module: &Module| {
        let path = format!("{}::", module.join("::"));
        let own_row = layers.iter().position(|layer| path.starts_with(&format!("{layer}::")));
        // Files directly under `physics` that have no row, such as those for handles and saved state, serve
        // all its parts. They rank with its first row.
        let base_row = layers.iter().position(|layer| layer.starts_with("physics") && module[0] == "physics");
        own_row.or(base_row).unwrap_or_else(|| panic!("the table lacks {path}"))
    };
    for (module, used) in graph.iter().filter(|(module, _)| !module.is_empty() && **module != ["physics"]) {
        for used in used.iter().filter(|used| !used.is_empty()) {
            assert!(rank(used) <= rank(module), "{} uses {}", module.join("::"), used.join("::"));
        }
    }
    assert!(
        graph.values().flatten().count() > 1000,
        "too few dependencies were found, so the parser must be missing some"
    );
}

#[test]
fn only_the_view_draws_and_the_physics_reads_no_file_or_clock() {
    for (module, names) in Source::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).0 {
        let top = module.first().map_or("", String::as_str);
        for path in names.paths.iter().map(|path| path.join("::")) {
            let uses = |roots: &[&str]| roots.iter().any(|root| path.starts_with(root));
            assert!(top == "view" || !uses(&["kiss3d", "wgpu", "winit"]), "{module:?} uses {path}");
            assert!(
                top != "physics" || !uses(&["std::fs", "std::io", "std::time"]),
                "{module:?} uses {path}"
            );
        }
    }
}

/// Returns an import cycle, as `a -> b -> a`, if there is one.
///
/// A `mod.rs` and the files under it are one unit, and may refer to each other. So the search runs twice:
/// once ignoring each file's imports from its descendants, and once ignoring those from its ancestors.
fn find_cycle(graph: &Graph) -> Option<String> {
    /// Depth-first search from the last module on `stack`. `finished` holds the modules known to lead to no
    /// cycle.
    fn search<'a>(
        graph: &'a Graph,
        stack: &mut Vec<&'a Module>,
        finished: &mut BTreeSet<&'a Module>,
        is_exempt: fn(&Module, &Module) -> bool,
    ) -> Option<String> {
        let module = stack[stack.len() - 1];
        for used in graph[module].iter().filter(|used| !is_exempt(module, used)) {
            if let Some(start) = stack.iter().position(|earlier| *earlier == used) {
                return Some(
                    stack[start..]
                        .iter()
                        .chain([&used])
                        .map(|module| module.join("::"))
                        .collect::<Vec<_>>()
                        .join(" -> "),
                );
            }
            if !finished.contains(used) {
                stack.push(used);
                if let Some(found) = search(graph, stack, finished, is_exempt) {
                    return Some(found);
                }
                stack.pop();
            }
        }
        finished.insert(module);
        None
    }
    let exemptions: [fn(&Module, &Module) -> bool; 2] =
        [|from, to| to.starts_with(from), |from, to| from.starts_with(to)];
    exemptions.into_iter().find_map(|is_exempt| {
        let mut finished = BTreeSet::new();
        graph.keys().find_map(|module| search(graph, &mut vec![module], &mut finished, is_exempt))
    })
}

#[test]
fn there_are_no_import_cycles() {
    assert_eq!(find_cycle(&Source::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).graph()), None);
}

#[test]
fn a_cycle_is_found_through_re_exports_and_inline_paths() {
    let with_tyre = |tyre: &str| {
        let files = [
            ("lib.rs", "mod car;"),
            ("car/mod.rs", "mod tyre; mod wheel; pub use self::wheel::{Wheel as Rim}; pub struct Car;"),
            ("car/wheel.rs", "use super::tyre::Tyre; pub struct Wheel(Tyre);"),
            ("car/tyre.rs", tyre),
        ];
        find_cycle(&Source::new(files.map(|(path, text)| (path.into(), text.into()))).graph())
    };
    assert_eq!(with_tyre("pub struct Tyre(super::Car);"), None);
    for tyre in ["use super::Rim;", "pub struct Tyre(Box<crate::car::Rim>);"] {
        assert_eq!(with_tyre(tyre).unwrap(), "car::tyre -> car::wheel -> car::tyre");
    }
}
