//! A suite's status badge.

use crate::util::text::{escape, format};
use crate::verdict::CellState;

const RED: &str = "#c5221f";
const AMBER: &str = "#9a6700";
const GREY: &str = "#6e7781";
const GREEN: &str = "#1a7f37";

/// The worst of the states with its count, and a colour.
fn message(states: &[CellState], known_issues: usize) -> (String, &'static str) {
    for (kinds, word, colour) in [
        (CellState::Failed..=CellState::Below, "failing", RED),
        (CellState::Regressed..=CellState::Regressed, "regressed", RED),
        (CellState::Suspect..=CellState::Lost, "suspect", AMBER),
        (CellState::Overdue..=CellState::Overdue, "overdue", AMBER),
    ] {
        let count = states.iter().filter(|state| kinds.contains(state)).count();
        if count > 0 {
            return (format!("{count} {word}"), colour);
        }
    }
    if known_issues > 0 {
        (format::count(known_issues, "known issue"), GREY)
    } else if states.is_empty() {
        ("no results".into(), GREY)
    } else if states.iter().all(|state| *state >= CellState::New) {
        ("no baseline".into(), GREY)
    } else {
        ("ok".into(), GREEN)
    }
}

/// `states` holds the state of each current model that no known issue keeps quiet.
pub fn render(suite: &str, states: &[CellState], known_issues: usize) -> String {
    let (message, colour) = message(states, known_issues);
    let suite = format::clip(suite, 40).replace(char::is_control, " ");
    let [left, right] = [&suite, &message].map(|text| text.chars().count() * 7 + 14);
    let suite = escape::html(&suite);
    let width = left + right;
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"20\" role=\"img\" aria-label=\"{suite}: {message}\">\
         <rect width=\"{width}\" height=\"20\" rx=\"3\" fill=\"{colour}\"/><path d=\"M3 0H{left}V20H3a3 3 0 0 1-3-3V3a3 3 0 0 1 3-3\" fill=\"#444d56\"/>\
         <g fill=\"#fff\" font-family=\"Verdana,DejaVu Sans,sans-serif\" font-size=\"11\" text-anchor=\"middle\">\
         <text x=\"{}\" y=\"14\">{suite}</text><text x=\"{}\" y=\"14\">{message}</text></g></svg>\n",
        left / 2,
        left + right / 2
    )
}
