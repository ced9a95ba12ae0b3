//! The only module that touches `serde_yaml`. It adds what that crate lacks: bounds, places and suggestions.

use crate::util::{limits, secrets, text};
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anyhow::{Result, anyhow, bail};
use saphyr_parser::{Event, Parser};
use serde::de::DeserializeOwned;
use std::collections::HashMap;
use std::ops::RangeInclusive;

const EXCERPT_CHARS: usize = 120;
const LONGEST_PATH: usize = 300;

/// One value of a file.
#[derive(Clone, Debug)]
pub struct Scalar {
    pub path: String,
    pub text: String,
    pub lines: RangeInclusive<usize>,
}

/// Knows the line of every key and list item in a file, by paths such as `models[2].family`.
#[derive(Clone, Debug, Default)]
pub struct Source {
    pub file: String,
    text: String,
    lines: HashMap<String, usize>,
    pub scalars: Vec<Scalar>,
    /// Its values and its bytes of text, with its aliases expanded.
    pub values: u64,
    pub bytes: u64,
}

impl Source {
    /// The line of the path, or of the nearest thing around it.
    fn line(&self, mut path: &str) -> usize {
        while !self.lines.contains_key(path) && !path.is_empty() {
            path = &path[..path.rfind(['.', '[']).unwrap_or(0)];
        }
        self.lines.get(path).copied().unwrap_or(1)
    }

    /// Whether something is written at the path itself.
    pub fn has(&self, path: &str) -> bool {
        self.lines.contains_key(path)
    }

    pub fn has_keys(&self, path: &str) -> bool {
        self.lines.keys().any(|other| other.strip_prefix(path).is_some_and(|rest| rest.starts_with('.')))
    }

    /// As `file:line`.
    pub fn place(&self, path: &str) -> String {
        format!("{}:{}", self.file, self.line(path))
    }

    pub fn error(&self, path: &str, message: impl std::fmt::Display) -> anyhow::Error {
        if path.is_empty() {
            return self.error_on_line(self.line(path), message);
        }
        self.error_on_line(self.line(path), format!("{path}: {message}"))
    }

    /// The lines that a value is written on, each with its number.
    pub fn lines_of(&self, scalar: &Scalar) -> impl Iterator<Item = (usize, &str)> {
        (1..=*scalar.lines.end()).zip(self.text.lines()).skip(scalar.lines.start().saturating_sub(1))
    }

    /// The message, and under it the line that it is about.
    pub fn error_on_line(&self, number: usize, message: impl std::fmt::Display) -> anyhow::Error {
        let line = self.text.lines().nth(number.saturating_sub(1)).unwrap_or_default();
        let line = text::format::clip(&secrets::hide(line.trim_end()), EXCERPT_CHARS);
        let indent = line.len() - line.trim_start().len();
        let snippet =
            Snippet::source(&line).line_start(number).annotation(AnnotationKind::Primary.span(indent..line.len()));
        let excerpt = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
        anyhow!("{}:{number}: {message}\n{excerpt}", self.file)
    }
}

pub fn join(path: &str, key: &str) -> String {
    if path.is_empty() { key.to_string() } else { format!("{path}.{key}") }
}

pub fn parse<T: DeserializeOwned>(file: &str, text: &str) -> Result<(T, Source)> {
    // Text copied from a web page fails in ways that never show their cause.
    parse_exactly(file, text).map_err(|error| match text.lines().position(|line| line.contains('\u{a0}')) {
        Some(index) => anyhow!("{error}\nline {} has a no-break space, which is not a space to YAML", index + 1),
        None => error,
    })
}

fn parse_exactly<T: DeserializeOwned>(file: &str, text: &str) -> Result<(T, Source)> {
    let source = index(file, text)?;
    match serde_yaml::from_str(text) {
        Ok(value) => Ok((value, source)),
        Err(error) => {
            let line = error.location().map_or(1, |place| place.line());
            Err(source.error_on_line(line, explain(&error.to_string())))
        }
    }
}

