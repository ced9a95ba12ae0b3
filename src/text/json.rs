//! JSON as Python writes it: several values in a file, bare `Infinity` and `NaN`, and numbers in strings.

pub use super::scanner::Scanner;
use compact_str::CompactString;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Json {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    Text(CompactString),
    List(Vec<Json>),
    Object(Object),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    entries: Vec<(CompactString, Json)>,
    /// A bit for each key. Readers ask for many more keys than a file has, and this answers most of them at once.
    key_bits: [u64; 3],
}

fn key_bit(key: &str) -> (usize, u64) {
    let byte = |byte: Option<&u8>| byte.map_or(0, |byte| usize::from(*byte));
    let mixed = (key.len() * 29 + byte(key.as_bytes().first()) * 7 + byte(key.as_bytes().last())) % 192;
    (mixed / 64, 1 << (mixed % 64))
}

impl Json {
    pub fn object(entries: Vec<(CompactString, Json)>) -> Self {
        let mut key_bits = [0; 3];
        entries.iter().map(|(key, _)| key_bit(key)).for_each(|(word, bit)| key_bits[word] |= bit);
        Json::Object(Object { entries, key_bits })
    }

    /// The value under a key, or null. Of repeated keys the last counts, as in Python.
    pub fn get(&self, key: &str) -> &Json {
        self.find(key).unwrap_or(&Json::Null)
    }

    fn find(&self, key: &str) -> Option<&Json> {
        let (word, bit) = key_bit(key);
        match self {
            Json::Object(object) if object.key_bits[word] & bit != 0 => {
                let is_key = |name: &CompactString| name.len() == key.len() && name == key;
                object.entries.iter().rev().find(|(name, _)| is_key(name)).map(|(_, value)| value)
            }
            _ => None,
        }
    }

    /// Follows a dotted path; a number indexes a list. A key that itself holds dots is found too.
    pub fn at(&self, path: &str) -> &Json {
        let step = |key: &str| match self {
            Json::List(items) => key.parse().ok().and_then(|index: usize| items.get(index)).unwrap_or(&Json::Null),
            _ => self.get(key),
        };
        match (step(path), memchr::memchr(b'.', path.as_bytes())) {
            (Json::Null, Some(dot)) if !self.is_null() => step(&path[..dot]).at(&path[dot + 1..]),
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
        if let Json::Object(object) = self { &object.entries } else { &[] }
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

/// Parses text that holds exactly one value.
pub fn parse(text: &str) -> anyhow::Result<Json> {
    let mut scanner = Scanner::new(text.as_bytes(), crate::limits::RESULT_MEMORY)?;
    let value = scanner.value()?;
    scanner.expect_end()?;
    Ok(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn python_constants_are_numbers_only_outside_strings() {
        let value = parse(r#"{"a": -Infinity, "b": NaN, "c": "Infinity \ud83d\ude00\n\ud83d", "d": " 12 "}"#).unwrap();
        assert_eq!(value.get("a"), &Json::Number(f64::NEG_INFINITY));
        assert_eq!(value.get("b").number(), None);
        assert_eq!(value.get("c").text(), Some("Infinity 😀\n\u{fffd}"));
        assert_eq!(value.get("d").whole(), Some(12));
    }

    #[test]
    fn errors_give_the_line() {
        let error = parse(&format!("[{}\n oops]", "1,\n".repeat(50_000))).unwrap_err().to_string();
        assert!(error.contains("line 50002") && error.contains("oops"), "{error}");
    }

    #[test]
    fn agrees_with_serde_json_across_buffer_boundaries() {
        let mut random = fastrand::Rng::with_seed(3);
        let item =
            |_| serde_json::json!({"é\"\\": random.f64() + 0.5, "s": "😀x".repeat(random.usize(..9)), "n": null});
        let value: serde_json::Value = (0..9000).map(item).collect();
        assert_eq!(parse(&value.to_string()).unwrap().to_serde(), value);
    }
}
