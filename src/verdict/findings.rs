//! Findings: the flagged cells of one variant, told as one event.

use super::track::median;
use super::{Comparison, Judgement, Onset};
use crate::series::{Series, Verdict, metric};
use crate::text::escape::web_url;
use crate::text::format::{change, figure, percent};
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// The same for as long as the variant keeps its id.
    pub key: String,
    pub name: String,
    pub model: String,
    pub variant_id: String,
    pub verdict: Verdict,
    pub alert: bool,
    /// The finding in one line of plain text, less the name.
    pub summary: String,
    pub metric: metric::Name,
    /// The median change of that metric over the cells.
    pub change: f64,
    /// Cell ids, worst first.
    pub cells: Vec<String>,
    /// The dashboard's key for the worst cell.
    pub series: String,
    #[serde(flatten)]
    pub onset: Onset,
    pub compare_url: Option<String>,
}

impl Finding {
    /// The part of a dashboard address that opens this finding's chart.
    pub fn fragment(&self) -> String {
        let encode = |byte: u8| {
            if byte.is_ascii_alphanumeric() || byte == b'_' {
                char::from(byte).to_string()
            } else {
                format!("%{byte:02X}")
            }
        };
        format!(
            "#view=trends&variant={}&metric={}&cell={}",
            self.key,
            self.metric.bytes().map(encode).collect::<String>(),
            self.series
        )
    }
}

struct Flagged<'a> {
    series: &'a Series,
    id: &'a str,
    name: &'a str,
    judgement: &'a Judgement,
}

/// Takes every cell in view, with its id, name and judgement if it has one. Worst findings come first.
pub fn findings<'a>(
    cells: impl Iterator<Item = (&'a Series, Option<(&'a str, &'a str, &'a Judgement)>)>,
) -> Vec<Finding> {
    let mut variants: IndexMap<_, (usize, Vec<Flagged>)> = IndexMap::new();
    for (series, judged) in cells {
        let (total, flagged) = variants.entry(series.variant_fields()).or_default();
        *total += 1;
        flagged.extend(judged.filter(|(.., j)| j.verdict.is_flagged()).map(|(id, name, judgement)| Flagged {
            series,
            id,
            name,
            judgement,
        }));
    }
    let of_variant = |(total, flagged): &(usize, Vec<Flagged>)| {
        [Verdict::Regressed, Verdict::Suspect].map(|verdict| finding(verdict, flagged, *total))
    };
    let mut found: Vec<Finding> = variants.values().flat_map(of_variant).flatten().collect();
    found.sort_by(|a, b| {
        let weight = |finding: &Finding| (finding.verdict, metric::rank(&finding.metric));
        weight(a).cmp(&weight(b)).then(b.change.abs().total_cmp(&a.change.abs())).then(a.key.cmp(&b.key))
    });
    found
}

fn finding(verdict: Verdict, flagged: &[Flagged], total: usize) -> Option<Finding> {
    let with_verdict = flagged.iter().filter(|cell| cell.judgement.verdict == verdict);
    let mut cells: Vec<(&Flagged, &Comparison)> =
        with_verdict.filter_map(|cell| Some((cell, cell.judgement.lead()?))).collect();
    cells.sort_by(|(a_cell, a), (b_cell, b)| {
        metric::rank(&a.metric)
            .cmp(&metric::rank(&b.metric))
            .then(b.change.abs().total_cmp(&a.change.abs()))
            .then(a_cell.id.cmp(b_cell.id))
    });
    let (worst, lead) = *cells.first()?;
    let leads: Vec<&Comparison> =
        cells.iter().map(|(_, comparison)| *comparison).filter(|c| c.metric == lead.metric).collect();
    let typical = median(&mut leads.iter().map(|comparison| comparison.change).collect::<Vec<_>>())?;
    let noise = median(&mut leads.iter().filter_map(|comparison| comparison.noise).collect::<Vec<_>>());
    // The middle onset, since one noisy cell may have slipped a night before the rest.
    let mut onsets: Vec<&Onset> = leads.iter().filter_map(|comparison| comparison.onset.as_ref()).collect();
    onsets.sort_by_key(|onset| onset.first_bad.time);
    let onset = (*onsets.get(onsets.len().checked_sub(1)? / 2)?).clone();

    let extent = if total > 1 { format!("{} of {total} cells, ", cells.len()) } else { String::new() };
    let mut summary = format!("{extent}{} {}", metric::label(&lead.metric), change(typical));
    if leads.len() == 1 {
        summary += &format!(" ({} to {})", figure(lead.baseline), figure(lead.value));
    }
    if leads.len() < cells.len() {
        summary += &format!(" in {} of them", leads.len());
    }
    summary.extend(noise.map(|noise| format!(", usual noise {}", percent(noise))));
    summary += &format!(
        ", {} {}",
        if onset.is_gradual { "drifting since before" } else { "since" },
        onset.first_bad.time.format("%-d %b")
    );
    Some(Finding {
        key: worst.series.variant_key(),
        name: worst.name.into(),
        model: worst.series.model.clone(),
        variant_id: worst.series.variant_id(),
        alert: cells.iter().any(|(cell, _)| cell.judgement.alert),
        metric: lead.metric.clone(),
        change: typical,
        cells: cells.iter().map(|(cell, _)| cell.id.to_string()).collect(),
        series: worst.series.key(),
        compare_url: compare_url(&onset),
        verdict,
        summary,
        onset,
    })
}

fn compare_url(onset: &Onset) -> Option<String> {
    let (good, bad) = (onset.last_good.as_ref()?.commit.as_ref()?, onset.first_bad.commit.as_ref()?);
    let url = format!("{}/compare/{good}...{bad}", onset.first_bad.repository_url.as_ref()?);
    web_url(&url).filter(|_| good != bad).map(str::to_string)
}

/// Says so when most of the `judged_models` fell on one night.
pub fn common_cause(findings: &[Finding], judged_models: usize) -> Option<String> {
    let mut by_night: IndexMap<_, IndexSet<&String>> = IndexMap::new();
    for finding in findings {
        by_night
            .entry((&finding.onset.first_bad.run, finding.onset.first_bad.time))
            .or_default()
            .insert(&finding.model);
    }
    let ((_, time), models) =
        by_night.iter().find(|(_, models)| models.len() >= 2 && models.len() * 2 > judged_models)?;
    Some(format!(
        "{} of {judged_models} models fell together on {}: the machine or the image is the likely cause.",
        models.len(),
        time.format("%-d %b")
    ))
}
