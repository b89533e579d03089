use std::{
    num::NonZeroUsize,
    sync::{LazyLock, Mutex, PoisonError},
    thread,
};

static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZeroUsize::get));

/// Maps `items` in order on at most `jobs` threads. Work that waits on the network needs more
/// threads than a pool sized by cores has.
pub fn map_in_parallel<T, R: Send>(
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator + Send>,
    jobs: usize,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items = Mutex::new(items.into_iter().enumerate());
    let left = || items.lock().unwrap_or_else(PoisonError::into_inner);
    let drain = || -> Vec<_> {
        std::iter::from_fn(|| left().next()).map(|(at, item)| (at, work(item))).collect()
    };
    let threads = jobs.min(left().len());
    let mut results = thread::scope(|scope| {
        // If the system has no thread to give, the others do its share.
        let helpers: Vec<_> = (1..threads)
            .take_while(|_| left().len() > 0)
            .map_while(|_| thread::Builder::new().spawn_scoped(scope, drain).ok())
            .collect();
        let mut results = drain();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_unstable_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}

/// As [`map_in_parallel`], with a thread for each core. A single item starts no thread.
pub fn map_on_cores<T, R: Send>(
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator + Send>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items = items.into_iter();
    let jobs = if items.len() > 1 { *CORES } else { 1 };
    map_in_parallel(items, jobs, work)
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn results_keep_their_order_while_every_thread_works() {
        let together = Barrier::new(4);
        let doubled = map_in_parallel(0..40, 4, |number| {
            together.wait();
            number * 2
        });
        assert_eq!(doubled, Vec::from_iter((0..80).step_by(2)));
    }
}
