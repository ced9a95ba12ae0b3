//! Numbers and lists as a reader wants them.

pub fn clip(text: &str, chars: usize) -> String {
    // No text has more characters than bytes, so most need no counting.
    match (text.len() > chars).then(|| text.char_indices().nth(chars)).flatten() {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_string(),
    }
}

/// The first `most` items, then how many more there are.
pub fn list<S: AsRef<str>>(items: impl IntoIterator<Item = S>, most: usize) -> String {
    let items: Vec<S> = items.into_iter().collect();
    let shown = items.iter().take(most).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if items.len() > most { format!("{shown} and {} more", items.len() - most) } else { shown }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A measured value with about four significant digits.
pub fn figure(value: f64) -> String {
    let scale = match value.abs() {
        size if size >= 1e15 || (size < 0.001 && size > 0.0) => return format!("{value:.2e}"),
        100.0.. => 10.0,
        1.0.. => 100.0,
        _ => 10_000.0,
    };
    ((value * scale).round() / scale).to_string()
}

/// A figure after a bar, whose length is its share of `longest`.
pub fn bar(value: f64, longest: f64) -> String {
    const CHARS: f64 = 20.0;
    let length = (CHARS * value / longest).clamp(0.0, CHARS).round() as usize;
    format!("{} {}", "█".repeat(length), figure(value)).trim_start().into()
}

/// A share such as 0.062 as `6.2%`.
pub fn percent(share: f64) -> String {
    format!("{}%", (share * 1000.0).round() / 10.0)
}

/// A relative change with its sign, as `-6.2%`.
pub fn change(share: f64) -> String {
    format!("{}{}", if share <= -0.0005 { "-" } else { "+" }, percent(share.abs()))
}

pub fn minutes_text(minutes: f64) -> String {
    if minutes == 1.0 { "1 minute".into() } else { format!("{minutes} minutes") }
}

pub fn short_commit(commit: &str) -> String {
    commit.chars().take(9).collect()
}

/// A value, or nothing, for a table.
pub fn field<T: ToString>(value: Option<T>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
