//! The addresses that go with a finding, wherever it is shown.

use crate::util::files;
use crate::util::text::escape::web_url;
use crate::verdict::Finding;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_');

/// The part of a dashboard's address that opens the finding's chart.
pub fn chart_fragment(finding: &Finding) -> String {
    let worst = finding.cells.first();
    let metric = utf8_percent_encode(worst.and_then(|cell| cell.metric.as_ref()).unwrap_or(&finding.metric), ESCAPED);
    let cell = worst.map_or("", |cell| &cell.key);
    if finding.machine.is_some() {
        return "#view=overview".into();
    }
    format!("#view=trends&variant={}&metric={metric}&cell={cell}", finding.key)
}

/// The commits between the last good and the first bad run.
pub fn compare_url(finding: &Finding) -> Option<String> {
    let first_bad = &finding.onset.first_bad;
    if !finding.onset.may_blame_the_code() || first_bad.has_given_image {
        return None;
    }
    let good = finding.onset.last_good.as_ref()?.commit.as_ref()?;
    let bad = first_bad.commit.as_ref().filter(|bad| *bad != good)?;
    let url = format!("{}/compare/{good}...{bad}", first_bad.repository_url.as_ref()?);
    web_url(&url).map(str::to_string)
}

/// The part of a dashboard's address that opens the finding's own page.
pub fn page_fragment(finding: &Finding, suite: &str) -> String {
    format!("#view=finding&suite={}&finding={}", files::safe_name(suite), finding.id())
}
