//! Nights on several machines, told to a suite's state.

use super::{Cause, Finding, SuiteState};
use crate::series::metric::OUTPUT_THROUGHPUT;
use crate::series::{Acceptance, Accepted, CellResult, Load, Purpose, Run, Sample, Samples, Series, Status, Workload};
use chrono::DateTime;

#[derive(Default)]
struct Team {
    state: SuiteState,
    day: i64,
}

/// A runner, which may be followed by `/` and its driver, and a throughput.
type Take<'a> = (&'a str, f64);

fn sample(purpose: Purpose, (machine, speed): Take) -> Sample {
    let mut sample = Sample { purpose, status: Status::Passed, ..Default::default() };
    let mut parts = machine.split('/').map(String::from);
    sample.machine.runner = parts.next();
    sample.machine.driver = parts.next();
    sample.metrics.insert(OUTPUT_THROUGHPUT.into(), speed);
    sample
}

impl Team {
    /// Each model has its measurement, and perhaps a rerun. Returns the open findings in words.
    fn night(&mut self, models: &[&[Take]]) -> String {
        self.day += 1;
        let mut run = Run::default();
        run.info.id = self.day.to_string();
        run.info.commit = Some(run.info.id.clone());
        run.info.time = DateTime::from_timestamp(self.day * 86_400, 0).unwrap();
        run.info.on_main = true;
        for (number, takes) in models.iter().enumerate() {
            let model = format!("m{number}");
            let workload = Workload::External { name: "w".into() };
            let series = Series { backend: "b".into(), model, variant: String::new(), workload, load: Load::default() };
            let samples =
                takes.iter().zip([Purpose::Measure, Purpose::Confirm]).map(|(take, purpose)| sample(purpose, *take));
            let name = series.model.clone();
            run.cells.push(CellResult::new(name.clone(), series, name, Samples::count([samples.collect()])));
        }
        self.state.judge(&run);
        let told = |finding: &Finding| {
            let cause = if finding.onset.cause == Some(Cause::Machine) { " (machine)" } else { "" };
            format!("{} {}{cause}", finding.name, finding.verdict.name())
        };
        let mut open: Vec<String> = self.state.open_findings().iter().map(told).collect();
        open.sort();
        open.join(", ")
    }

    /// Four models that take turns on these machines, two at a time. `speed` gets the model's number and the machine.
    fn rotate(&mut self, machines: [&str; 2], speed: impl Fn(usize, &str) -> f64) -> String {
        let take = |model: usize| {
            let machine = machines[(model / 2 + self.day as usize) % 2];
            [(machine, speed(model, machine))]
        };
        let takes: Vec<[Take; 1]> = (0..4).map(take).collect();
        self.night(&takes.iter().map(|takes| &takes[..]).collect::<Vec<_>>())
    }

    fn accept_all(&mut self) {
        let series: Vec<Series> = self.state.series().map(|(series, _)| series.clone()).collect();
        let accepted =
            |finding: Finding| Accepted { kind: finding.kind, series: series.clone(), machine: finding.machine };
        self.state.accept(&Acceptance {
            suite: String::new(),
            after: Run::default().info.order(),
            time: DateTime::UNIX_EPOCH,
            selector: String::new(),
            reason: String::new(),
            findings: self.state.open_findings().into_iter().map(accepted).collect(),
        });
    }
}

fn steady() -> Team {
    let mut team = Team::default();
    for _ in 0..8 {
        assert_eq!(team.rotate(["a", "b"], |_, _| 100.0), "");
    }
    team
}

fn slow_b(_: usize, machine: &str) -> f64 {
    if machine == "b" { 88.0 } else { 100.0 }
}

