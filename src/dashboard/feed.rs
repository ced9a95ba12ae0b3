//! An Atom feed of a suite's open findings. A reader keeps the entries that it has seen.

use super::concerns::Concern;
use crate::util::files;
use crate::util::text::escape;
use chrono::DateTime;

const MOST_ENTRIES: usize = 200;

/// XML allows no control characters, even escaped.
fn xml(text: &str) -> String {
    escape::html(&text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " "))
}

pub fn render(suite: &str, updated: i64, concerns: &[Concern]) -> String {
    let (folder, updated) =
        (files::safe_name(suite), DateTime::from_timestamp(updated, 0).unwrap_or_default().to_rfc3339());
    let mut feed = format!(
        "<feed xmlns=\"http://www.w3.org/2005/Atom\"><id>urn:benchgrid:{folder}</id><title>Findings of {}</title>\
         <updated>{updated}</updated><author><name>benchgrid</name></author><link href=\"../../index.html\"/>\n",
        xml(suite)
    );
    for concern in concerns.iter().filter(|concern| !concern.is_retired).take(MOST_ENTRIES) {
        let (id, began, worst) = (&concern.id, concern.onset.first_bad.time, &concern.cells[0]);
        feed += &format!(
            "<entry><id>urn:benchgrid:{folder}:{id}:{}</id><title>{}</title><updated>{}</updated>\
             <link href=\"../../index.html#view=finding&amp;suite={folder}&amp;finding={id}\"/><summary>{}</summary></entry>\n",
            began.timestamp(),
            xml(format!("{} {}: {}", worst.series.backend, worst.latest.name, concern.state.name()).trim()),
            began.to_rfc3339(),
            xml(&concern.summary)
        );
    }
    feed + "</feed>\n"
}
