//! Values that YAML may give in more than one way. Each has its own visitor, so that errors keep their line.

use schemars::{Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use std::marker::PhantomData;
use std::num::{IntErrorKind, ParseIntError};
use std::str::FromStr;

/// A type read from a scalar's text, a list or a map, whichever of those it accepts.
pub trait Flexible: Sized {
    const EXPECTED: &'static str;

    fn from_text(text: &str) -> Result<Self, String>;

    fn from_list<'de, A: SeqAccess<'de>>(_: A) -> Result<Self, A::Error> {
        Err(de::Error::custom(format!("found a list; expected {}", Self::EXPECTED)))
    }

    fn from_map<'de, A: MapAccess<'de>>(_: A) -> Result<Self, A::Error> {
        Err(de::Error::custom(format!("found keys with values; expected {}", Self::EXPECTED)))
    }

    fn refuse(text: &str) -> String {
        format!("found `{text}`; expected {}", Self::EXPECTED)
    }
}

/// Hands whatever YAML holds to a [`Flexible`] type.
pub struct FlexibleVisitor<T>(pub PhantomData<T>);

impl<'de, T: Flexible> Visitor<'de> for FlexibleVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(T::EXPECTED)
    }
    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        T::from_text(text).map_err(E::custom)
    }
    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<T, E> {
        self.visit_str(&flag.to_string())
    }
    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<T, A::Error> {
        T::from_list(list)
    }
    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
        T::from_map(map)
    }
}

/// Derives `Deserialize` from [`Flexible`], and gives the type its schema.
macro_rules! flexible {
    ($name:ty, |$generator:pat_param| $schema:expr) => {
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any($crate::util::text::flexible::FlexibleVisitor(std::marker::PhantomData))
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }
            fn json_schema($generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                $schema
            }
        }
    };
}
pub(crate) use flexible;

pub fn elements<'de, T: Deserialize<'de>, A: SeqAccess<'de>>(mut list: A) -> Result<Vec<T>, A::Error> {
    std::iter::from_fn(|| list.next_element().transpose()).collect()
}

/// Tells a key that is null, `Some(None)`, from one that is absent.
pub fn nullable<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Option<T>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

/// The schema of a map whose values are any scalar, read as text.
pub fn scalar_map(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": ["object", "null"], "additionalProperties": {"type": ["string", "number", "boolean", "null"]},
    })
}

/// One name, or a list of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Labels(pub Vec<String>);

impl Flexible for Labels {
    const EXPECTED: &'static str = "a name or a list of names";

    fn from_text(text: &str) -> Result<Self, String> {
        Ok(Self(vec![text.to_string()]))
    }
    fn from_list<'de, A: SeqAccess<'de>>(list: A) -> Result<Self, A::Error> {
        elements(list).map(Self)
    }
}
flexible!(Labels, |_| json_schema!({"type": ["string", "array"], "items": {"type": "string"}}));

impl Serialize for Labels {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let [only] = self.0.as_slice() { only.serialize(serializer) } else { self.0.serialize(serializer) }
    }
}

/// A whole number of any of Rust's types, also when quoted.
pub struct Whole<T>(T);

impl<T: FromStr<Err = ParseIntError>> Flexible for Whole<T> {
    const EXPECTED: &'static str = "a whole number, such as 4";

    fn from_text(text: &str) -> Result<Self, String> {
        text.trim().parse().map(Self).map_err(|error| match error.kind() {
            IntErrorKind::Zero => format!("found `{text}`; expected a whole number above 0, such as 4"),
            IntErrorKind::PosOverflow => format!("found `{text}`; expected a smaller number"),
            _ => Self::refuse(text),
        })
    }
}

impl<'de, T: FromStr<Err = ParseIntError>> Deserialize<'de> for Whole<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FlexibleVisitor(PhantomData))
    }
}

pub fn whole<'de, T: FromStr<Err = ParseIntError>, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    Whole::deserialize(from).map(|whole| whole.0)
}

pub fn maybe_whole<'de, T: FromStr<Err = ParseIntError>, D: Deserializer<'de>>(from: D) -> Result<Option<T>, D::Error> {
    Ok(Option::<Whole<T>>::deserialize(from)?.map(|whole| whole.0))
}

/// Declares a type that is written as its keys, or as the text of one of them.
macro_rules! text_or_keys {
    ($name:ident, $keys:ident, $key:ident, $expected:expr) => {
        /// Its keys, however they were written.
        #[derive(Clone, Debug)]
        pub struct $name(pub $keys);

        impl $crate::util::text::flexible::Flexible for $name {
            const EXPECTED: &'static str = $expected;

            fn from_text(text: &str) -> Result<Self, String> {
                Ok(Self($keys { $key: Some(text.to_string()), ..Default::default() }))
            }
            fn from_map<'de, A: serde::de::MapAccess<'de>>(map: A) -> Result<Self, A::Error> {
                serde::Deserialize::deserialize(serde::de::value::MapAccessDeserializer::new(map)).map(Self)
            }
        }
        $crate::util::text::flexible::flexible!($name, |generator| schemars::json_schema!({
            "anyOf": [{"type": "string"}, generator.subschema_for::<$keys>()]
        }));
    };
}
pub(crate) use text_or_keys;
