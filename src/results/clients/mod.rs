//! One reader for each family of clients. Files are recognised by content, never by name.

mod aiperf;
mod guidellm;
mod inferencex;
mod lm_eval;
mod serving;

use super::measurement::Measurement;
use crate::series::points::Point;
use crate::text::json::Json;

/// The measurements in one JSON value, or `None` if its form is unknown.
pub fn read(json: &Json) -> Option<Vec<Measurement>> {
    let mut found = match json {
        Json::List(items) if items.iter().any(|item| item.has("name") && item.has("value")) => {
            let points: Vec<_> = items.iter().filter_map(Point::from_json).collect();
            vec![Measurement { unreadable_points: items.len() - points.len(), points, ..Default::default() }]
        }
        Json::List(items) if !items.is_empty() => {
            return Some(items.iter().map(read).collect::<Option<Vec<_>>>()?.concat());
        }
        _ if guidellm::recognises(json) => guidellm::read(json),
        _ if aiperf::recognises(json) => vec![aiperf::read(json)],
        _ if lm_eval::recognises(json) => lm_eval::read(json),
        _ if inferencex::recognises(json) => vec![inferencex::read(json)],
        _ if serving::recognises(json) => vec![serving::read(json)],
        _ => return None,
    };
    for measurement in &mut found {
        measurement.forbids_publishing = json.get("dashboard_publish_allowed").flag() == Some(false);
        measurement.derive();
    }
    Some(found)
}

/// Whether a key holds per-request detail, which can be tens of megabytes and is never needed.
pub fn is_bulk(key: &str) -> bool {
    matches!(
        key,
        "itls"
            | "ttfts"
            | "latencies"
            | "queue_times"
            | "start_times"
            | "input_lens"
            | "output_lens"
            | "generated_texts"
            | "errors"
            | "e2els"
            | "tpots"
            | "cumulative_distribution_function"
            | "pdf"
            | "successful"
            | "errored"
            | "incomplete"
            | "total"
            | "request_samples"
            | "cached_tokens"
            | "cached_tokens_details"
    )
}

/// The value of `key` in text such as `pretrained=org/name,dtype=auto`.
fn setting<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.split(',').find_map(|pair| pair.trim().strip_prefix(key)?.strip_prefix('=')).map(str::trim)
}
