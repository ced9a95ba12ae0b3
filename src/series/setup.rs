//! What may explain a change without forbidding the comparison: the setup that the suite decides, and the machine.
//!
//! Arguments and variables can hold keys, so the parts of a setup are in their [`public`] form from the start.

use super::{Packages, packages, public};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

/// The setup of a sample, as the history keeps it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PublicSetup {
    pub image: Option<String>,
    pub prompts: Option<u32>,
    #[serde(default)]
    pub warmups: Option<u32>,
    /// A fingerprint of all server arguments, which is all that version 1 of the history has of them.
    pub server_args: Option<String>,
    /// Known only for a planned cell.
    pub parts: Option<Arc<Parts>>,
    /// What the result itself says of how it was made, such as its task's version. The keys are in words.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub stated: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub packages: Option<Packages>,
}

/// The parts of a setup that the cells of a model usually share.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Parts {
    pub path: String,
    /// With its revision.
    pub dataset: Option<String>,
    /// One fingerprint of all commands. Records up to version 3 have it in place of `settings`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commands: Option<String>,
    pub args: BTreeMap<String, String>,
    pub client_args: BTreeMap<String, String>,
    pub env: BTreeMap<String, String>,
    /// The suite's own inputs, which a run's page shows anyway.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub inputs: BTreeMap<String, String>,
    /// The images that processes have of their own, by the process's name.
    pub images: BTreeMap<String, String>,
    /// All other settings, by their key in a suite. Empty where they are not known.
    pub settings: BTreeMap<String, String>,
}

impl Parts {
    /// Arguments by flag. Those before the first flag go under `(positional)`.
    pub fn by_flag(words: &[String]) -> BTreeMap<String, String> {
        let mut values: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        let mut flag = "(positional)";
        for word in words {
            let (name, attached) = word.split_once('=').unwrap_or((word, ""));
            let value = if is_flag(name) {
                flag = name;
                attached
            } else {
                word
            };
            values.entry(flag).or_default().push(value);
        }
        values.into_iter().map(|(flag, words)| (flag.to_string(), public::setting(words.join(" ").trim()))).collect()
    }
}

fn is_flag(word: &str) -> bool {
    let name = word.trim_start_matches('-');
    let longest = if word.starts_with("--") { 60 } else { 4 };
    word.starts_with('-')
        && name.len() <= longest
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// What kind of thing differs between two samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Image,
    OwnImage,
    Path,
    Dataset,
    Prompts,
    Warmups,
    Commands,
    Arguments,
    Argument,
    ClientArgument,
    Variable,
    Input,
    Setting,
    Stated,
    Package,
    CounterRose,
    CounterFell,
    Gpu,
    Driver,
    Runner,
}

impl Part {
    /// What the server did is an effect of a change, and not one that anybody made.
    pub fn is_a_counter(self) -> bool {
        matches!(self, Self::CounterRose | Self::CounterFell)
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Image => "image",
            Self::OwnImage => "image of",
            Self::Path => "model path",
            Self::Dataset => "dataset",
            Self::Prompts => "prompt count",
            Self::Warmups => "number of warm-ups",
            Self::Setting => "setting",
            Self::Stated => "the",
            Self::Package => "package",
            Self::CounterRose => "rose",
            Self::CounterFell => "fell",
            Self::Commands => "server or client command",
            Self::Arguments => "server arguments",
            Self::Argument => "server argument",
            Self::ClientArgument => "client argument",
            Self::Variable => "variable",
            Self::Input => "input",
            Self::Gpu => "hardware",
            Self::Driver => "driver",
            Self::Runner => "runner",
        }
    }
}

/// One difference between two samples. A side is absent where an argument or variable was not set.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Change {
    pub part: Part,
    /// The argument's or variable's name.
    pub name: Option<String>,
    pub from: Option<String>,
    pub to: Option<String>,
}

impl Change {
    /// Packages are told last, since an image may move dozens, and the likeliest of them first.
    pub fn order(&self) -> Option<usize> {
        self.name.as_deref().filter(|_| self.part == Part::Package).map(packages::likelihood)
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Self { part, name: Some(name), from: Some(from), to: Some(to) } = self
            && part.is_a_counter()
        {
            return write!(f, "{name} {} from {from} to {to}", part.label());
        }
        f.write_str(self.part.label())?;
        if let Some(name) = &self.name {
            write!(f, " {name}")?;
        }
        let is_shown = |value: &str| !value.is_empty() && !public::is_fingerprint(value);
        match (&self.from, &self.to) {
            (None, _) => f.write_str(" was added"),
            (_, None) => f.write_str(" was removed"),
            (Some(from), Some(to)) if is_shown(from) && is_shown(to) => write!(f, " changed from {from} to {to}"),
            _ => f.write_str(" changed"),
        }
    }
}

#[derive(Default)]
pub(super) struct Changes(pub Vec<Change>);

impl Changes {
    /// For a part that may be unknown, which is no change.
    pub fn of_known<T: ToString>(&mut self, part: Part, from: Option<T>, to: Option<T>) {
        if let (Some(from), Some(to)) = (from, to)
            && !public::is_same(&from.to_string(), &to.to_string())
        {
            self.0.push(Change { part, name: None, from: Some(from.to_string()), to: Some(to.to_string()) });
        }
    }

    fn by_name(&mut self, part: Part, from: &BTreeMap<String, String>, to: &BTreeMap<String, String>) {
        for name in from.keys().chain(to.keys()).collect::<BTreeSet<_>>() {
            let from = from.get(name);
            let to = to.get(name);
            if !from.zip(to).is_some_and(|(from, to)| public::is_same(from, to)) {
                self.0.push(Change { part, name: Some(name.clone()), from: from.cloned(), to: to.cloned() });
            }
        }
    }
}

impl PublicSetup {
    pub fn changes_since(&self, earlier: &Self) -> Vec<Change> {
        if self == earlier {
            return Vec::new();
        }
        let mut changes = Changes::default();
        changes.of_known(Part::Image, earlier.image.as_ref(), self.image.as_ref());
        changes.of_known(Part::Prompts, earlier.prompts, self.prompts);
        changes.of_known(Part::Warmups, earlier.warmups, self.warmups);
        if !earlier.stated.is_empty() && !self.stated.is_empty() {
            changes.by_name(Part::Stated, &earlier.stated, &self.stated);
        }
        if let (Some(from), Some(to)) = (&earlier.parts, &self.parts) {
            changes.of_known(Part::Path, Some(&from.path), Some(&to.path));
            changes.of_known(Part::Dataset, from.dataset.as_ref(), to.dataset.as_ref());
            changes.of_known(Part::Commands, from.commands.as_ref(), to.commands.as_ref());
            changes.by_name(Part::Argument, &from.args, &to.args);
            changes.by_name(Part::ClientArgument, &from.client_args, &to.client_args);
            changes.by_name(Part::Variable, &from.env, &to.env);
            changes.by_name(Part::Input, &from.inputs, &to.inputs);
            changes.by_name(Part::OwnImage, &from.images, &to.images);
            if !from.settings.is_empty() && !to.settings.is_empty() {
                changes.by_name(Part::Setting, &from.settings, &to.settings);
            }
        } else {
            let marked = |setup: &Self| setup.server_args.as_deref().map(public::as_fingerprint);
            changes.of_known(Part::Arguments, marked(earlier), marked(self));
        }
        if let (Some(from), Some(to)) = (&earlier.packages, &self.packages)
            && from != to
        {
            changes.by_name(Part::Package, &from.by_name(), &to.by_name());
        }
        changes.0.sort_by_key(Change::order);
        changes.0
    }
}
