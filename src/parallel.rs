//! Shares work among a few threads. Where no thread can be started, the work is done in place.

use std::panic::resume_unwind;
use std::sync::{Mutex, PoisonError};
use std::thread::{self, ScopedJoinHandle};

/// Each thread may hold one file's worth of memory.
const MOST_THREADS: usize = 4;
/// Small batches keep every thread busy to the end, though items differ in size.
const BATCHES: usize = 64;

/// `items.iter().map(work)`, shared among threads.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> impl Iterator<Item = R> {
    let batches = items.chunks(items.len().div_ceil(BATCHES).max(1));
    share(batches, |batch| batch.iter().map(&work).collect::<Vec<R>>()).into_iter().flatten()
}

/// `items.iter_mut().for_each(work)`, shared among threads.
pub fn for_each<T: Send>(items: &mut [T], work: impl Fn(&mut T) + Sync) {
    let batches = items.chunks_mut(items.len().div_ceil(BATCHES).max(1));
    share(batches, |batch| batch.iter_mut().for_each(&work));
}

fn share<B, R: Send>(batches: impl ExactSizeIterator<Item = B> + Send, work: impl Fn(B) -> R + Sync) -> Vec<R> {
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS).min(batches.len());
    let queue = Mutex::new(batches.enumerate());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let drain = || std::iter::from_fn(next).map(|(place, batch)| (place, work(batch))).collect::<Vec<_>>();
    let mut done = thread::scope(|scope| {
        let helpers: Vec<_> =
            (1..threads).filter_map(|_| thread::Builder::new().spawn_scoped(scope, drain).ok()).collect();
        let mut done = drain();
        done.extend(helpers.into_iter().flat_map(result_of));
        done
    });
    done.sort_by_key(|(place, _)| *place);
    done.into_iter().map(|(_, result)| result).collect()
}

/// Does two things at once.
pub fn both<A: Send, B>(first: impl Fn() -> A + Sync, second: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let helper = thread::Builder::new().spawn_scoped(scope, &first);
        let second = second();
        (helper.map_or_else(|_| first(), result_of), second)
    })
}

fn result_of<R>(helper: ScopedJoinHandle<R>) -> R {
    helper.join().unwrap_or_else(|panic| resume_unwind(panic))
}

#[cfg(test)]
mod tests {
    #[test]
    fn results_keep_the_order_of_their_items() {
        for length in [0, 1, 63, 64, 65, 1000] {
            let mut items: Vec<usize> = (0..length).collect();
            super::for_each(&mut items, |item| *item *= 2);
            assert!(super::map(&items, |item| item / 2).eq(0..length));
        }
    }
}
