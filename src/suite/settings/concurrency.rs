//! A workload's `concurrency`: the loads to run, or a range to search.

use crate::suite::scalars::{Positive, Several};
use crate::util::text::flexible::{Flexible, flexible};
use schemars::{JsonSchema, json_schema};
use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, SeqAccess};
use std::ops::RangeInclusive;

/// A workload's `concurrency`, however it was written.
#[derive(Clone, Debug)]
pub enum Concurrency {
    Listed(Vec<Positive>),
    Search(RangeInclusive<u32>),
}

/// One cell that finds the highest concurrency which meets `latency_target`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    /// The lowest and the highest concurrency to try.
    #[schemars(length(equal = 2))]
    search: Vec<Positive>,
}

impl Concurrency {
    pub fn range(&self) -> Option<&RangeInclusive<u32>> {
        if let Self::Search(range) = self { Some(range) } else { None }
    }
}

impl Flexible for Concurrency {
    const EXPECTED: &'static str = "a whole number above 0, a list of them, or { search: [1, 1024] }";

    fn from_text(text: &str) -> Result<Self, String> {
        Ok(Self::Listed(vec![Positive::from_text(text).map_err(|_| Self::refuse(text))?]))
    }

    fn from_list<'de, A: SeqAccess<'de>>(list: A) -> Result<Self, A::Error> {
        Ok(Self::Listed(Several::from_list(list)?.0))
    }

    fn from_map<'de, A: MapAccess<'de>>(map: A) -> Result<Self, A::Error> {
        let Search { search } = Search::deserialize(MapAccessDeserializer::new(map))?;
        match search[..] {
            [Positive(least), Positive(most)] if least < most => Ok(Self::Search(least..=most)),
            _ => {
                let found: Vec<u32> = search.iter().map(|load| load.0).collect();
                let expected = "the lowest and then the highest concurrency, such as [1, 1024]";
                Err(Error::custom(format!("found a search of {found:?}; expected {expected}")))
            }
        }
    }
}
flexible!(Concurrency, |generator| json_schema!({
    "anyOf": [generator.subschema_for::<Several<Positive>>(), generator.subschema_for::<Search>()]
}));