#[test]
fn a_slow_runner_is_one_finding_until_it_recovers() {
    let mut team = steady();
    assert_eq!(team.rotate(["a", "b"], slow_b), "runner b suspect (machine)");
    for _ in 0..6 {
        assert_eq!(team.rotate(["a", "b"], slow_b), "runner b regressed (machine)");
    }
    assert_eq!(team.rotate(["a", "b"], |_, _| 100.0), "runner b regressed (machine)");
    assert_eq!(team.rotate(["a", "b"], |_, _| 100.0), "");
}

#[test]
fn an_accepted_runner_stays_quiet_and_hides_no_drop() {
    let mut team = steady();
    team.rotate(["a", "b"], slow_b);
    team.rotate(["a", "b"], slow_b);
    team.accept_all();
    for _ in 0..6 {
        assert_eq!(team.rotate(["a", "b"], slow_b), "");
    }
    let with_a_drop = |model: usize, machine: &str| slow_b(model, machine) * if model == 0 { 0.9 } else { 1.0 };
    assert_eq!(team.rotate(["a", "b"], with_a_drop), "m0 suspect");
    assert_eq!(team.rotate(["a", "b"], with_a_drop), "m0 regressed");
}

#[test]
fn a_drop_that_follows_its_models_to_another_runner_is_not_the_machine() {
    let mut team = steady();
    let two_slow_models = |model: usize, _: &str| if model < 2 { 88.0 } else { 100.0 };
    assert_eq!(team.rotate(["a", "b"], two_slow_models), "runner a suspect (machine)");
    team.rotate(["a", "b"], two_slow_models);
    assert_eq!(team.rotate(["a", "b"], two_slow_models), "m0 regressed, m1 regressed");
}

#[test]
fn models_that_never_leave_their_runner_do_not_blame_it() {
    let mut team = Team::default();
    let mut night = |speed: f64| team.night(&[&[("a", speed)], &[("a", speed)], &[("b", 100.0)]]);
    let story = [100.0, 100.0, 100.0, 100.0, 100.0, 100.0, 80.0, 80.0].map(&mut night);
    assert_eq!(story[7], "m0 regressed, m1 regressed");
}

#[test]
fn a_driver_that_several_slow_runners_share_is_the_cause() {
    let mut team = Team::default();
    let mut night = |driver: &str, speed: f64| {
        let machines = [format!("a/{driver}"), format!("b/{driver}")];
        team.night(&[&[(&machines[0], speed)], &[(&machines[1], speed)], &[("c/550", 100.0)]])
    };
    for _ in 0..6 {
        night("550", 100.0);
    }
    night("580", 90.0);
    assert_eq!(night("580", 90.0), "driver 580 regressed (machine)");
}

#[test]
fn one_cell_blames_a_runner_by_going_back_and_forth() {
    let mut team = Team::default();
    let story = ["a", "a", "b", "a", "a", "a", "c", "a", "c", "c"];
    let story = story.map(|runner| team.night(&[&[(runner, if runner == "c" { 85.0 } else { 100.0 })]]));
    assert_eq!(story[6..], ["m0 suspect", "", "runner c suspect (machine)", "runner c regressed (machine)"]);
}

#[test]
fn only_a_like_rerun_on_another_runner_confirms_the_same_night() {
    for (rerun, expected) in
        [(("b", 90.0), "m0 regressed"), (("a", 90.0), "m0 suspect"), (("b", 60.0), "m0 suspect"), (("a", 100.0), "")]
    {
        let mut team = Team::default();
        for _ in 0..6 {
            team.night(&[&[("a", 100.0)]]);
        }
        assert_eq!(team.night(&[&[("a", 90.0), rerun]]), expected, "{rerun:?}");
    }
}

#[test]
fn a_good_rerun_keeps_a_second_dip_from_getting_an_issue() {
    let mut team = Team::default();
    for speed in [100.0, 100.0, 100.0, 100.0, 100.0, 100.0, 70.0] {
        team.night(&[&[("a", speed)]]);
    }
    assert_eq!(team.night(&[&[("a", 70.0), ("b", 100.0)]]), "runner a suspect (machine)");
}
