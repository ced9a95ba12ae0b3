//! A suite's status badge.

use crate::text::{escape, format};

/// `states` holds each current model's state. The worst of them is shown, with its count.
pub fn render(suite: &str, states: &[&str]) -> String {
    let worst = [("regressed", "#c5221f"), ("failing", "#c5221f"), ("suspect", "#9a6700")]
        .into_iter()
        .find(|(state, _)| states.contains(state));
    let (message, colour) = match worst {
        Some((state, colour)) => {
            (format!("{} {state}", states.iter().filter(|other| **other == state).count()), colour)
        }
        None if states.is_empty() => ("no results".into(), "#6e7781"),
        None if states.iter().all(|state| *state == "new") => ("no baseline".into(), "#6e7781"),
        None => ("ok".into(), "#1a7f37"),
    };
    let suite = format::clip(suite, 40).replace(char::is_control, " ");
    let [left, right] = [&suite, &message].map(|text| text.chars().count() * 7 + 14);
    let (suite, width) = (escape::html(&suite), left + right);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"20\" role=\"img\" aria-label=\"{suite}: {message}\">\
         <rect width=\"{width}\" height=\"20\" rx=\"3\" fill=\"{colour}\"/><path d=\"M3 0H{left}V20H3a3 3 0 0 1-3-3V3a3 3 0 0 1 3-3\" fill=\"#444d56\"/>\
         <g fill=\"#fff\" font-family=\"Verdana,DejaVu Sans,sans-serif\" font-size=\"11\" text-anchor=\"middle\">\
         <text x=\"{}\" y=\"14\">{suite}</text><text x=\"{}\" y=\"14\">{message}</text></g></svg>\n",
        left / 2,
        left + right / 2
    )
}
