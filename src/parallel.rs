//! Shares work among a few threads. Where no thread can be started, the work is done in place.

/// Each thread may hold one file's worth of memory.
const MOST_THREADS: usize = 4;

/// `items.iter().map(work)`, shared among threads.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let map_chunk = |chunk: &[T]| chunk.iter().map(&work).collect::<Vec<R>>();
    let mut chunks = items.chunks(items.len().div_ceil(threads).max(1));
    let first = chunks.next().unwrap_or_default();
    std::thread::scope(|scope| {
        let others: Vec<_> =
            chunks.map(|chunk| (chunk, std::thread::Builder::new().spawn_scoped(scope, || map_chunk(chunk)))).collect();
        let mut results = map_chunk(first);
        for (chunk, thread) in others {
            results.extend(thread.ok().and_then(|thread| thread.join().ok()).unwrap_or_else(|| map_chunk(chunk)));
        }
        results
    })
}

/// Does two things at once.
pub fn both<A: Send, B>(first: impl Fn() -> A + Sync, second: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, &first);
        let second = second();
        (thread.ok().and_then(|thread| thread.join().ok()).unwrap_or_else(&first), second)
    })
}
