//! JSON as Python writes it: several values in a file, bare `Infinity` and `NaN`, and numbers in strings.

use compact_str::CompactString;

/// A JSON value that keeps its keys in order.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Json {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    Text(CompactString),
    List(Vec<Json>),
    Object(Vec<(CompactString, Json)>),
}

impl Json {
    /// The value under a key, or null. Of repeated keys the last counts, as in Python.
    pub fn get(&self, key: &str) -> &Json {
        self.find(key).unwrap_or(&Json::Null)
    }

    fn find(&self, key: &str) -> Option<&Json> {
        let (_, value) = self.entries().iter().rev().find(|(name, _)| name.len() == key.len() && name == key)?;
        Some(value)
    }

    /// Follows a dotted path; a number indexes a list. A key that itself holds dots is found too.
    pub fn at(&self, path: &str) -> &Json {
        if self.is_null() {
            return self;
        }
        let step = |key: &str| match self {
            Json::List(items) => key.parse().ok().and_then(|index: usize| items.get(index)).unwrap_or(&Json::Null),
            _ => self.get(key),
        };
        match (step(path), memchr::memchr(b'.', path.as_bytes())) {
            (Json::Null, Some(dot)) => step(&path[..dot]).at(&path[dot + 1..]),
            (found, _) => found,
        }
    }

    /// The first of these paths that holds a value.
    pub fn first(&self, paths: &[&str]) -> &Json {
        paths.iter().map(|path| self.at(path)).find(|value| !value.is_null()).unwrap_or(&Json::Null)
    }

    pub fn has(&self, key: &str) -> bool {
        self.find(key).is_some()
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Json::Null)
    }

    pub fn entries(&self) -> &[(CompactString, Json)] {
        if let Json::Object(entries) = self { entries } else { &[] }
    }

    pub fn items(&self) -> &[Json] {
        if let Json::List(items) = self { items } else { &[] }
    }

    /// A finite number, also when it is written as a string.
    pub fn number(&self) -> Option<f64> {
        match self {
            Json::Number(number) => Some(*number),
            Json::Text(text) => text.trim().parse().ok(),
            _ => None,
        }
        .filter(|number| number.is_finite())
    }

    pub fn whole(&self) -> Option<u32> {
        self.number().filter(|n| n.fract() == 0.0 && (0.0..=f64::from(u32::MAX)).contains(n)).map(|n| n as u32)
    }

    /// A whole number above zero.
    pub fn positive(&self) -> Option<u32> {
        self.whole().filter(|number| *number > 0)
    }

    /// Text that is not blank, trimmed.
    pub fn text(&self) -> Option<&str> {
        if let Json::Text(text) = self { Some(text.trim()).filter(|text| !text.is_empty()) } else { None }
    }

    pub fn string(&self) -> Option<String> {
        self.text().map(str::to_string)
    }

    pub fn flag(&self) -> Option<bool> {
        match self {
            Json::Bool(flag) => Some(*flag),
            Json::Number(number) => Some(*number != 0.0),
            _ => self.text().and_then(super::flag),
        }
    }

    /// A scalar as it would be typed, or the kind of a collection.
    pub fn describe(&self) -> String {
        match self {
            Json::Null => "null".into(),
            Json::Bool(flag) => flag.to_string(),
            Json::Number(number) if number.is_finite() => number.to_string(),
            Json::Number(_) => "not a finite number".into(),
            Json::Text(text) => text.to_string(),
            Json::List(_) => "a list".into(),
            Json::Object(_) => "an object".into(),
        }
    }

    pub fn to_serde(&self) -> serde_json::Value {
        match self {
            Json::Null => serde_json::Value::Null,
            Json::Bool(flag) => (*flag).into(),
            Json::Number(number) if number.fract() == 0.0 && number.abs() < 9e15 => (*number as i64).into(),
            Json::Number(number) => (*number).into(),
            Json::Text(text) => text.as_str().into(),
            Json::List(items) => items.iter().map(Json::to_serde).collect(),
            Json::Object(_) => self.entries().iter().map(|(key, value)| (key.to_string(), value.to_serde())).collect(),
        }
    }
}
