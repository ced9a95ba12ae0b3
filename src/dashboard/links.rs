//! The addresses and the commands that go with a finding, wherever it is shown.

use crate::series::Part;
use crate::util::text::escape::web_url;
use crate::util::text::join_words;
use crate::verdict::{Finding, FindingKind};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_');

/// The part of a dashboard's address that opens the finding's chart.
pub fn chart_fragment(finding: &Finding) -> String {
    let metric = utf8_percent_encode(&finding.metric, ESCAPED);
    let cell = finding.cells.first().map_or("", |cell| &cell.key);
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

/// The command that finds the first bad commit, or else tries the two images, if it can be written.
pub fn bisect_command(finding: &Finding, suite_file: &str) -> Option<String> {
    if ![FindingKind::Drop, FindingKind::Failure].contains(&finding.kind) || !finding.onset.may_blame_the_code() {
        return None;
    }
    let good = finding.onset.last_good.as_ref()?;
    let bad = &finding.onset.first_bad;
    let differing = |good: &Option<String>, bad: &Option<String>| good.clone().zip(bad.clone()).filter(|(a, b)| a != b);
    let mut words =
        ["benchgrid", "bisect", suite_file, "--cell", &finding.cells.first()?.id].map(String::from).to_vec();
    // A given image was not built from the run's commit, so no commit can explain it.
    let commits = differing(&good.commit, &bad.commit).filter(|_| !good.has_given_image && !bad.has_given_image);
    if let Some((good, bad)) = commits {
        words.extend(["--good".into(), good, "--bad".into(), bad]);
    } else {
        let (good, bad) = differing(&good.image, &bad.image)?;
        words.extend(["--images".into(), format!("{good},{bad}")]);
    }
    words.extend(["--out".into(), "bisect".into()]);
    Some(join_words(words))
}

/// The command that ends this finding and no other, less the site's flags.
pub fn accept_command(finding: &Finding, suite: &str) -> String {
    join_words(["benchgrid", "accept", &finding.id(), "--suite", suite, "--reason", "Why this is fine"])
}

/// The command that withdraws its first bad run, or all that its slow runner has measured, less the site's flags.
pub fn exclude_command(finding: &Finding, suite: &str) -> Option<String> {
    let first_bad = &finding.onset.first_bad;
    let day = first_bad.time.date_naive().to_string();
    let cells = finding.cell_ids().join(",");
    let which = match &finding.machine {
        _ if finding.kind == FindingKind::Overdue => return None,
        Some(machine) if machine.part == Part::Runner && !machine.value.is_empty() => {
            vec!["--runner", &machine.value, "--since", &day]
        }
        _ => vec![&first_bad.run, "--cells", &cells],
    };
    Some(join_words(
        [&["benchgrid", "exclude"], &which[..], &["--suite", suite, "--reason", "Why this is wrong"]].concat(),
    ))
}
