//! Slows our own downloads where they get in each other's way. Until they do, it holds none back.
//!
//! Two things can go wrong. A slow link, shared by many downloads, lets none finish in time: we
//! then run fewer at once. A server refuses more than so many requests a second: we then space
//! our requests to it.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use parking_lot::{Condvar, Mutex, MutexGuard};
use url::{Origin, Url};

/// A link that carries less than this isn't full: its servers are stalling.
const MIN_BYTES_PER_SECOND: f64 = 4096.0;
/// A download that shared the link with fewer than this, on average, had it to itself.
const MIN_CROWD: f64 = 1.25;
/// A few refusals are a passing fault. More are a rate limit.
const REFUSALS_BEFORE_SPACING: u32 = 5;
const MIN_SPACING: Duration = Duration::from_millis(40);
const MAX_SPACING: Duration = Duration::from_secs(1);
/// How long a new spacing is given to take effect.
const SETTLING: Duration = Duration::from_millis(300);
/// A server that has accepted nothing for this long is down, and spacing would only delay the errors.
const SILENCE: Duration = Duration::from_secs(3);

/// Shared by a fetcher's clones.
#[derive(Default)]
pub(crate) struct Throttle {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    active: usize,
    /// The most downloads at once. `None` until the link has proved slow.
    window: Option<usize>,
    /// Downloads that timed out and are trying again. The window doesn't grow meanwhile.
    repeating: usize,
    totals: Totals,
    counted_until: Option<Instant>,
    servers: HashMap<Origin, Server>,
}

/// Sums over all downloads so far.
#[derive(Clone, Copy, Default)]
struct Totals {
    bytes: u64,
    seconds: f64,
}

#[derive(Default)]
struct Server {
    last_accepted: Option<Instant>,
    refusals: u32,
    spacing: Duration,
    last_slowed: Option<Instant>,
    next_request: Option<Instant>,
    /// Fewer downloads at once didn't make it faster.
    is_slow_itself: bool,
}

/// The right to make one request.
pub(crate) struct Slot<'a> {
    throttle: &'a Throttle,
    origin: Origin,
    start: Instant,
    totals_at_start: Totals,
    bytes: u64,
    /// The response's length, once it has declared one.
    pub(crate) expected: Option<u64>,
}

/// A download that timed out in a crowd, and may try again.
pub(crate) struct Crowded<'a> {
    throttle: &'a Throttle,
    /// How many downloads were running, on average.
    crowd: f64,
    own_bytes: u64,
    link_bytes: u64,
}

impl Throttle {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Waits until a request to `url` may start.
    pub(crate) fn acquire(&self, url: &Url) -> Slot<'_> {
        let origin = url.origin();
        let mut state = self.state();
        loop {
            if state.window.is_some_and(|window| state.active >= window) {
                self.changed.wait(&mut state);
                continue;
            }
            let server = state.servers.entry(origin.clone()).or_default();
            let now = Instant::now();
            match server.next_request.filter(|next| *next > now) {
                Some(next) => _ = self.changed.wait_until(&mut state, next),
                None => {
                    server.next_request = server.is_up().then(|| now + server.spacing);
                    break;
                }
            }
        }
        state.count_time();
        state.active += 1;
        let totals_at_start = state.totals;
        Slot {
            throttle: self,
            origin,
            start: Instant::now(),
            totals_at_start,
            bytes: 0,
            expected: None,
        }
    }

    /// Whether the server of `url` has accepted any request since `time`.
    pub(crate) fn accepted_since(&self, url: &Url, time: Instant) -> bool {
        let state = self.state();
        state.servers.get(&url.origin()).is_some_and(|server| server.last_accepted > Some(time))
    }

    /// Whether requests to the server of `url` are being spaced out, and it still seems to be up.
    pub(crate) fn is_spacing(&self, url: &Url) -> bool {
        let state = self.state();
        state.servers.get(&url.origin()).is_some_and(|it| it.is_up() && !it.spacing.is_zero())
    }

    /// Spaces out requests to the server of `url`, which has refused one as too many.
    pub(crate) fn slow_down(&self, url: &Url) {
        let mut state = self.state();
        let server = state.servers.entry(url.origin()).or_default();
        server.refusals += 1;
        let has_settled = server.last_slowed.is_none_or(|time| time.elapsed() > SETTLING);
        if server.refusals >= REFUSALS_BEFORE_SPACING && has_settled && server.is_up() {
            server.spacing = server.spacing.mul_f64(1.5).clamp(MIN_SPACING, MAX_SPACING);
            server.last_slowed = Some(Instant::now());
        }
    }
}

