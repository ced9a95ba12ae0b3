//! Tables, sections and links, with users' text kept as text.

use super::escape::{markdown, web_url};
use super::format::clip;

pub fn text(text: &str) -> String {
    if text.len() <= 1000 { markdown(text).into_owned() } else { markdown(&clip(text, 1000)).into_owned() }
}

/// Text at the start of a list item, where `1. x` or `- x` would open another list.
pub fn item(start: &str) -> String {
    let start = text(start.trim_start());
    let digits = start.bytes().take_while(u8::is_ascii_digit).count();
    let markers: &[char] = if digits > 0 { &['.', ')'] } else { &['-', '+', '='] };
    match start.split_at(digits) {
        (number, rest) if rest.starts_with(markers) => format!("{number}\\{rest}"),
        _ => start,
    }
}

pub fn link(label: &str, url: Option<&str>) -> String {
    match url.and_then(web_url) {
        Some(url) => format!("[{}]({url})", text(label)),
        None => text(label),
    }
}

/// Lines under their heading, or nothing if there are none.
pub fn section(heading: &str, lines: impl IntoIterator<Item = String>) -> String {
    let body: String = lines.into_iter().collect();
    if body.is_empty() { body } else { format!("\n### {heading}\n\n{body}") }
}

/// A column's heading, and the Markdown that it shows of a row.
pub struct Column<'a, Row> {
    heading: String,
    rule: &'static str,
    field: Box<dyn Fn(&Row) -> String + 'a>,
    total: Option<String>,
}

impl<'a, Row> Column<'a, Row> {
    pub fn left(heading: &str, field: impl Fn(&Row) -> String + 'a) -> Self {
        Self { heading: text(heading), rule: "---", field: Box::new(field), total: None }
    }

    pub fn right(heading: &str, field: impl Fn(&Row) -> String + 'a) -> Self {
        Self { rule: "--:", ..Self::left(heading, field) }
    }

    /// A table in which any column has a total gets a last row for them.
    pub fn with_total(self, total: Option<String>) -> Self {
        Self { total, ..self }
    }
}

/// A table under its heading, or nothing if it has no rows.
pub fn table<Row>(heading: &str, columns: &[Column<Row>], rows: impl IntoIterator<Item = Row>) -> String {
    let mut body = String::new();
    for row in rows {
        for column in columns {
            body.extend(["| ", &(column.field)(&row), " "]);
        }
        body.push_str("|\n");
    }
    if body.is_empty() {
        return body;
    }
    if columns.iter().any(|column| column.total.is_some()) {
        for column in columns {
            body.extend(["| ", column.total.as_deref().unwrap_or_default(), " "]);
        }
        body.push_str("|\n");
    }
    let headings: Vec<&str> = columns.iter().map(|column| column.heading.as_str()).collect();
    let rules: Vec<&str> = columns.iter().map(|column| column.rule).collect();
    format!("\n### {heading}\n\n| {} |\n|{}|\n{body}", headings.join(" | "), rules.join("|"))
}
