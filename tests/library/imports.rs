//! Parses the source files into a graph of their dependencies on each other, for the tests in structure.rs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::visit::{self, Visit};

/// A path from the crate's root, such as `["physics", "world"]`.
pub type Module = Vec<String>;
/// For each module, the other modules whose items it uses.
pub type Graph = BTreeMap<Module, BTreeSet<Module>>;

/// The paths that one source file refers to, outside its inline test modules.
#[derive(Default)]
pub struct References {
    /// The path of each `use`, keyed by the name that it brings into scope.
    imports: BTreeMap<String, Module>,
    /// Every imported path, and every other path of more than one segment.
    pub paths: Vec<Module>,
}

impl References {
    /// Records each leaf of a `use` tree. `path` is the prefix that leads to `tree`.
    fn add_use(&mut self, mut path: Module, tree: &syn::UseTree) {
        let (name, alias) = match tree {
            syn::UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_use(path, &step.tree);
            }
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_use(path.clone(), tree));
            }
            syn::UseTree::Glob(_) => return self.paths.push(path),
            syn::UseTree::Name(leaf) => (&leaf.ident, None),
            syn::UseTree::Rename(leaf) => (&leaf.ident, Some(leaf.rename.to_string())),
        };
        path.extend((name != "self").then(|| name.to_string()));
        self.imports.insert(alias.unwrap_or(path[path.len() - 1].clone()), path.clone());
        self.paths.push(path);
    }
}

impl Visit<'_> for References {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    /// Skips inline modules, and asserts that each has a `#[cfg]` attribute, as test modules do. Any other
    /// inline module would hide its dependencies.
    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        let is_conditional = module.attrs.iter().any(|attribute| attribute.path().is_ident("cfg"));
        assert!(module.content.is_none() || is_conditional, "`{}` needs a file of its own", module.ident);
    }
}

/// The parsed source tree, with one entry for each file.
pub struct Source(pub BTreeMap<Module, References>);

impl Source {
    /// Parses (path under `src`, text) pairs. Leaves out `main.rs` and the files that only tests use.
    pub fn new(files: impl IntoIterator<Item = (String, String)>) -> Self {
        let parse = |(path, text): (String, String)| {
            let parts = path.trim_end_matches(".rs").split(['/', '\\']);
            let module: Module =
                parts.filter(|part| !["mod", "lib"].contains(part)).map(String::from).collect();
            let mut references = References::default();
            references.visit_file(&syn::parse_file(&text).unwrap());
            let is_test_only = module.iter().any(|part| part == "tests" || part == "allocations");
            (!is_test_only && module != ["main"]).then_some((module, references))
        };
        Self(files.into_iter().filter_map(parse).collect())
    }

    pub fn read(folder: &Path) -> Self {
        let files = walkdir::WalkDir::new(folder).into_iter().map(|file| file.unwrap().into_path());
        Self::new(files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).map(
            |path| {
                (
                    path.strip_prefix(folder).unwrap().to_str().unwrap().into(),
                    std::fs::read_to_string(&path).unwrap(),
                )
            },
        ))
    }

    /// The module that defines the item which module `from` refers to as `path`, following any re-exports.
    /// Returns `None` for an item of another crate.
    fn resolve(&self, from: &Module, path: &[String]) -> Option<Module> {
        let mut module = from.clone();
        for (index, segment) in path.iter().enumerate() {
            let child = [&module[..], std::slice::from_ref(segment)].concat();
            match segment.as_str() {
                "crate" => module.clear(),
                "super" => _ = module.pop(),
                "self" => {}
                _ if self.0.contains_key(&child) => module = child,
                _ => {
                    let import = self.0[&module]
                        .imports
                        .get(segment)
                        .filter(|import| import.len() > 1 && import[0] != *segment);
                    let target = import
                        .and_then(|import| self.resolve(&module, &[import, &path[index + 1..]].concat()));
                    return target.or((index > 0).then_some(module));
                }
            }
        }
        Some(module)
    }

    pub fn graph(&self) -> Graph {
        let dependencies = |(module, references): (&Module, &References)| {
            let used = references.paths.iter().filter_map(|path| self.resolve(module, path));
            (module.clone(), used.filter(|used| used != module).collect())
        };
        self.0.iter().map(dependencies).collect()
    }
}
