//! Catalogs that hold a command's flags as the keys of an object.

use crate::util::text::json::Json;

pub fn flags<'a>(entries: impl Iterator<Item = &'a (compact_str::CompactString, Json)>) -> Vec<String> {
    let words = |(key, value): &(compact_str::CompactString, Json)| {
        let flag = format!("--{}", key.trim_start_matches('-').replace('_', "-"));
        match value {
            Json::Null | Json::Bool(false) => Vec::new(),
            Json::Bool(true) => vec![flag],
            Json::Text(text) if text.is_empty() => vec![flag],
            Json::Object(_) => vec![flag, value.to_serde().to_string()],
            Json::List(items) if items.iter().any(|item| matches!(item, Json::Object(_) | Json::List(_))) => {
                vec![flag, value.to_serde().to_string()]
            }
            Json::List(items) => std::iter::once(flag).chain(items.iter().map(Json::describe)).collect(),
            _ => vec![flag, value.describe()],
        }
    };
    entries.flat_map(words).collect()
}

pub fn listed(value: &Json) -> &[Json] {
    match value {
        Json::List(items) => items,
        Json::Null => &[],
        _ => std::slice::from_ref(value),
    }
}