fn explain(message: &str) -> String {
    let message = message.rsplit_once(" at line ").map_or(message, |(before, _)| before);
    for (marker, noun) in [("unknown field `", "key"), ("unknown variant `", "value")] {
        if let Some((path, rest)) = message.split_once(marker)
            && let Some((wrong, choices)) = rest.split_once("`, ")
        {
            let known = choices.split('`').skip(1).step_by(2);
            let advice =
                if wrong == "<<" { "share settings through `families`".into() } else { text::suggest(wrong, known) };
            return format!("{path}unknown {noun} `{wrong}`; {advice}");
        }
    }
    let plain_words = [
        ("expected a boolean", "expected true or false"),
        ("expected a sequence", "expected a list, such as [a, b]"),
        ("expected a string", "expected text"),
        ("missing field", "missing key"),
        ("invalid type: sequence", "invalid type: a list"),
    ];
    let message = plain_words.iter().fold(message.to_string(), |message, (from, to)| message.replace(from, to));
    match message.split_once("expected struct ") {
        Some((before, _)) => format!("{before}expected keys with values, as in `key: value`"),
        None => message,
    }
}

pub fn check_size(values: u64, bytes: u64) -> Result<(), String> {
    if values > limits::YAML_VALUES {
        return Err(format!("passes the limit of {} values", limits::YAML_VALUES));
    }
    if bytes > limits::YAML_TEXT_BYTES {
        return Err(format!("passes the limit of {} MiB", limits::YAML_TEXT_BYTES >> 20));
    }
    Ok(())
}

struct Open {
    path: String,
    is_map: bool,
    children: usize,
    key: String,
    keys: HashMap<String, usize>,
    anchor: usize,
    size_at_start: (u64, u64),
}

/// Walks the events once, to note lines and to refuse duplicate keys and files that expand without bound.
fn index(file: &str, text: &str) -> Result<Source> {
    let mut source = Source { file: file.to_string(), text: text.to_string(), ..Default::default() };
    let mut stack: Vec<Open> = Vec::new();
    let mut anchors: HashMap<usize, (u64, u64)> = HashMap::new();
    let mut values = 0;
    let mut bytes = 0;
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|e| anyhow!("{file}:{}: not valid YAML: {}", e.marker().line(), e.info()))?;
        let line = span.start.line();
        let (size, scalar) = match &event {
            Event::Scalar(value, _, anchor, _) => {
                anchors.insert(*anchor, (1, value.len() as u64));
                ((1, value.len() as u64), Some(value.as_ref()))
            }
            Event::Alias(anchor) => {
                (*anchors.get(anchor).ok_or_else(|| anyhow!("{file}:{line}: an alias holds itself"))?, None)
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => ((1, 0), None),
            Event::SequenceEnd | Event::MappingEnd => {
                if let Some(Open { anchor, size_at_start, .. }) = stack.pop() {
                    anchors.insert(anchor, (values - size_at_start.0 + 1, bytes - size_at_start.1));
                }
                continue;
            }
            _ => continue,
        };
        values += size.0;
        bytes += size.1;
        check_size(values, bytes)
            .map_err(|limit| anyhow!("{file}:{line}: with its aliases expanded, the file {limit}"))?;
        let path = stack.last_mut().map(|parent| enter(parent, scalar, file, line)).transpose()?.unwrap_or_default();
        let is_key = stack.last().is_some_and(|parent| parent.is_map && parent.children % 2 == 1);
        if let Some(value) = scalar.filter(|_| !is_key) {
            let path = text::format::clip(&path, LONGEST_PATH);
            source.scalars.push(Scalar { path, text: value.into(), lines: line..=span.end.line() });
        }
        if let Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) = event {
            if stack.len() >= limits::NESTING {
                bail!("{file}:{line}: nested deeper than the limit of {}", limits::NESTING);
            }
            let is_map = matches!(event, Event::MappingStart(..));
            let (key, keys) = Default::default();
            stack.push(Open {
                path: path.clone(),
                is_map,
                children: 0,
                key,
                keys,
                anchor,
                size_at_start: (values, bytes),
            });
        }
        if path.len() < LONGEST_PATH {
            source.lines.entry(path).or_insert(line);
        }
    }
    Ok(Source { values, bytes, ..source })
}

/// Counts one more child of `parent` and returns its path.
fn enter(parent: &mut Open, scalar: Option<&str>, file: &str, line: usize) -> Result<String> {
    parent.children += 1;
    if !parent.is_map {
        return Ok(format!("{}[{}]", parent.path, parent.children - 1));
    }
    if parent.children % 2 == 1 {
        parent.key = text::format::clip(scalar.unwrap_or_default(), 100);
        if let Some(first) = scalar.and_then(|key| parent.keys.insert(key.to_string(), line)) {
            bail!("{file}:{line}: duplicate key `{}`, first given on line {first}; keep one of them", parent.key);
        }
    }
    Ok(join(&parent.path, &parent.key))
}
