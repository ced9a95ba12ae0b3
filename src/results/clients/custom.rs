//! A list of `{name, unit, value}`, as github-action-benchmark takes.

use crate::results::measurement::Measurement;
use crate::series::points::{self, Point};
use crate::util::text::json::Json;

pub fn recognises(json: &Json) -> bool {
    json.items().iter().any(|item| item.has("name") && item.has("value"))
}

/// A name that comes again starts another measurement.
pub fn read(json: &Json) -> Vec<Measurement> {
    let points: Vec<Point> = json.items().iter().filter_map(Point::from_json).collect();
    let mut first = Measurement { unreadable_points: json.items().len() - points.len(), ..Default::default() };
    let mut parts = points::split_repeats(points).into_iter();
    first.points = parts.next().unwrap_or_default();
    std::iter::once(first).chain(parts.map(|points| Measurement { points, ..Default::default() })).collect()
}
