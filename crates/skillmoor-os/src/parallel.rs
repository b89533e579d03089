use std::{
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

/// Maps `items` in order on at most `jobs` threads. The work waits on the network, so it needs
/// more threads than a pool sized by cores has.
pub fn map_in_parallel<T: Sync, R: Send + Sync>(
    items: &[T],
    jobs: usize,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let results: Vec<_> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let drain = || loop {
        let index = next.fetch_add(1, Ordering::Relaxed);
        let Some(item) = items.get(index) else { break };
        results[index].get_or_init(|| work(item));
    };
    thread::scope(|scope| {
        for _ in 1..jobs.min(items.len()) {
            // If the system has no thread to give, the others do its share.
            if next.load(Ordering::Relaxed) >= items.len()
                || thread::Builder::new().spawn_scoped(scope, drain).is_err()
            {
                break;
            }
        }
        drain();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
