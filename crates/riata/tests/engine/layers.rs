//! The source is in layers, and a module imports only from those below it.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use syn::visit::{self, Visit};
use syn::{Item, UseTree};

/// From the lowest up, as in `docs/architecture.md`.
const LAYERS: [&str; 23] = [
    "error",
    "keyword",
    "names",
    "overflow",
    "statistics",
    "runtime",
    "linalg",
    "family",
    "penalty",
    "data",
    "folds",
    "objective",
    "solver",
    "path",
    "select",
    "search",
    "inference",
    "options",
    "prepare",
    "model",
    "fit",
    "evaluate",
    "streaming",
];

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn parse(file: &Path) -> syn::File {
    syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap()
}

/// Every path that a `use` names, as its segments.
fn paths_of(tree: &UseTree) -> Vec<Vec<String>> {
    match tree {
        UseTree::Path(path) => {
            paths_of(&path.tree).into_iter().map(|rest| [vec![path.ident.to_string()], rest].concat()).collect()
        }
        UseTree::Group(group) => group.items.iter().flat_map(paths_of).collect(),
        UseTree::Name(name) => vec![vec![name.ident.to_string()]],
        UseTree::Rename(rename) => vec![vec![rename.ident.to_string()]],
        UseTree::Glob(_) => vec![Vec::new()],
    }
}

/// The names that follow `crate::`, outside the unit tests.
#[derive(Default)]
struct Imports(BTreeSet<String>);

impl Visit<'_> for Imports {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        let own = paths_of(&item.tree).into_iter().filter(|path| path[0] == "crate");
        self.0.extend(own.map(|path| path[1].clone()));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments[0].ident == "crate" {
            self.0.extend(path.segments.get(1).map(|segment| segment.ident.to_string()));
        }
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        if module.ident != "tests" {
            visit::visit_item_mod(self, module);
        }
    }
}

fn files_in(path: PathBuf) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| files_in(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

#[test]
fn imports_point_down() {
    // By each name that lib.rs exports, the module or the crate that it comes from.
    let mut homes = HashMap::from([("keywords".to_owned(), "keyword".to_owned())]);
    for item in parse(&source().join("lib.rs")).items {
        if let Item::Use(item) = item {
            homes.extend(paths_of(&item.tree).into_iter().map(|path| (path[path.len() - 1].clone(), path[0].clone())));
        }
    }
    let height = |module: &str| LAYERS.into_iter().position(|layer| layer == module);
    let mut upward = Vec::new();
    for file in files_in(source()).into_iter().filter(|file| !file.ends_with("lib.rs") && !file.ends_with("tests.rs")) {
        let module = file.strip_prefix(source()).unwrap().iter().next().unwrap().to_str().unwrap();
        let own = height(module.trim_end_matches(".rs")).unwrap_or_else(|| panic!("{module} is in no layer"));
        let mut imports = Imports::default();
        imports.visit_file(&parse(&file));
        let is_above = |name: &&String| height(name).or_else(|| height(&homes[*name])) > Some(own);
        upward.extend(imports.0.iter().filter(is_above).map(|name| format!("{} uses {name}", file.display())));
    }
    assert!(upward.is_empty(), "{upward:#?}");
}
