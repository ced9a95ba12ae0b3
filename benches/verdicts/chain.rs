//! Simulates a team's nights, with the same night's rerun, on real noise and on runners of unequal speed.

use crate::history::{Figures, Model};
use crate::noise::Noise;
use crate::share::Share;
use anyhow::{Result, ensure};
use benchgrid::for_benchmarks::doubts::{self, Doubt};
use benchgrid::for_benchmarks::{
    CellResult, Finding, OUTPUT_THROUGHPUT, Purpose, Run, Sample, Samples, Series, Status, SuiteState, TPOT, TTFT,
    Verdict,
};
use chrono::DateTime;
use fastrand::Rng;
use rayon::prelude::*;

const TEAMS: u64 = 60;
const MODELS: usize = 12;
const RUNNER_SPEEDS: [f64; 4] = [1.01, 1.0, 1.0, 0.99];
const RERUN_BUDGET: usize = 3;
const PAIRS: usize = 4;

/// After the first calm nights, one event follows another. Each lasts for some nights, and is then mended.
const CALM_NIGHTS: usize = 15;
const EVENTS: usize = 9;
const EVENT_NIGHTS: usize = 5;
const NIGHTS_PER_EVENT: usize = 8;
const DROP: f64 = 0.05;
const RUNNER_DROP: f64 = 0.1;

#[derive(Clone, Copy, PartialEq)]
enum Rerun {
    None,
    Plain,
    Paired,
}

/// What is truly slower.
#[derive(Clone, Copy, PartialEq)]
enum Event {
    Model(usize),
    Cell(usize, usize),
    Runner(usize),
}

/// An event, and for how many nights it has gone on before this one.
type Ongoing = Option<(Event, usize)>;

#[derive(Default)]
struct Tally {
    false_issues: Share,
    model_drops: Share,
    cell_drops: Share,
    slow_runners: Share,
    right_causes: Share,
    extra_samples: Share,
}

/// Where and with which real night's noise a model runs tonight.
#[derive(Clone, Copy)]
struct Turn {
    runner: usize,
    real_night: usize,
}

struct Team<'a> {
    models: Vec<&'a Noise>,
    rerun: Rerun,
    random: Rng,
    state: SuiteState,
    tally: Tally,
}

fn sample(purpose: Purpose, runner: usize, speed: f64, noise: Figures) -> Sample {
    let mut sample = Sample { purpose, status: Status::Passed, ..Default::default() };
    sample.machine.runner = Some(runner.to_string());
    sample.metrics.insert(OUTPUT_THROUGHPUT.into(), 1000.0 * speed * noise[0].exp());
    sample.metrics.insert(TPOT.into(), 20.0 / speed * noise[1].exp());
    sample.metrics.insert(TTFT.into(), 100.0 * noise[2].exp());
    sample
}

fn speed(event: Option<Event>, model: usize, cell: usize, runner: usize) -> f64 {
    let loss = match event {
        Some(Event::Runner(slow)) if slow == runner => RUNNER_DROP,
        Some(event) if event == Event::Model(model) || event == Event::Cell(model, cell) => DROP,
        _ => 0.0,
    };
    RUNNER_SPEEDS[runner] * (1.0 - loss)
}

impl Event {
    fn is_named_by(self, finding: &Finding) -> bool {
        match (self, &finding.machine) {
            (Self::Runner(runner), Some(machine)) => machine.value == runner.to_string(),
            (Self::Model(model) | Self::Cell(model, _), None) => finding.model == model.to_string(),
            _ => false,
        }
    }

    /// Whether the finding is of this event, though it blames something else.
    fn is_mistaken_in(self, finding: &Finding, turns: &[Turn]) -> bool {
        let cells_of =
            |model: usize| finding.cells.iter().filter(|cell| cell.id.starts_with(&format!("{model}-"))).count();
        match self {
            // A runner slows all of a model's cells, where noise mostly takes one or two.
            Self::Runner(runner) => (0..turns.len()).any(|model| turns[model].runner == runner && cells_of(model) > 2),
            Self::Model(model) | Self::Cell(model, _) => cells_of(model) > 0,
        }
    }
}

