//! The numbers, counts, shares, days and arguments of a suite, in the ways that people write them.

use crate::series::Threshold;
use crate::spec::{Env, arguments};
use crate::util::text;
use crate::util::text::flexible::{Flexible, FlexibleVisitor, elements, flexible};
use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::{self, Deserializer, SeqAccess};
use std::marker::PhantomData;

/// Arguments, as shell-style text or as a list. A null in the list drops all that came before it.
#[derive(Clone, Debug, Default)]
pub struct Words(pub Vec<Option<String>>);

impl Words {
    pub fn append_to(&self, words: &mut Vec<String>) {
        for word in &self.0 {
            match word {
                Some(word) => words.push(word.clone()),
                None => words.clear(),
            }
        }
    }

    /// Puts a later level's words after those so far.
    pub fn add(words: &mut Option<Self>, more: &Option<Self>) {
        if let Some(more) = more {
            words.get_or_insert(Self(Vec::new())).0.extend(more.0.clone());
        }
    }

    pub fn of(words: &Option<Self>) -> Vec<String> {
        words.as_ref().map(Self::to_vec).unwrap_or_default()
    }

    pub fn to_vec(&self) -> Vec<String> {
        let mut words = Vec::new();
        self.append_to(&mut words);
        words
    }
}

impl Flexible for Words {
    const EXPECTED: &'static str = "arguments, as text or as a list";

    fn from_text(text: &str) -> Result<Self, String> {
        Ok(Self(arguments::split(text)?.into_iter().map(Some).collect()))
    }

    fn from_list<'de, A: SeqAccess<'de>>(list: A) -> Result<Self, A::Error> {
        let items: Vec<Option<String>> = elements(list)?;
        for item in items.iter().flatten() {
            arguments::check_item(item).map_err(de::Error::custom)?;
        }
        Ok(Self(items))
    }
}
flexible!(
    Words,
    |_| json_schema!({"type": ["string", "array"], "items": {"type": ["string", "number", "boolean", "null"]}})
);

/// A whole number above zero, also when quoted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Positive(pub u32);

impl Flexible for Positive {
    const EXPECTED: &'static str = "a whole number above 0, such as 4";

    fn from_text(text: &str) -> Result<Self, String> {
        text.trim().parse().ok().filter(|number| *number > 0).map(Self).ok_or_else(|| Self::refuse(text))
    }
}
flexible!(Positive, |_| json_schema!({"type": "integer", "minimum": 1}));

/// A finite number, also when quoted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number(pub f64);

impl Flexible for Number {
    const EXPECTED: &'static str = "a number, such as 0.8";

    fn from_text(text: &str) -> Result<Self, String> {
        text.trim().parse().ok().filter(|number: &f64| number.is_finite()).map(Self).ok_or_else(|| Self::refuse(text))
    }
}
flexible!(Number, |_| json_schema!({"type": "number"}));

/// One value, or a list of them.
#[derive(Clone, Debug)]
pub struct Several<T>(pub Vec<T>);

impl<T: Flexible + for<'de> Deserialize<'de>> Flexible for Several<T> {
    const EXPECTED: &'static str = "a value or a list of values";

    fn from_text(text: &str) -> Result<Self, String> {
        Ok(Self(vec![T::from_text(text)?]))
    }
    fn from_list<'de, A: SeqAccess<'de>>(list: A) -> Result<Self, A::Error> {
        let values = elements(list)?;
        if values.is_empty() { Err(de::Error::custom(Self::refuse("[]"))) } else { Ok(Self(values)) }
    }
}

impl<'de, T: Flexible + for<'a> Deserialize<'a>> Deserialize<'de> for Several<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FlexibleVisitor(PhantomData))
    }
}

impl<T: JsonSchema> JsonSchema for Several<T> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        format!("Several{}", T::schema_name()).into()
    }
    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let one = generator.subschema_for::<T>();
        json_schema!({"anyOf": [one, {"type": "array", "items": one, "minItems": 1}]})
    }
}

/// A number of requests: fixed, or a multiple of the concurrency.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Count {
    Fixed(u32),
    Times(u32),
}

impl Count {
    /// None for a fixed count.
    pub fn factor(self) -> Option<u32> {
        if let Self::Times(factor) = self { Some(factor) } else { None }
    }

    pub fn at(self, concurrency: Option<u32>) -> u32 {
        match self {
            Self::Fixed(count) => count,
            Self::Times(factor) => factor.saturating_mul(concurrency.unwrap_or(1)),
        }
    }
}

impl Flexible for Count {
    const EXPECTED: &'static str = "a count such as 100, or a multiple of the concurrency such as 10x";

    fn from_text(text: &str) -> Result<Self, String> {
        match text.trim().strip_suffix(['x', 'X', '×']) {
            Some(factor) => factor.trim().parse().map(Self::Times),
            None => text.trim().parse().map(Self::Fixed),
        }
        .map_err(|_| Self::refuse(text))
    }
}
flexible!(Count, |_| json_schema!({"type": ["integer", "string"], "minimum": 0, "pattern": "^[0-9]+ ?[xX]?$"}));

/// A threshold, typed as `5%` or `off`.
#[derive(Clone, Copy, Debug)]
pub struct Percent(pub Threshold);

impl Flexible for Percent {
    const EXPECTED: &'static str = "a change with a percent sign, such as 5%, or `off`";

    fn from_text(text: &str) -> Result<Self, String> {
        Threshold::parse(text).map(Self).ok_or_else(|| Self::refuse(text))
    }
}
flexible!(Percent, |_| json_schema!({"type": ["string", "boolean"], "pattern": "^([0-9.]+ ?%|off)$"}));

/// A part of a whole, from 0 up to but not including 1.
#[derive(Clone, Copy, Debug)]
pub struct Share(pub f64);

impl Flexible for Share {
    const EXPECTED: &'static str = "a share below 100% with a percent sign, such as 1%, or 0";

    fn from_text(text: &str) -> Result<Self, String> {
        if text::flag(text) == Some(false) {
            return Ok(Self(0.0));
        }
        match text.trim().strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok()) {
            Some(percent @ 0.0..100.0) => Ok(Self(percent / 100.0)),
            _ => Err(Self::refuse(text)),
        }
    }
}
flexible!(Share, |_| json_schema!({"type": ["string", "integer"], "pattern": "^[0-9.]+ ?%$"}));

/// A day of the week, in any usual spelling.
#[derive(Clone, Copy, Debug)]
pub struct Day(pub chrono::Weekday);

impl Flexible for Day {
    const EXPECTED: &'static str = "a day of the week, such as mon or Monday";

    fn from_text(text: &str) -> Result<Self, String> {
        let name = text.trim().to_lowercase();
        let name = if ["tues", "thur", "thurs"].contains(&name.as_str()) { &name[..3] } else { &name };
        name.parse().map(Self).map_err(|_| Self::refuse(text))
    }
}
flexible!(Day, |_| json_schema!({"type": "string", "examples": ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]}));

/// Variables as they are typed. One that is null clears an inherited one.
pub type EnvKeys = IndexMap<String, Option<String>>;

/// The variables that have a value.
pub fn set_variables(keys: &EnvKeys) -> Env {
    keys.iter().filter_map(|(name, value)| Some((name.clone(), value.clone()?))).collect()
}

/// How most keys merge: a later level's value replaces an earlier one's.
pub fn replace<T>(earlier: &mut Option<T>, later: Option<T>) {
    if later.is_some() {
        *earlier = later;
    }
}
