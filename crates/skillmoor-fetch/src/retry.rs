use std::time::{Duration, SystemTime};

use crate::Headers;

pub(crate) const RETRIES: u32 = 3;
const FIRST_WAIT: Duration = Duration::from_millis(100);

pub(crate) fn may_pass(status: u16) -> bool {
    matches!(status, 408 | 429 | 500 | 502..=504)
}

/// How long to wait before retry number `retry`, counted from 0.
pub(crate) fn wait(retry: u32, headers: Option<&Headers>) -> Duration {
    let asked = headers.and_then(|headers| headers.get("retry-after")).and_then(|value| {
        let until_date =
            || httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
        value.parse().ok().map(Duration::from_secs).or_else(until_date)
    });
    asked.unwrap_or_default().max(FIRST_WAIT * 3u32.pow(retry))
}