impl Team<'_> {
    /// The run, and the model and the cell of each of its results.
    fn measure(&self, night: usize, turns: &[Turn], event: Option<Event>) -> (Run, Vec<(usize, usize)>) {
        let mut run = Run::default();
        run.info.id = night.to_string();
        run.info.commit = Some(night.to_string());
        run.info.time = DateTime::UNIX_EPOCH + chrono::Duration::days(night as i64);
        run.info.on_main = true;
        let mut places = Vec::new();
        for (model, (noise, turn)) in self.models.iter().zip(turns).enumerate() {
            for (cell, real) in noise.cells.iter().enumerate() {
                let series = Series { model: model.to_string(), variant: String::new(), ..real.clone() };
                let speed = speed(event, model, cell, turn.runner);
                let taken = sample(Purpose::Measure, turn.runner, speed, noise.of_cell(turn.real_night, cell));
                run.cells.push(CellResult::new(series.cell_id(true), series, model.to_string(), Samples::one(taken)));
                places.push((model, cell));
            }
        }
        (run, places)
    }

    /// On the same runner, what the night's cells had in common comes again. On another, all noise is new.
    fn rerun_samples(
        &mut self,
        (model, cell): (usize, usize),
        first: Turn,
        [of_control, event]: [Option<Event>; 2],
    ) -> Vec<Sample> {
        let noise = self.models[model];
        let runner = self.random.usize(..RUNNER_SPEEDS.len());
        let real_night = if runner == first.runner { first.real_night } else { noise.any_night(&mut self.random) };
        let takes = match self.rerun {
            Rerun::Paired => [(Purpose::Control, of_control), (Purpose::Confirm, event)].repeat(PAIRS),
            _ => vec![(Purpose::Confirm, event)],
        };
        let take = |(purpose, event)| {
            sample(purpose, runner, speed(event, model, cell, runner), noise.again(real_night, cell, &mut self.random))
        };
        takes.into_iter().map(take).collect()
    }

    /// Returns the findings that are confirmed after it.
    fn night(&mut self, night: usize, turns: &[Turn], ongoing: Ongoing) -> Vec<Finding> {
        let (mut run, places) = self.measure(night, turns, ongoing.map(|(event, _)| event));
        let mut doubts = Vec::new();
        if self.rerun != Rerun::None {
            for (place, judgement) in self.state.clone().judge_cells(&run).into_iter().enumerate() {
                let Some(judgement) = judgement.filter(|found| doubts::is_in_doubt(found.verdict, found.alert, true))
                else {
                    continue;
                };
                let Some(lead) = judgement.lead() else { continue };
                let last_good =
                    lead.onset.as_ref().and_then(|onset| onset.last_good.as_ref()?.run.parse::<usize>().ok());
                let variant_id = run.cells[place].series.variant_id();
                doubts.push(Doubt {
                    cell: (place, last_good),
                    variant_id,
                    verdict: lead.verdict,
                    severity: lead.severity(),
                });
            }
        }
        let mut extra = 0;
        for (place, last_good) in doubts::in_order(doubts).into_iter().take(RERUN_BUDGET) {
            // The last good image has the drop too, if that had begun unseen.
            let of_control =
                ongoing.filter(|(event, age)| matches!(event, Event::Runner(_)) || last_good >= Some(night - age));
            let events = [of_control, ongoing].map(|ongoing| ongoing.map(|(event, _)| event));
            let mut samples = self.rerun_samples(places[place], turns[places[place].0], events);
            extra += samples.len();
            samples.push(run.cells[place].result().clone());
            run.cells[place].samples = Samples::count([samples]);
        }
        if night >= CALM_NIGHTS {
            self.tally.extra_samples.add(Share { hits: extra, all: run.cells.len() });
            self.tally.false_issues.all += run.cells.len();
        }
        self.state.judge_cells(&run);
        self.state.open_findings().into_iter().filter(|finding| finding.verdict == Verdict::Regressed).collect()
    }

    fn draw_event(&mut self, number: usize) -> Event {
        let model = self.random.usize(..MODELS);
        match number % 3 {
            0 => Event::Model(model),
            1 => Event::Cell(model, self.random.usize(..self.models[model].cells.len())),
            _ => Event::Runner(self.random.usize(..RUNNER_SPEEDS.len())),
        }
    }

    fn live(mut self) -> Tally {
        let nights = CALM_NIGHTS + EVENTS * NIGHTS_PER_EVENT;
        let events: Vec<Event> = (0..EVENTS).map(|number| self.draw_event(number)).collect();
        let real_nights: Vec<Vec<usize>> =
            self.models.iter().map(|noise| noise.draw_nights(nights, &mut self.random)).collect();
        let mut issues: Vec<String> = Vec::new();
        let mut is_found = false;
        for night in 0..nights {
            let since_calm = night.checked_sub(CALM_NIGHTS);
            let ongoing = since_calm.map(|since| (events[since / NIGHTS_PER_EVENT], since % NIGHTS_PER_EVENT));
            let ongoing = ongoing.filter(|(_, age)| *age < EVENT_NIGHTS);
            let turn = |of_model: &Vec<usize>| Turn {
                runner: self.random.usize(..RUNNER_SPEEDS.len()),
                real_night: of_model[night],
            };
            let turns: Vec<Turn> = real_nights.iter().map(turn).collect();
            let confirmed = self.night(night, &turns, ongoing);

            for finding in confirmed.iter().filter(|finding| since_calm.is_some() && !issues.contains(&finding.id())) {
                match ongoing.filter(|(event, _)| event.is_named_by(finding) || event.is_mistaken_in(finding, &turns)) {
                    Some((event, _)) => self.tally.right_causes.count(event.is_named_by(finding)),
                    None => self.tally.false_issues.hits += 1,
                }
            }
            issues = confirmed.iter().map(Finding::id).collect();
            let Some((event, age)) = ongoing else { continue };
            is_found = (is_found && age > 0) || confirmed.iter().any(|finding| event.is_named_by(finding));
            match event {
                Event::Model(_) if age == 1 => self.tally.model_drops.count(is_found),
                Event::Cell(..) if age == 1 => self.tally.cell_drops.count(is_found),
                Event::Runner(_) if age == 2 => self.tally.slow_runners.count(is_found),
                _ => {}
            }
        }
        self.tally
    }
}

