//! Whether this machine was too busy for a client to keep up.

use crate::results::Overload;

/// A minute's average says little of a shorter client.
const SHORTEST_SECONDS: f64 = 10.0;
/// Servers spin on some cores by design, so a load just above their number is no news.
const MOST_PER_CORE: f64 = 1.5;

/// Call it when a client of so many seconds has just ended. Only Linux tells.
pub fn overload(client_seconds: f64) -> Option<Overload> {
    let read = |path| std::fs::read_to_string(path).ok();
    overload_in(&read("/proc/loadavg")?, &read("/proc/stat")?).filter(|_| client_seconds >= SHORTEST_SECONDS)
}

/// In a pod the load is the whole machine's, so its cores are counted too, and not the pod's share.
fn overload_in(loadavg: &str, stat: &str) -> Option<Overload> {
    let load: f64 = loadavg.split_whitespace().next()?.parse().ok()?;
    let cores = stat.lines().filter(|line| line.starts_with("cpu") && !line.starts_with("cpu ")).count();
    (cores > 0 && load > MOST_PER_CORE * cores as f64).then_some(Overload { load, cores })
}

#[cfg(test)]
mod tests {
    use super::overload_in;

    #[test]
    fn a_load_counts_against_the_cores() {
        let stat = "cpu  9 9\ncpu0 4 4\ncpu1 5 5\nintr 1\n";
        assert_eq!(
            overload_in("17.02 3.10 1.00 18/300 99", stat).map(|found| (found.load, found.cores)),
            Some((17.02, 2))
        );
        assert!(overload_in("2.40 17.00 17.00 1/300 99", stat).is_none());
    }
}
