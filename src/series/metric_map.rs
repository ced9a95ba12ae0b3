//! One result's metrics by name, in the order of their names.
//!
//! A report holds thousands of maps of a few dozen names each. A sorted list keeps each in one allocation.

use compact_str::CompactString;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::collections::BTreeMap;

/// The name of a metric.
pub type Name = CompactString;

/// Up to this many entries, a lookup scans: most names differ in length, which is cheap to compare.
const SHORT: usize = 48;

/// Figures by their metric's name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metrics(Vec<(Name, f64)>);

impl Metrics {
    pub fn new() -> Self {
        Self::default()
    }

    fn search(&self, name: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(other, _)| other.bytes().cmp(name.bytes()))
    }

    pub fn get(&self, name: &str) -> Option<&f64> {
        let place = match self.0.len() {
            ..=SHORT => self.0.iter().position(|(other, _)| other.len() == name.len() && other == name),
            _ => self.search(name).ok(),
        };
        place.map(|place| &self.0[place].1)
    }

    pub fn contains_key(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// For a few entries. Many are added faster by `extend`.
    pub fn insert(&mut self, name: Name, value: f64) {
        match self.search(&name) {
            Ok(place) => self.0[place].1 = value,
            Err(place) => self.0.insert(place, (name, value)),
        }
    }

    /// Takes in another map, whose values count where both have a name.
    pub fn absorb(&mut self, other: Self) {
        if self.is_empty() { *self = other } else { self.extend(other.0) }
    }

    pub fn remove(&mut self, name: &str) -> Option<f64> {
        let place = self.search(name).ok()?;
        Some(self.0.remove(place).1)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, &f64)> + Clone {
        self.0.iter().map(|(name, value)| (name, value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &Name> {
        self.iter().map(|(name, _)| name)
    }

    pub fn values(&self) -> impl Iterator<Item = &f64> {
        self.iter().map(|(_, value)| value)
    }
}

/// Of several values for one name, the last counts.
impl Extend<(Name, f64)> for Metrics {
    fn extend<I: IntoIterator<Item = (Name, f64)>>(&mut self, entries: I) {
        let entries = entries.into_iter();
        self.0.reserve(entries.size_hint().1.unwrap_or(0).min(32));
        self.0.extend(entries);
        self.0.sort_by(|(a, _), (b, _)| a.bytes().cmp(b.bytes()));
        self.0.dedup_by(|later, earlier| {
            let is_repeat = later.0 == earlier.0;
            if is_repeat {
                earlier.1 = later.1;
            }
            is_repeat
        });
    }
}

impl FromIterator<(Name, f64)> for Metrics {
    fn from_iter<I: IntoIterator<Item = (Name, f64)>>(entries: I) -> Self {
        let mut metrics = Self::new();
        metrics.extend(entries);
        metrics
    }
}

impl Serialize for Metrics {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Metrics {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BTreeMap::deserialize(deserializer).map(|map| Self(map.into_iter().collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn behaves_as_an_ordered_map() {
        let mut random = fastrand::Rng::with_seed(4);
        for size in [0, 5, SHORT, 400] {
            let entries: Vec<(Name, f64)> =
                (0..size).map(|_| (random.usize(..size).to_string().into(), random.f64())).collect();
            let tree: BTreeMap<_, _> = entries.iter().cloned().collect();
            let mut inserted = Metrics::new();
            entries.iter().for_each(|(name, value)| inserted.insert(name.clone(), *value));
            assert_eq!(inserted, entries.into_iter().collect());
            assert!(inserted.iter().eq(&tree));
            assert!((0..=size).map(|n| n.to_string()).all(|name| inserted.get(&name) == tree.get(name.as_str())));
        }
    }
}
