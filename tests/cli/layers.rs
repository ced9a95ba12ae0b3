//! The source keeps to the order of folders in `docs/architecture.md`, and no files import each other in a circle.

use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

const ORDER: &str = "util series spec suite import workflow plan results trace launch verdict history convert dashboard site report \
     experiment github cli fuzz";

/// The text of each module, less its comments and tests, by a path such as `launch::gpus`.
type Sources = BTreeMap<String, String>;
/// For each module, the modules that define what it imports.
type Imports = BTreeMap<String, BTreeSet<String>>;

fn sources() -> Sources {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut sources = Sources::new();
    for entry in walkdir::WalkDir::new(&root).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        let file = entry.path().strip_prefix(&root).unwrap().with_extension("");
        let module = file.to_str().unwrap().trim_end_matches("/mod").replace('/', "::");
        let text = std::fs::read_to_string(entry.path()).unwrap();
        let code = text.split("#[cfg(test)]\nmod ").next().unwrap().lines();
        let code: Vec<&str> = code.filter(|line| !line.trim_start().starts_with("//")).collect();
        sources.insert(module, code.join("\n"));
    }
    sources.retain(|module, _| module != "lib" && module != "main");
    sources
}

/// The paths of a tree such as `a::{self, b::{c, d}}`.
fn flatten(tree: &str) -> Vec<String> {
    let tree: String = tree.split_whitespace().collect();
    let mut prefixes = vec![String::new()];
    let mut paths = Vec::new();
    for piece in tree.split_inclusive(['{', '}', ',']) {
        let name = piece.trim_end_matches(['{', '}', ',']);
        let path = format!("{}{name}", prefixes.last().unwrap());
        if piece.ends_with('{') {
            prefixes.push(path);
        } else if !name.is_empty() {
            paths.push(path.trim_end_matches("::self").to_string());
        }
        if piece.ends_with('}') {
            prefixes.pop();
        }
    }
    paths
}

/// The path from the crate's root, for a path that is written in `module`. None for another crate's.
fn absolute(sources: &Sources, module: &str, path: &str) -> Option<String> {
    if let Some(rest) = path.strip_prefix("super::") {
        let parent = module.rsplit_once("::")?.0;
        return if rest.starts_with("super::") {
            absolute(sources, parent, rest)
        } else {
            Some(format!("{parent}::{rest}"))
        };
    }
    let child = format!("{module}::{}", path.split("::").next()?);
    let inside = sources.contains_key(&child).then(|| format!("{module}::{path}"));
    path.strip_prefix("crate::").map(String::from).or(inside)
}

fn used_paths(sources: &Sources, module: &str, statement: &Regex) -> Vec<String> {
    let paths = statement.captures_iter(&sources[module]).flat_map(|found| flatten(&found[1]));
    paths.filter_map(|path| absolute(sources, module, &path)).collect()
}

/// The module that defines what a path names, through any `pub use` on the way.
fn definer(sources: &Sources, exports: &BTreeMap<&String, Vec<String>>, path: &str) -> String {
    let mut module = path;
    let mut name = "";
    while !sources.contains_key(module) {
        (module, name) = module.rsplit_once("::").unwrap_or_else(|| panic!("{path} is nowhere"));
    }
    match exports[&module.to_string()].iter().find(|export| export.ends_with(&format!("::{name}"))) {
        Some(export) => definer(sources, exports, export),
        None => module.into(),
    }
}

fn imports(sources: &Sources) -> Imports {
    let private_use = Regex::new(r"(?m)^\s*use ([^;]+);").unwrap();
    let public_use = Regex::new(r"(?m)^pub use ([^;]+);").unwrap();
    let inline_path = Regex::new(r"[^\w:$]((?:[a-z_]+::)+\w+)").unwrap();
    let exports = sources.keys().map(|module| (module, used_paths(sources, module, &public_use))).collect();
    let mut imports = Imports::new();
    for (module, text) in sources {
        let used = used_paths(sources, module, &private_use);
        let mut paths = used.clone();
        let body = public_use.replace_all(&private_use.replace_all(text, ""), "").into_owned();
        for found in inline_path.captures_iter(&body) {
            let (first, rest) = found[1].split_once("::").unwrap();
            match used.iter().find(|path| path.rsplit("::").next() == Some(first)) {
                Some(imported) => paths.push(format!("{imported}::{rest}")),
                None => paths.extend(absolute(sources, module, &found[1])),
            }
        }
        let definers = paths.iter().map(|path| definer(sources, &exports, path));
        imports.insert(module.clone(), definers.filter(|definer| definer != module).collect());
    }
    imports
}

fn wrong_way(imports: &Imports) -> Vec<String> {
    let place = |module: &str| {
        let folder = module.split("::").next().unwrap();
        ORDER.split_whitespace().position(|known| known == folder).unwrap_or_else(|| panic!("add {folder} to ORDER"))
    };
    let mut faults = Vec::new();
    for (module, definers) in imports {
        // The fuzzer's entry points stand outside the product, and call each parser.
        let must_not_know_suites = place(module) > place("plan") && module != "fuzz";
        for definer in definers {
            if place(definer) > place(module) || (must_not_know_suites && place(definer) == place("suite")) {
                faults.push(format!("{module} imports {definer}"));
            }
        }
    }
    faults
}

fn in_circles(imports: &Imports) -> Vec<&String> {
    let reaches_itself = |start: &&String| {
        let mut seen = BTreeSet::new();
        let mut next = vec![*start];
        while let Some(module) = next.pop() {
            next.extend(imports[module].iter().filter(|definer| seen.insert(*definer)));
        }
        seen.contains(*start)
    };
    imports.keys().filter(reaches_itself).collect()
}

#[test]
fn imports_run_one_way_and_in_no_circle() {
    let imports = imports(&sources());
    assert_eq!(wrong_way(&imports), [""; 0]);
    assert_eq!(in_circles(&imports), [""; 0]);
}

#[test]
fn each_kind_of_fault_is_seen() {
    let sources = [
        ("suite", "pub struct Suite;"),
        ("plan", "pub use crate::suite::Suite;\npub use a::A;"),
        ("plan::a", "use super::{b::{self, B}};"),
        ("plan::b", "fn b(a: super::A) { crate::cli::say() }"),
        ("cli", "use crate::plan;\nfn run(suite: plan::Suite) {}"),
    ];
    let imports = imports(&sources.map(|(module, text)| (module.into(), text.into())).into());
    assert_eq!(wrong_way(&imports), ["cli imports suite", "plan::b imports cli"]);
    assert_eq!(in_circles(&imports), ["plan::a", "plan::b"]);
}
