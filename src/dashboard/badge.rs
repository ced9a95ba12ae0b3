//! A suite's status badge.

use super::state::State;
use crate::util::text::{escape, format};

const RED: &str = "#c5221f";
const AMBER: &str = "#9a6700";
const GREY: &str = "#6e7781";
const GREEN: &str = "#1a7f37";

/// The worst of the states with its count, and a colour.
fn message(states: &[State]) -> (String, &'static str) {
    for (kinds, word, colour) in [
        (State::Regressed..=State::Regressed, "regressed", RED),
        (State::Failed..=State::Below, "failing", RED),
        (State::Suspect..=State::Lost, "suspect", AMBER),
        (State::Overdue..=State::Overdue, "overdue", AMBER),
    ] {
        let count = states.iter().filter(|state| kinds.contains(state)).count();
        if count > 0 {
            return (format!("{count} {word}"), colour);
        }
    }
    if states.is_empty() {
        ("no results".into(), GREY)
    } else if states.iter().all(|state| *state >= State::New) {
        ("no baseline".into(), GREY)
    } else {
        ("ok".into(), GREEN)
    }
}

/// `states` holds each current model's state.
pub fn render(suite: &str, states: &[State]) -> String {
    let (message, colour) = message(states);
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
