//! The ready-made commands, which are data in `templates/commands.yaml`.

use crate::util::text;
use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde_yaml::Value;
use std::sync::LazyLock;

/// How a server, a role or a client may be written.
pub const PRESET_OR_KEYS: &str = "the name of a ready-made command, or keys such as `command`";

/// The presets by section and name. Only those that a suite names are read further.
static PRESETS: LazyLock<IndexMap<String, IndexMap<String, Value>>> =
    LazyLock::new(|| serde_yaml::from_str(include_str!("../../../templates/commands.yaml")).unwrap_or_default());

/// The keys of the preset of this name in one of these sections. `noun` says what was looked for.
pub fn find<Keys: DeserializeOwned>(noun: &str, name: &str, sections: &[&str]) -> Result<Keys, String> {
    let tables = || sections.iter().filter_map(|section| PRESETS.get(*section));
    match tables().find_map(|table| table.get(name)) {
        Some(keys) => Keys::deserialize(keys).map_err(|error| format!("the preset `{name}`: {error}")),
        None => Err(format!("unknown {noun} `{name}`; {}", text::suggest(name, tables().flat_map(IndexMap::keys)))),
    }
}
