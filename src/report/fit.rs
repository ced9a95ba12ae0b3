//! Cuts Markdown to GitHub's limits. What comes first survives, and a note says what did not.

use std::borrow::Cow;

/// GitHub drops a larger step summary whole.
pub const SUMMARY_BYTES: usize = 1 << 20;
/// For a comment or an issue, less room for benchgrid's marker and link.
pub const BODY_BYTES: usize = 64_000;
const NOTE_BYTES: usize = 600;

/// `rest_is` tells where the full text can be found.
pub fn fit<'a>(markdown: &'a str, limit: usize, rest_is: &str) -> Cow<'a, str> {
    if markdown.len() <= limit {
        return markdown.into();
    }
    let mut end = 0;
    let mut offset = 0;
    let mut fence = None;
    let mut section = "";
    let mut cut_sections = Vec::new();
    for line in markdown.split_inclusive('\n') {
        offset += line.len();
        match fence {
            Some(open) if line.trim_end() == open => fence = None,
            None if line.starts_with("```") => fence = Some(line.trim_end_matches(|c| c != '`')),
            None => section = line.strip_prefix("### ").map_or(section, str::trim_end),
            _ => {}
        }
        if offset + NOTE_BYTES <= limit {
            end = if fence.is_none() { offset } else { end };
        } else if cut_sections.last() != Some(&section) && !section.is_empty() {
            cut_sections.push(section);
        }
    }
    let lines = markdown[end..].lines().filter(|line| !line.is_empty()).count();
    let sections = crate::util::text::format::clip(&cut_sections.join(", "), 100);
    format!(
        "{}\n**Cut to fit GitHub's limit:** {lines} more rows ({sections}) are not shown. They are in {rest_is}.\n",
        &markdown[..end]
    )
    .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_cut_is_named_and_no_code_block_is_left_open() {
        let rows = "| a row |\n".repeat(100);
        let markdown = format!("### First\n{rows}### Logs\n```\n{rows}```\n### Last\n{rows}");
        for (limit, cut_sections) in [
            (markdown.len(), None),
            (1000, Some("(First, Logs, Last)")),
            (2200, Some("(Logs, Last)")),
            (3000, Some("(Last)")),
        ] {
            let fitted = fit(&markdown, limit, "the artifact");
            assert!(fitted.len() <= limit && fitted.matches("```").count().is_multiple_of(2), "{limit}");
            assert!(cut_sections.map_or(fitted == markdown, |sections| fitted.contains(sections)), "{fitted}");
        }
    }
}
