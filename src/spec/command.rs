//! Command templates: lists of arguments with `{placeholders}`. No shell ever reads them.

use super::arguments;
use crate::util::text;
use crate::util::text::flexible::{Flexible, elements, flexible};
use schemars::json_schema;
use serde::Serialize;
use serde::de::{self, MapAccess, SeqAccess};
use std::collections::BTreeMap;
use std::ops::Range;

/// Placeholders of a server's or client's command.
pub const CELL_PLACEHOLDERS: &[&str] = &[
    "args",
    "model",
    "model_path",
    "served_model",
    "model_tokenizer",
    "host",
    "port",
    "url",
    "tp",
    "gpus",
    "cell_id",
    "workload",
    "isl",
    "osl",
    "ratio",
    "min_isl",
    "min_osl",
    "mean_isl",
    "mean_osl",
    "spread",
    "isl_stddev",
    "osl_stddev",
    "concurrency",
    "rate",
    "prompts",
    "warmups",
    "nonzero_warmups",
    "dataset",
    "dataset_name",
    "task",
    "fewshot",
    "retries",
    "output_dir",
    "result_file",
    "holds_length",
    "seed",
    "free_seed",
    "shared_seed",
    "image",
    "commit",
];
/// More placeholders, of the commands of `servers`. A role's `args` and `env` take these, and `{host}`, `{port}` and `{url}`.
pub const ROLE_PLACEHOLDERS: [&str; 6] = ["side_port", "instance", "rank", "nodes", "head_host", "head_port"];
/// Placeholders of a plain job's commands.
pub const JOB_PLACEHOLDERS: &[&str] = &["job_id", "run_id", "attempt", "commit", "short_commit", "date", "image"];

/// Placeholders of `args`, `client_args` and `env`.
pub const ARGUMENT_PLACEHOLDERS: &[&str] = &["tp", "gpus", "isl", "osl", "concurrency", "image", "commit"];
/// Placeholders of an image's name.
pub const RUN_PLACEHOLDERS: &[&str] = &["run_id", "attempt", "commit", "short_commit", "date"];

/// What each placeholder stands for. One that is absent has no value in this cell.
pub type Values = BTreeMap<String, String>;

/// One part of a command template.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Argument {
    Word(String),
    /// Words that are left out together when a placeholder among them has no value.
    Optional(Vec<String>),
}

impl Flexible for Argument {
    const EXPECTED: &'static str = "an argument, or a list of arguments that belong together";

    fn from_text(text: &str) -> Result<Self, String> {
        Ok(Self::Word(text.to_string()))
    }
    fn from_list<'de, A: SeqAccess<'de>>(list: A) -> Result<Self, A::Error> {
        Ok(Self::Optional(elements::<Self, _>(list)?.iter().flat_map(Self::words).cloned().collect()))
    }
    /// YAML reads an unquoted `{model}` as a map with one key.
    fn from_map<'de, A: MapAccess<'de>>(mut map: A) -> Result<Self, A::Error> {
        match (map.next_entry::<String, Option<String>>()?, map.next_key::<String>()?) {
            (Some((name, None)), None) => Ok(Self::Word(format!("{{{name}}}"))),
            _ => Err(de::Error::custom("found keys with values; put quotes around an argument that holds JSON")),
        }
    }
}
flexible!(Argument, |_| json_schema!({"type": ["string", "number", "boolean", "array", "object"]}));

impl Argument {
    fn words(&self) -> &[String] {
        match self {
            Self::Word(word) => std::slice::from_ref(word),
            Self::Optional(words) => words,
        }
    }
}

/// A command whose placeholders are not filled yet.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Template(pub Vec<Argument>);

impl Flexible for Template {
    const EXPECTED: &'static str = "a command, as text or as a list of arguments";

    fn from_text(text: &str) -> Result<Self, String> {
        arguments::split(text).map(Self::of_words)
    }
    fn from_list<'de, A: SeqAccess<'de>>(list: A) -> Result<Self, A::Error> {
        elements(list).map(Self)
    }
}
flexible!(
    Template,
    |generator| json_schema!({"type": ["string", "array"], "items": generator.subschema_for::<Argument>()})
);

