//! Reads the source into a graph of which file names items of which other.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::visit::{self, Visit};

/// A path from the crate's root, such as `["physics", "world"]`.
pub type Module = Vec<String>;
pub type Graph = BTreeMap<Module, BTreeSet<Module>>;

/// The paths that one file names outside its tests.
#[derive(Default)]
pub struct Names {
    /// Each `use`, by the name that it brings in.
    imports: BTreeMap<String, Module>,
    pub paths: Vec<Module>,
}

impl Names {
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

impl Visit<'_> for Names {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    /// Skips inline modules, which hold only tests.
    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        let is_conditional = module.attrs.iter().any(|attribute| attribute.path().is_ident("cfg"));
        assert!(module.content.is_none() || is_conditional, "`{}` needs a file of its own", module.ident);
    }
}

pub struct Source(pub BTreeMap<Module, Names>);

impl Source {
    /// From each file's path under `src`, and its text. Files of tests are left out.
    pub fn new(files: impl IntoIterator<Item = (String, String)>) -> Self {
        let parse = |(path, text): (String, String)| {
            let parts = path.trim_end_matches(".rs").split(['/', '\\']);
            let module: Module =
                parts.filter(|part| !["mod", "lib"].contains(part)).map(String::from).collect();
            let mut names = Names::default();
            names.visit_file(&syn::parse_file(&text).unwrap());
            let is_test_only = module.iter().any(|part| part == "tests" || part == "allocations");
            (!is_test_only && module != ["main"]).then_some((module, names))
        };
        Self(files.into_iter().filter_map(parse).collect())
    }

    pub fn read(folder: &Path) -> Self {
        let files = walkdir::WalkDir::new(folder).into_iter().map(|file| file.unwrap().into_path());
        Self::new(files.filter(|path| path.extension().is_some_and(|end| end == "rs")).map(|path| {
            (
                path.strip_prefix(folder).unwrap().to_str().unwrap().into(),
                std::fs::read_to_string(&path).unwrap(),
            )
        }))
    }

    /// The file that defines what `from` names by `path`, through any re-exports. None for another crate's item.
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
        let used_by = |(module, names): (&Module, &Names)| {
            let used = names.paths.iter().filter_map(|path| self.resolve(module, path));
            (module.clone(), used.filter(|used| used != module).collect())
        };
        self.0.iter().map(used_by).collect()
    }
}
