//! How the values of a matrix's axes appear in a variant's id and name.

use std::collections::BTreeMap;

pub const HARDWARE: &str = "hardware";
pub const BACKEND: &str = "backend";

/// Each axis's value.
pub type Axes = BTreeMap<String, String>;

/// The hardware, the backend, and then the others in alphabetical order, as `tp8`.
pub fn words(axes: &Axes) -> Vec<String> {
    let mut words: Vec<String> = [HARDWARE, BACKEND].iter().filter_map(|name| axes.get(*name).cloned()).collect();
    for (name, value) in axes.iter().filter(|(name, _)| *name != HARDWARE && *name != BACKEND) {
        let value = value.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "_");
        words.push(format!("{name}{value}"));
    }
    words
}

pub fn suffix(axes: &Axes) -> String {
    words(axes).iter().map(|word| format!("-{word}")).collect()
}