/// Replaces each `{name}` in one pass, so that a value is never read as a template.
/// `${name}` belongs to a shell and stays, and `{{name}}` is a literal `{name}`.
pub fn fill(word: &str, mut value_of: impl FnMut(&str) -> Option<String>) -> Result<String, String> {
    let mut out = String::new();
    let mut rest = word;
    while let Some((before, after)) = rest.split_once('{') {
        out.push_str(before);
        let length = after.bytes().take_while(|byte| byte.is_ascii_lowercase() || *byte == b'_').count();
        let (name, tail) = after.split_at(length);
        rest = match tail.strip_prefix('}').filter(|_| length > 0 && !before.ends_with('$')) {
            Some(tail) if before.is_empty() && out.ends_with('{') && tail.starts_with('}') => {
                out.push_str(name);
                tail
            }
            Some(tail) => {
                out.push_str(&value_of(name).ok_or_else(|| name.to_string())?);
                tail
            }
            None => {
                out.push('{');
                after
            }
        };
    }
    Ok(out + rest)
}

/// Where each `{name}` stands in text that also has braces of its own: JSON, `${name}` or `{{name}}`.
fn braced(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices('{').filter_map(|(start, _)| {
        let before = &text[..start];
        let after = &text[start + 1..];
        let length = after.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte)).count();
        let tail = after[length..].strip_prefix('}')?;
        let is_foreign = before.ends_with('$') || (before.ends_with('{') && tail.starts_with('}'));
        (length > 0 && !is_foreign).then_some(start..start + length + 2)
    })
}

/// The names in braces in such text.
pub fn braced_names(text: &str) -> impl Iterator<Item = &str> {
    braced(text).map(|place| &text[place.start + 1..place.end - 1])
}

/// Fills the names that have a value, and leaves all other braces as they are.
pub fn fill_known(text: &str, value_of: impl Fn(&str) -> Option<String>) -> String {
    let mut out = String::new();
    let mut done = 0;
    for place in braced(text) {
        if let Some(value) = value_of(&text[place.start + 1..place.end - 1]) {
            out.extend([&text[done..place.start], &value]);
            done = place.end;
        }
    }
    out + &text[done..]
}

impl Template {
    pub fn of_words(words: Vec<String>) -> Self {
        Self(words.into_iter().map(Argument::Word).collect())
    }

    pub fn words(&self) -> impl Iterator<Item = &String> {
        self.0.iter().flat_map(Argument::words)
    }

    pub fn words_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.0.iter_mut().flat_map(|argument| match argument {
            Argument::Word(word) => std::slice::from_mut(word),
            Argument::Optional(words) => words,
        })
    }

    pub fn uses(&self, placeholder: &str) -> bool {
        self.words().any(|word| braced_names(word).any(|name| name == placeholder))
    }

    pub fn check(&self, known: &[&str]) -> Result<(), String> {
        let Some(program) = self.words().next() else {
            return Err("the command is empty; expected a program and its arguments".into());
        };
        if let Some((name, _)) = program.split_once('=').filter(|(name, _)| !name.contains('/')) {
            return Err(format!("the command starts by setting {name}, which needs a shell; set it under `env`"));
        }
        arguments::check_command(&self.words().cloned().collect::<Vec<_>>())?;
        for word in self.words().filter(|word| *word != "{args}" || !known.contains(&"args")) {
            fill(word, |name| (known.contains(&name) && name != "args").then(String::new)).map_err(
                |name| match name.as_str() {
                    "args" => "`{args}` must be an argument of its own, in a server's or client's command".to_string(),
                    _ => format!(
                        "unknown placeholder `{{{name}}}`; {} For literal braces write `{{{{{name}}}}}`.",
                        text::suggest(&name, known)
                    ),
                },
            )?;
        }
        Ok(())
    }

    /// The command to run. `args` go where `{args}` stands, or else last.
    pub fn render(&self, values: &Values, args: &[String]) -> Result<Vec<String>, String> {
        let mut command = Vec::new();
        let mut args = Some(args);
        for argument in &self.0 {
            if argument.words() == ["{args}"] {
                command.extend_from_slice(args.take().unwrap_or_default());
                continue;
            }
            let filled: Result<Vec<_>, _> =
                argument.words().iter().map(|word| fill(word, |name| values.get(name).cloned())).collect();
            match (filled, argument) {
                (Ok(words), _) => command.extend(words),
                (Err(_), Argument::Optional(_)) => {}
                (Err(name), _) => return Err(format!("the command needs `{{{name}}}`, which has no value here")),
            }
        }
        command.extend_from_slice(args.unwrap_or_default());
        Ok(command)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_placeholders_are_filled() {
        let filled = fill(r#"{a}/{"k":{a}} ${a} {{a}} {} {{.Name}}"#, |_| Some("{a}".into()));
        assert_eq!(filled.unwrap(), r#"{a}/{"k":{a}} ${a} {a} {} {{.Name}}"#);
        assert_eq!(fill(r#"{"k":{a}}"#, |_| Some("1".into())).unwrap(), r#"{"k":1}"#);
    }
}
