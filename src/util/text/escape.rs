//! Keeps users' text as text in each place where it is shown.

use std::borrow::Cow;

/// One line of Markdown with no markup, mention, reference or table break.
pub fn markdown(text: &str) -> Cow<'_, str> {
    let is_special = |c: char| {
        c.is_control()
            || matches!(c, '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '<' | '>' | '&' | '@' | '#')
    };
    if !text.contains(is_special) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len() + 8);
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let is_inside_word = out.ends_with(char::is_alphanumeric) && chars.peek().is_some_and(|n| n.is_alphanumeric());
        match c {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            // A zero-width space stops GitHub from pinging a person or linking an issue.
            '@' => out.push_str("@&#8203;"),
            '#' => out.push_str("\\#&#8203;"),
            '_' if is_inside_word => out.push(c),
            _ if c.is_control() => out.push(' '),
            _ if is_special(c) => out.extend(['\\', c]),
            _ => out.push(c),
        }
    }
    out.into()
}

/// A fenced block that its content cannot close.
pub fn code_block(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}text\n{}\n{fence}\n", log(text.trim_end()))
}

/// The address if it is safe to link to.
pub fn web_url(url: &str) -> Option<&str> {
    let is_web = url.starts_with("https://") || url.starts_with("http://");
    let is_plain = url.chars().all(|c| c.is_ascii_graphic() && !"<>\"'()[]`\\|".contains(c));
    (is_web && is_plain && url.len() < 500).then_some(url)
}

fn is_formula(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@'])
}

/// A CSV field that a spreadsheet will not run.
pub fn spreadsheet(text: &str) -> Cow<'_, str> {
    if is_formula(text) { format!("'{text}").into() } else { text.into() }
}

/// Undoes [`spreadsheet`].
pub fn from_spreadsheet(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(text)
}

/// Text that neither the Actions runner nor a terminal takes for a command.
pub fn log(text: &str) -> String {
    let clean = |line: &str| {
        let line: String = line.chars().map(|c| if c.is_control() && c != '\t' { ' ' } else { c }).collect();
        let line = line.replace("##[", "## [");
        if line.trim_start().starts_with("::") { line.replacen("::", ": :", 1) } else { line }
    };
    text.split('\n').map(clean).collect::<Vec<_>>().join("\n")
}

pub fn html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// A YAML scalar that every parser reads back as this string, in a block or inside brackets.
pub fn yaml(text: &str) -> String {
    let is_keyword = super::flag(text).is_some() || ["null", "y", "n"].contains(&text.to_lowercase().as_str());
    let starts_well = text.starts_with(|c: char| c.is_ascii_alphabetic())
        || text.strip_prefix('-').is_some_and(|rest| rest.trim_start_matches('-').starts_with(char::is_alphabetic));
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || " _./-=+()".contains(c));
    let is_awkward =
        |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    if starts_well && is_plain && !is_keyword && !text.ends_with(' ') && !text.starts_with("---") {
        return text.to_string();
    }
    if text.contains('"') && !text.contains(is_awkward) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if is_awkward(c) => format!("\\u{:04x}", c as u32),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_survives_yaml_and_spreadsheets() {
        let mut random = fastrand::Rng::with_seed(2);
        let pieces =
            ["a", "-", " ", "'", "\"", ":", "#", "\n", "no", "1", "\\", "{", ",", "\u{85}", "\u{2028}", "=", "."];
        for _ in 0..3000 {
            let text: String = (0..random.usize(0..5)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let read: serde_json::Value = serde_yaml::from_str(&format!("a: {0}\nb: [{0}]", yaml(&text))).unwrap();
            assert_eq!(read, serde_json::json!({"a": text, "b": [text]}));
            assert_eq!(from_spreadsheet(&spreadsheet(&text)), text);
        }
    }

    #[test]
    fn logs_hold_no_workflow_command() {
        assert_eq!(log("a\n  ::error::x\r::y ##[z]\u{1b}"), "a\n  : :error::x ::y ## [z] ");
    }
}
