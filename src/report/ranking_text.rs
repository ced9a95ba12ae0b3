//! The rankings, as the summary tells them.

use super::finished::Report;
use super::ranking::{self, AxisEffect, BestCell, Configuration, Ranking};
use crate::series::metric::OUTPUT_PER_GPU;
use crate::util::text::format::{change, count, field, figure, percent};
use crate::util::text::markdown::{Column, section, table, text};
use crate::verdict::CellState;

/// One line of the table.
struct Line<'a> {
    ranking: &'a Ranking<'a>,
    /// Counts from 1.
    place: usize,
    configuration: &'a Configuration<'a>,
}

impl Line<'_> {
    fn of_best(&self, show: impl Fn(&BestCell) -> String) -> String {
        field(self.configuration.best.as_ref().map(show))
    }
}

fn speed(ranking: &Ranking, best: &BestCell) -> String {
    format!("{} tok/s{}", figure(best.value), if ranking.metric == OUTPUT_PER_GPU { " for each GPU" } else { "" })
}

fn trouble(state: CellState) -> String {
    match state {
        CellState::Failed | CellState::Missing | CellState::Partial => "failing".into(),
        CellState::Below => "under its accuracy threshold".into(),
        CellState::Lost => "missing a metric".into(),
        other => other.name(),
    }
}

fn name(configuration: &Configuration) -> String {
    let state = configuration.state.map(|state| format!(" (**{}**)", trouble(state)));
    format!("{}{}", text(configuration.name), field(state))
}

fn target(ranking: &Ranking) -> String {
    match Vec::from_iter(ranking.targets()).as_slice() {
        [only] if only.is_empty() => "with no latency target".into(),
        [only] => format!("at {}", text(only)),
        _ => "each at its own latency target".into(),
    }
}

fn winner(ranking: &Ranking) -> Option<String> {
    let first = ranking.configurations.first()?;
    let best = first.best.as_ref()?;
    let load = if best.load.is_empty() { String::new() } else { format!(" at {}", best.load) };
    let cost = best.cost_per_million_tokens.map(|cost| format!(", costing {} a million output tokens", figure(cost)));
    Some(format!("{}{load} gives {}{}", name(first), speed(ranking, best), field(cost)))
}

fn runner_up(ranking: &Ranking) -> Option<String> {
    let second = ranking.configurations.get(1)?;
    let gap = 1.0 - second.best.as_ref()?.value / ranking.configurations.first()?.best.as_ref()?.value;
    let noise = match ranking.is_within_noise {
        Some(true) => "which is within the noise",
        Some(false) => "which is more than the noise",
        None => "and the noise is not known yet",
    };
    Some(format!("next is {}, {} behind, {noise}", name(second), percent(gap)))
}

fn effect(effect: &AxisEffect) -> String {
    let size = match effect.change {
        Some(share) if effect.pairs > 1 => format!("{}, the median of {}", change(share), count(effect.pairs, "pair")),
        Some(share) => change(share),
        None => "they do not both meet the target".into(),
    };
    format!("{}: {size}", text(&format!("{} {} against {}", effect.axis, effect.to, effect.from)))
}

fn item(ranking: &Ranking) -> String {
    let winner = winner(ranking).unwrap_or("no configuration meets it".into());
    let mut lines =
        vec![format!("- **{}**, {}, {}: {winner}", text(ranking.path), text(&ranking.workload), target(ranking))];
    lines.extend(runner_up(ranking));
    if ranking.configurations.iter().any(|own| own.best.is_some()) {
        lines.extend(ranking.axes.iter().map(effect));
    }
    lines.join("\n  - ") + "\n"
}

pub fn render(report: &Report) -> String {
    let rankings = ranking::of(report);
    let mut lines = Vec::new();
    for ranking in &rankings {
        lines.extend((1..).zip(&ranking.configurations).map(|(place, configuration)| Line {
            ranking,
            place,
            configuration,
        }));
    }
    let mut columns = vec![
        Column::left("Workload", |line: &Line| text(&line.ranking.workload)),
        Column::right("Rank", |line: &Line| line.of_best(|_| line.place.to_string())),
        Column::left("Configuration", |line: &Line| name(line.configuration)),
        Column::left("Best load", |line: &Line| match &line.configuration.reason {
            Some(reason) => format!("none: {}", text(reason.trim())),
            None => line.of_best(|best| best.load.clone()),
        }),
        Column::right("GPUs", |line: &Line| line.of_best(|best| field(best.gpus))),
        Column::right("Throughput", |line: &Line| line.of_best(|best| speed(line.ranking, best))),
    ];
    let cost = |line: &Line| line.of_best(|best| field(best.cost_per_million_tokens.map(figure)));
    if lines.iter().any(|line| !cost(line).is_empty()) {
        columns.push(Column::right("Cost of a million output tokens", cost));
    }
    section("What to deploy", rankings.iter().map(item)) + &table("Configurations, best first", &columns, lines)
}
