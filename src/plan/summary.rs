//! The plan in words: what was chosen, why, and what was dropped.

use super::Decision;
use crate::spec::{CellSpec, Plan};
use crate::util::text::escape::markdown;
use crate::util::text::format::{clip, count, list};
use indexmap::{IndexMap, IndexSet};

const MOST_LINES: usize = 200;

/// As `50 jobs, 50 cells`.
pub fn size(plan: &Plan) -> String {
    let jobs = count(plan.jobs.len(), "job");
    if plan.cells.is_empty() { jobs } else { format!("{jobs}, {}", count(plan.cells.len(), "cell")) }
}

pub fn step_summary(decision: &Decision) -> String {
    let plan = &decision.plan;
    let text = |text: &str| markdown(&clip(text, 600)).into_owned();
    let mut lines = vec![
        format!("## Plan for {}: {}\n", text(&plan.suite), size(plan)),
        format!("- **Why:** {}", text(&decision.reason)),
    ];
    lines.extend(plan.group.iter().map(|group| format!("- **Group:** {}", text(group))));
    for image in plan.images().into_iter().take(MOST_LINES) {
        lines.push(format!("- **Image:** {} ({})", text(image), plan.image.mode.name()));
    }
    lines.extend(plan.estimate.iter().map(|estimate| format!("- **Cost:** {}", text(&estimate.describe()))));
    lines.push(format!("- **Publishes:** {}", if plan.publish { "yes" } else { "no" }));
    let other_notices =
        decision.notices.iter().filter(|notice| !decision.dropped.iter().any(|line| notice.ends_with(line)));
    lines.extend(other_notices.map(|notice| format!("- **Note:** {}", text(notice))));

    let mut by_variant: IndexMap<&String, Vec<&CellSpec>> = IndexMap::new();
    for cell in &plan.cells {
        by_variant.entry(&cell.name).or_default().push(cell);
    }
    let variant_rows = by_variant.iter().map(|(name, cells)| {
        let workloads: IndexSet<_> = cells.iter().map(|cell| cell.series.workload.label()).collect();
        let loads: IndexSet<_> = cells.iter().filter_map(|cell| cell.series.load.concurrency_text()).collect();
        let runner = cells.first().map(|cell| cell.settings.runner.names().join(", ")).unwrap_or_default();
        format!(
            "| {} | {} | {} | {} | {} |",
            text(name),
            cells.len(),
            text(&list(workloads, 8)),
            list(loads, 12),
            text(&runner)
        )
    });
    let plain_jobs = plan.jobs.iter().filter(|job| job.cells.is_empty());
    let job_rows = plain_jobs
        .map(|job| format!("| {} | | plain job | | {} |", text(&job.name), text(&job.runner.names().join(", "))));
    let mut section = |heading: &str, rows: Vec<String>| {
        let cut = rows.len().saturating_sub(MOST_LINES);
        lines.extend((!rows.is_empty()).then(|| heading.to_string()));
        lines.extend(rows.into_iter().take(MOST_LINES));
        lines.extend((cut > 0).then(|| format!("\n{cut} more are not shown.")));
    };
    section(
        "\n| Model | Cells | Workloads | Concurrency | Runner |\n|---|--:|---|---|---|",
        variant_rows.chain(job_rows).collect(),
    );
    section(
        "\n### Dropped by the models' limits\n",
        decision.dropped.iter().map(|line| format!("- {}", text(line))).collect(),
    );
    lines.join("\n") + "\n"
}
