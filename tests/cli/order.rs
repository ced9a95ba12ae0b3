//! What a site says depends on which runs it has, and not on how they arrived.

use crate::support::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

/// One report. Several can be of one day, and so of one run.
#[derive(Clone, Debug)]
struct Night {
    day: u32,
    attempt: u32,
    gpus: u32,
    /// Of each cell. 0 is a crash, and 1 a missing result.
    speeds: [u32; 2],
}

fn night() -> impl Strategy<Value = Night> {
    let speed = prop::sample::select(vec![100, 100, 100, 101, 99, 80, 80, 120, 0, 1]);
    let gpus = prop::sample::select(vec![1, 1, 1, 1, 2]);
    (26..38u32, 1..3u32, gpus, [speed.clone(), speed]).prop_map(|(day, attempt, gpus, speeds)| Night {
        day,
        attempt,
        gpus,
        speeds,
    })
}

fn report(project: &Project, number: usize, night: &Night) {
    let is_renamed = night.day > 32;
    let models = if is_renamed { SUITE.replace("id: b,", "id: renamed, formerly: b,") } else { SUITE.into() };
    project.write("s.yaml", format!("{models}tp: {}", night.gpus));
    project.plan_day(night.day, &format!("--attempt {}", night.attempt));
    let mut results: Vec<(&str, Value)> = Vec::new();
    for (id, speed) in [A, if is_renamed { "renamed-128-16-4-0.8" } else { B }].into_iter().zip(night.speeds) {
        match speed {
            0 => results.push((id, json!({"completed": 0, "duration": 1}))),
            1 => {}
            // No two real measurements are equal to the last digit.
            _ => results.push((id, result(f64::from(speed) + number as f64 / 1000.0))),
        }
    }
    project.results("results", &results);
    project.ok(&format!("report results --plan plan.json --out r{number}"));
}

fn verdicts(project: &Project, site: &str) -> [String; 2] {
    let view = project.tree(&format!("{site}/view/data")).into_values().collect();
    [project.ok(&format!("backtest --site {site} --flagged")).out, view]
}

proptest! {
    #![proptest_config(Config { cases: 6, max_shrink_iters: 20, rng_seed: RngSeed::Fixed(11), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_order_of_publishing_and_publishing_twice_change_no_verdict(
        mut nights in prop::collection::vec(night(), 14),
        order in Just((0..14).chain([2, 7, 13]).collect::<Vec<usize>>()).prop_shuffle(),
    ) {
        let project = Project::new();
        nights.sort_by_key(|night| night.day);
        for (number, night) in nights.iter().enumerate() {
            report(&project, number, night);
            project.ok(&format!("publish r{number} --site in-order"));
        }
        for number in order {
            project.ok(&format!("publish r{number} --site shuffled"));
        }
        let expected = verdicts(&project, "in-order");
        prop_assert!(expected[0].lines().count() > 1, "the case flags nothing, and so shows little");
        prop_assert_eq!(verdicts(&project, "shuffled"), expected);
    }
}
