//! Writes YAML as a person would: on one line where that fits, and quoted only where it must be.

use super::escape;
use serde_json::{Map, Value};

const WIDTH: usize = 116;

pub fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => escape::yaml(text),
        Value::Array(items) => format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", ")),
        Value::Object(map) if !map.is_empty() => {
            let entries: Vec<_> =
                map.iter().map(|(key, value)| format!("{}: {}", escape::yaml(key), inline(value))).collect();
            format!("{{ {} }}", entries.join(", "))
        }
        other => other.to_string(),
    }
}

fn holds_maps(value: &Value) -> bool {
    value.as_array().is_some_and(|items| items.len() > 1 && items.iter().any(Value::is_object))
}

/// Whether the text survives in a block, where nothing can be escaped.
fn can_indent(text: &str) -> bool {
    let is_plain = text.chars().all(|c| c.is_ascii_graphic() || c == ' ' || c == '\n');
    is_plain && !text.starts_with([' ', '\n']) && text.trim_end() == text.strip_suffix('\n').unwrap_or(text)
}

fn can_fold(text: &str) -> bool {
    can_indent(text) && !text.contains('\n') && !text.contains("  ") && text.contains(" -")
}

/// Breaks a line of arguments before its flags.
fn folded(text: &str, indent: usize) -> String {
    let mut lines: Vec<String> = Vec::new();
    for (index, part) in text.split(" -").enumerate() {
        match lines.last_mut() {
            Some(line) if indent + line.len() + part.len() < WIDTH => *line += &format!(" -{part}"),
            _ => lines.push(format!("{}{part}", if index == 0 { "" } else { "-" })),
        }
    }
    lines.iter().map(|line| format!("{:indent$}{line}\n", "")).collect()
}

/// `key: value` lines.
pub fn entries(map: &Map<String, Value>, indent: usize) -> String {
    let entry = |(key, value): (&String, &Value)| {
        let head = format!("{:indent$}{}:", "", escape::yaml(key));
        let line = inline(value);
        let fits = head.len() + line.len() < WIDTH && !holds_maps(value);
        match value {
            Value::Object(map) if !fits => format!("{head}\n{}", entries(map, indent + 2)),
            Value::Array(items) if !fits && items.iter().any(Value::is_object) => {
                format!("{head}\n{}", items.iter().map(|value| item(value, indent + 2)).collect::<String>())
            }
            Value::String(text) if !fits && can_fold(text) => format!("{head} >-\n{}", folded(text, indent + 2)),
            Value::String(text) if text.contains('\n') && can_indent(text) => {
                let lines: String = text.lines().map(|line| format!("{:indent$}  {line}\n", "")).collect();
                format!("{head} |{}\n{lines}", if text.ends_with('\n') { "" } else { "-" })
            }
            _ => format!("{head} {line}\n"),
        }
    };
    map.iter().map(entry).collect()
}

/// One `- item` of a list.
pub fn item(value: &Value, indent: usize) -> String {
    let line = inline(value);
    match value {
        Value::Object(map) if indent + line.len() >= WIDTH || map.values().any(holds_maps) => block_item(map, indent),
        _ => format!("{:indent$}- {line}\n", ""),
    }
}

pub fn block_item(map: &Map<String, Value>, indent: usize) -> String {
    format!("{:indent$}- {}", "", entries(map, indent + 2).trim_start_matches(' '))
}

/// Comment lines that no text can break out of.
pub fn comment(text: &str, indent: usize) -> String {
    let is_break =
        |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    format!("{:indent$}# {}\n", "", text.replace(is_break, " "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_reads_back() {
        let mut random = fastrand::Rng::with_seed(8);
        let pieces =
            [" --flag", " value", " '{\"a\": 1}'", "\n", " ", " #", ": ", "long-word-that-fills-the-line", " -"];
        for _ in 0..2000 {
            let count = random.usize(1..25);
            let text: String = (0..count).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let value = serde_json::json!({"list": [{"text": text.trim_start(), "n": 1}, {"text": text}]});
            let written = entries(value.as_object().unwrap(), 0);
            assert_eq!(serde_yaml::from_str::<Value>(&written).unwrap(), value, "{written}");
        }
    }
}