pub fn print(models: &[Model]) -> Result<()> {
    let noises: Vec<Noise> = models.iter().filter_map(Noise::of).collect();
    ensure!(!noises.is_empty(), "no model has enough nights to draw noise from");
    let tallies = [Rerun::None, Rerun::Plain, Rerun::Paired].map(|rerun| -> Vec<Tally> {
        let live = |seed: u64| {
            let models = noises.iter().cycle().take(MODELS).collect();
            Team { models, rerun, random: Rng::with_seed(seed), state: SuiteState::default(), tally: Tally::default() }
                .live()
        };
        (0..TEAMS).into_par_iter().map(live).collect()
    });
    type Row = (&'static str, fn(&Tally) -> Share);
    let rows: [Row; 6] = [
        ("False issues, per cell-night", |tally| tally.false_issues),
        ("A 5% drop of a model has an issue within two nights", |tally| tally.model_drops),
        ("The same for one cell", |tally| tally.cell_drops),
        ("A runner that is 10% slower has one within three", |tally| tally.slow_runners),
        ("The issue names the right cause", |tally| tally.right_causes),
        ("Extra samples, and so GPU time", |tally| tally.extra_samples),
    ];
    println!("\n| Simulated nights | No rerun | `confirm: rerun` | `confirm: paired` |\n|---|--:|--:|--:|");
    for (name, share_of) in rows {
        let [none, plain, paired] = tallies.each_ref().map(|of_teams| {
            let mut total = Share::default();
            for tally in of_teams {
                total.add(share_of(tally));
            }
            total
        });
        println!("| {name} | {none} | {plain} | {paired} |");
    }
    Ok(())
}