impl State {
    fn count_time(&mut self) {
        let now = Instant::now();
        let passed = now - self.counted_until.replace(now).unwrap_or(now);
        self.totals.seconds += passed.as_secs_f64() * self.active as f64;
    }
}

impl Server {
    fn is_up(&self) -> bool {
        self.last_accepted.is_some_and(|time| time.elapsed() < SILENCE)
    }
}

impl<'a> Slot<'a> {
    /// The server answered with something other than a refusal.
    pub(crate) fn accepted(&self) {
        let mut state = self.throttle.state();
        let server = state.servers.entry(self.origin.clone()).or_default();
        server.last_accepted = Some(Instant::now());
        server.spacing = server.spacing.mul_f64(0.98);
    }

    pub(crate) fn received(&mut self, bytes: u64) {
        self.bytes += bytes;
        self.throttle.state().totals.bytes += bytes;
    }

    /// The response is whole. One that came quickly shows that the link has room for another.
    pub(crate) fn finished(self, time_limit: Duration) {
        let mut state = self.throttle.state();
        if state.repeating == 0 && self.start.elapsed() < time_limit / 4 {
            state.window = state.window.map(|window| window + 1);
        }
    }

    /// Decides whether our other downloads were the cause of a timeout, and if so runs fewer at once.
    /// `previous` is what this returned for the same download's last attempt.
    pub(crate) fn timed_out(self, previous: Option<&Crowded>) -> Option<Crowded<'a>> {
        let mut state = self.throttle.state();
        state.count_time();
        let elapsed = self.start.elapsed();
        let crowd = (state.totals.seconds - self.totals_at_start.seconds) / elapsed.as_secs_f64();
        let link_bytes = state.totals.bytes - self.totals_at_start.bytes;

        if let Some(previous) = previous
            && crowd < previous.crowd * 0.6
            && self.bytes <= previous.own_bytes + previous.own_bytes / 4
        {
            // It is no faster in a smaller crowd. If the link fell idle too, it was never the cause.
            if link_bytes < previous.link_bytes / 4 * 3 {
                state.window = None;
                state.servers.entry(self.origin.clone()).or_default().is_slow_itself = true;
            }
            return None;
        }
        let is_link_busy = link_bytes as f64 > MIN_BYTES_PER_SECOND * elapsed.as_secs_f64();
        let would_fit_alone = self.expected.is_none_or(|size| size <= link_bytes);
        let is_slow_itself = state.servers.get(&self.origin).is_some_and(|it| it.is_slow_itself);
        if !(crowd >= MIN_CROWD && is_link_busy && would_fit_alone) || is_slow_itself {
            return None;
        }
        let window = (crowd as usize / 4).max(1);
        state.window = Some(state.window.map_or(window, |current| current.min(window)));
        state.repeating += 1;
        Some(Crowded { throttle: self.throttle, crowd, own_bytes: self.bytes, link_bytes })
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut state = self.throttle.state();
        state.count_time();
        state.active -= 1;
        self.throttle.changed.notify_all();
    }
}

impl Drop for Crowded<'_> {
    fn drop(&mut self) {
        self.throttle.state().repeating -= 1;
    }
}
