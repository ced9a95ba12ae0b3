//! An Atom feed of a suite's open findings. A reader keeps the entries that it has seen.

use super::details::ShownFinding;
use super::state::DashboardState;
use crate::util::files;
use crate::util::text::escape;
use chrono::DateTime;

const MOST_ENTRIES: usize = 200;

/// XML allows no control characters, even escaped.
fn xml(text: &str) -> String {
    escape::html(&text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " "))
}

pub fn render(dashboard: &DashboardState, suite: &str, shown: &[ShownFinding]) -> String {
    let folder = files::safe_name(suite);
    let updated = DateTime::from_timestamp(dashboard.cadence.last, 0).unwrap_or_default().to_rfc3339();
    // Many readers cannot follow a relative link, so that is only for a site that does not know its address.
    let page = xml(dashboard.look.as_ref().and_then(|look| look.url.as_deref()).unwrap_or("../../index.html"));
    let mut feed = format!(
        "<feed xmlns=\"http://www.w3.org/2005/Atom\"><id>urn:benchgrid:{folder}</id><title>Findings of {}</title>\
         <updated>{updated}</updated><author><name>benchgrid</name></author><link href=\"{page}\"/>\n",
        xml(suite)
    );
    for ShownFinding { finding, numbers } in shown.iter().filter(|shown| !shown.finding.is_dormant).take(MOST_ENTRIES) {
        let Some((worst, _)) = numbers.first().and_then(|number| dashboard.cells.get_index(*number)) else { continue };
        let backend = if finding.machine.is_some() { "" } else { &worst.backend };
        let id = finding.id();
        let began = finding.onset.first_bad.time;
        feed += &format!(
            "<entry><id>urn:benchgrid:{folder}:{id}:{}:{}</id><title>{}</title><updated>{}</updated>\
             <link href=\"{page}#view=finding&amp;suite={folder}&amp;finding={id}\"/><summary>{}</summary></entry>\n",
            finding.verdict.name(),
            began.timestamp(),
            xml(format!("{backend} {}: {}", finding.name, finding.state.name()).trim()),
            began.to_rfc3339(),
            xml(&finding.summary)
        );
    }
    feed + "</feed>\n"
}
