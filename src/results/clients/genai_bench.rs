//! genai-bench's file for one scenario and concurrency. It names no model.

use crate::results::measurement::Measurement;
use crate::series::metric;
use crate::util::text::json::Json;

pub fn recognises(json: &Json) -> bool {
    json.get("aggregated_metrics").has("mean_output_throughput_tokens_per_s")
}

pub fn read(json: &Json) -> Vec<Measurement> {
    let totals = json.get("aggregated_metrics");
    // A run ends at its time limit or at its request count, and the file does not say which.
    let mut found = Measurement { nameless_client: Some("genai-bench"), is_timed: true, ..Default::default() };
    read_scenario(&mut found, totals.get("scenario").text().unwrap_or_default());
    if totals.get("iteration_type").text() == Some("batch_size") {
        found.marks.extend(totals.get("batch_size").positive().map(|size| format!("batch{size}")));
    }
    found.concurrency = totals.get("num_concurrency").positive();
    found.completed = found.count("num_completed_requests", totals.get("num_completed_requests"));
    found.errors = found.count("num_error_requests", totals.get("num_error_requests"));
    for (path, name) in [
        ("mean_output_throughput_tokens_per_s", metric::OUTPUT_THROUGHPUT),
        ("mean_input_throughput_tokens_per_s", metric::INPUT_THROUGHPUT),
        ("mean_total_tokens_throughput_tokens_per_s", metric::TOTAL_THROUGHPUT),
        ("requests_per_second", "request_throughput"),
        ("run_duration", metric::DURATION),
        ("stats.num_input_tokens.mean", metric::INPUT_LENGTH),
        ("stats.num_output_tokens.mean", metric::OUTPUT_LENGTH),
    ] {
        found.set(name, totals.at(path).number());
    }
    let to_ms = if json.get("_time_unit").text() == Some("ms") { 1.0 } else { 1000.0 };
    for (key, quantity) in [("ttft", "ttft_ms"), ("tpot", "tpot_ms"), ("e2e_latency", "e2el_ms")] {
        found.set_distribution(quantity, |statistic| {
            let theirs = match statistic {
                "median" => "p50",
                "std" => "stddev",
                other => other,
            };
            Some(totals.get("stats").get(key).get(theirs).number()? * to_ms)
        });
    }
    vec![found]
}

/// `D(100,1000)` fixes both lengths. Any other scenario, such as `N(480,240)/(300,150)`, joins the cell's name.
fn read_scenario(found: &mut Measurement, scenario: &str) {
    let words: Vec<&str> = scenario.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if let ["D", input, output] = words[..] {
        found.lengths = input.parse().ok().zip(output.parse().ok());
    } else if !words.is_empty() {
        found.marks.push(words.join("_"));
    }
    // These embed and rank.
    found.generates_nothing = matches!(words.first(), Some(&"E" | &"R"));
}
