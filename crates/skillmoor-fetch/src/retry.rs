//! Decides whether a request is made again, and when.

use std::time::{Duration, Instant, SystemTime};

use url::Url;

use crate::{
    Headers,
    throttle::{Crowded, Slot, Throttle},
};

/// In a row, while the server accepts nothing.
const RETRIES: u32 = 3;
/// In all, however many other requests the server accepts meanwhile.
const MAX_REFUSALS: u32 = 30;
const MAX_TIMEOUTS: u32 = 5;
const FIRST_WAIT: Duration = Duration::from_millis(100);

/// The attempts at one address.
pub(crate) struct Attempts<'a> {
    throttle: &'a Throttle,
    url: &'a Url,
    time_limit: Duration,
    /// Time that our other downloads cost this one moves it on.
    pub(crate) deadline: Instant,
    last_refusal: Instant,
    failures_in_a_row: u32,
    refusals: u32,
    timeouts: u32,
    crowded: Option<Crowded<'a>>,
}

/// Whether a request that met this status is worth making again.
pub fn is_retried(status: u16) -> bool {
    matches!(status, 408 | 429 | 500 | 502..=504)
}

/// How long to wait before each retry, for a request that another program makes, such as git.
pub fn retry_waits() -> impl Iterator<Item = Duration> {
    (0..RETRIES).map(wait_after)
}

fn wait_after(earlier_retries: u32) -> Duration {
    FIRST_WAIT * 3u32.pow(earlier_retries)
}

/// Whether a status can mean "too many requests". nginx says that with 503.
pub(crate) fn is_refusal(status: u16) -> bool {
    matches!(status, 429 | 503)
}

impl<'a> Attempts<'a> {
    pub(crate) fn new(
        throttle: &'a Throttle,
        url: &'a Url,
        time_limit: Duration,
        deadline: Instant,
    ) -> Self {
        Self {
            throttle,
            url,
            time_limit,
            deadline,
            last_refusal: Instant::now(),
            failures_in_a_row: 0,
            refusals: 0,
            timeouts: 0,
            crowded: None,
        }
    }

    /// Waits for the next attempt's turn.
    pub(crate) fn start(&mut self) -> Slot<'a> {
        let queued = Instant::now();
        let slot = self.throttle.acquire(self.url);
        self.deadline += queued.elapsed();
        slot
    }

    /// Each of these returns how long to wait before the next attempt, or `None` to give up.
    pub(crate) fn after_status(&mut self, status: u16, headers: &Headers) -> Option<Duration> {
        if !is_retried(status) {
            return None;
        }
        if is_refusal(status) {
            self.refusals += 1;
            // One address that always fails mustn't slow the whole server down.
            if self.refusals <= 3 {
                self.throttle.slow_down(self.url);
            }
            if self.refusals < MAX_REFUSALS
                && self.throttle.accepted_since(self.url, self.last_refusal)
            {
                self.failures_in_a_row = 0;
                self.deadline = Instant::now() + self.time_limit;
            } else if self.refusals < MAX_REFUSALS && self.throttle.is_spacing(self.url) {
                // A server that counts refusals too accepts nothing until the spacing takes effect.
                self.failures_in_a_row = self.failures_in_a_row.min(RETRIES - 1);
            }
            self.last_refusal = Instant::now();
        }
        self.back_off(retry_after(headers).unwrap_or_default())
    }

    pub(crate) fn after_broken_connection(&mut self) -> Option<Duration> {
        self.back_off(Duration::ZERO)
    }

    pub(crate) fn after_timeout(&mut self, slot: Slot<'a>) -> Option<Duration> {
        self.timeouts += 1;
        if self.timeouts == MAX_TIMEOUTS {
            return None;
        }
        self.crowded = Some(slot.timed_out(self.crowded.as_ref())?);
        self.deadline = Instant::now() + self.time_limit;
        Some(Duration::ZERO)
    }

    fn back_off(&mut self, asked: Duration) -> Option<Duration> {
        if self.failures_in_a_row >= RETRIES {
            return None;
        }
        let wait = asked.max(wait_after(self.failures_in_a_row));
        self.failures_in_a_row += 1;
        (wait < self.deadline.saturating_duration_since(Instant::now())).then_some(wait)
    }
}

fn retry_after(headers: &Headers) -> Option<Duration> {
    let value = headers.get("retry-after")?;
    match value.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok(),
    }
}
