//! HTTP caching for indexes, the one thing that isn't named by its content.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use skillmoor_core::{ByteSize, Digest, Limits};
use skillmoor_fetch::{Get, Headers, redacted, without_secrets};
use url::Url;

use crate::{Freshness, SourceError, Sources};

/// Dates count whole seconds, so a file this new could change again and keep its validators.
const SETTLED: Duration = Duration::from_secs(2);
const MAX_ENTRY: ByteSize = ByteSize(Limits::DOCUMENT_SIZE.0 + (1 << 20));

/// An entry's first line. The body follows it.
#[derive(Serialize, Deserialize)]
struct Record {
    url: Url,
    digest: Digest,
    etag: Option<String>,
    last_modified: Option<String>,
    fresh_until: SystemTime,
}

impl Sources {
    /// The body at `url`, and the address that redirects led to.
    pub(crate) fn document(
        &self,
        url: &Url,
        freshness: Freshness,
    ) -> Result<(Url, Vec<u8>), SourceError> {
        self.fetcher.check_origin(url)?;
        let key = Digest::of(url.as_str().as_bytes());
        let stored = self.cache.as_ref().and_then(|cache| parse(cache.response(key, MAX_ENTRY)?));
        let usable = |record: &Record| {
            freshness == Freshness::Cached
                && (self.offline || SystemTime::now() < record.fresh_until)
        };
        let stored = match stored {
            Some((record, body)) if usable(&record) => return Ok((record.url, body)),
            _ if self.offline => return Err(SourceError::Offline(redacted(url))),
            stored => stored,
        };
        let mut get = Get::new(url, Limits::DOCUMENT_SIZE);
        if freshness == Freshness::Revalidate {
            get = get.header("cache-control", "no-cache");
        }
        match stored.as_ref().map(|(record, _)| record) {
            Some(Record { etag: Some(etag), .. }) => get = get.header("if-none-match", etag),
            Some(Record { last_modified: Some(date), .. }) => {
                get = get.header("if-modified-since", date)
            }
            _ => {}
        }
        let fetched = self.fetcher.unverified(&get)?;
        let mut record = Record::new(&fetched.url, &fetched.headers, Digest::of(&fetched.body));
        let body = match stored.filter(|_| fetched.status == 304) {
            Some((old, body)) => {
                record = Record { url: record.url, fresh_until: record.fresh_until, ..old };
                body
            }
            None => fetched.body,
        };
        let storable = !directives(&fetched.headers).any(|directive| directive == "no-store");
        let entry = serde_json::to_vec(&record)
            .ok()
            .filter(|_| storable)
            .map(|head| [&head[..], b"\n", &body].concat());
        self.store(|cache| cache.put_response(key, entry.as_deref()));
        Ok((fetched.url, body))
    }
}

impl Record {
    fn new(url: &Url, headers: &Headers, digest: Digest) -> Self {
        let now = SystemTime::now();
        let date = |name| headers.get(name).and_then(|value| httpdate::parse_http_date(value).ok());
        let sent = date("date").unwrap_or(now);
        let seconds =
            |text: &str| text.parse::<u32>().ok().map(|count| Duration::from_secs(count.into()));
        let lifetime = directives(headers)
            .find_map(|directive| seconds(directive.strip_prefix("max-age=")?))
            .or_else(|| date("expires")?.duration_since(sent).ok())
            .filter(|_| !directives(headers).any(|directive| directive == "no-cache"))
            .unwrap_or_default()
            .saturating_sub(headers.get("age").and_then(seconds).unwrap_or_default());
        let modified = date("last-modified");
        let settled = modified.is_none_or(|modified| modified + SETTLED <= sent);
        // nginx makes its ETag from the same date.
        let stamp = modified
            .and_then(|date| date.duration_since(SystemTime::UNIX_EPOCH).ok())
            .map(|age| format!("{:x}", age.as_secs()));
        let is_sound =
            |etag: &&str| settled || !stamp.as_ref().is_some_and(|stamp| etag.contains(stamp));
        Self {
            url: without_secrets(url),
            digest,
            etag: headers.get("etag").filter(is_sound).map(str::to_owned),
            last_modified: headers.get("last-modified").filter(|_| settled).map(str::to_owned),
            fresh_until: now + lifetime,
        }
    }
}

fn directives(headers: &Headers) -> impl Iterator<Item = String> {
    let values = headers.iter().filter(|(name, _)| *name == "cache-control");
    values
        .flat_map(|(_, value)| value.split(','))
        .map(|directive| directive.trim().to_ascii_lowercase())
}

fn parse(mut entry: Vec<u8>) -> Option<(Record, Vec<u8>)> {
    let end = entry.iter().position(|byte| *byte == b'\n')?;
    let record: Record = serde_json::from_slice(&entry[..end]).ok()?;
    entry.drain(..=end);
    (Digest::of(&entry) == record.digest).then_some((record, entry))
}
