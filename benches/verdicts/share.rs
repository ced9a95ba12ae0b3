//! How often something held.

use std::fmt;

#[derive(Clone, Copy, Default)]
pub struct Share {
    pub hits: usize,
    pub all: usize,
}

impl Share {
    pub fn count(&mut self, is_hit: bool) {
        self.hits += usize::from(is_hit);
        self.all += 1;
    }

    pub fn add(&mut self, other: Self) {
        self.hits += other.hits;
        self.all += other.all;
    }

    pub fn percent(self) -> f64 {
        100.0 * self.hits as f64 / self.all.max(1) as f64
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let decimals = if self.percent() < 5.0 { 2 } else { 0 };
        write!(f, "{:.decimals$}% of {}", self.percent(), self.all)
    }
}
