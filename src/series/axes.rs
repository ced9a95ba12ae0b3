//! How the values of a matrix's axes appear in a variant's id and name.

use std::collections::BTreeMap;

pub const HARDWARE: &str = "hardware";
pub const BACKEND: &str = "backend";
/// The shape of `servers`, which is an axis of its own accord.
pub const SERVERS: &str = "servers";

/// Each axis's value.
pub type Axes = BTreeMap<String, String>;

fn plain(value: &str) -> String {
    value.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "_")
}

/// The hardware, the backend, the others in alphabetical order, as `tp8`, and last the servers' shape.
pub fn words(axes: &Axes) -> Vec<String> {
    let mut words: Vec<String> = [HARDWARE, BACKEND].iter().filter_map(|name| axes.get(*name).cloned()).collect();
    for (name, value) in axes.iter().filter(|(name, _)| ![HARDWARE, BACKEND, SERVERS].contains(&name.as_str())) {
        words.push(format!("{name}{}", plain(value)));
    }
    words.extend(axes.get(SERVERS).map(|shape| plain(shape)));
    words
}

pub fn suffix(axes: &Axes) -> String {
    words(axes).iter().map(|word| format!("-{word}")).collect()
}
