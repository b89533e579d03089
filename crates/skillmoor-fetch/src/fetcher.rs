use std::{
    fmt,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use skillmoor_core::{ByteSize, Digest, Verified};
use url::Url;

use crate::{
    Credentials, FetchError, Headers, Method, Origin, Request, Transport, TransportError, body,
    is_loopback,
    policy::may_reach_loopback,
    public::may_be_public,
    redacted,
    retry::{self, Attempts},
    throttle::{Slot, Throttle},
};

const MAX_REDIRECTS: usize = 10;
const MAX_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

/// Downloads under one policy. Clones share their connections, and back off together.
#[derive(Clone)]
pub struct Fetcher {
    transport: Arc<dyn Transport>,
    credentials: Credentials,
    allowed_origins: Option<Vec<Origin>>,
    public_only: bool,
    timeout: Duration,
    throttle: Arc<Throttle>,
}

/// One download to make.
#[derive(Clone)]
pub struct Get<'a> {
    url: &'a Url,
    limit: ByteSize,
    typed: &'a Url,
    named_by: Option<&'a Url>,
    headers: Headers,
    on_bytes: &'a (dyn Fn(u64) + Sync),
}

/// An answer that no digest has checked.
#[derive(Clone)]
pub struct Fetched {
    /// The address after redirects.
    pub url: Url,
    /// The status code.
    pub status: u16,
    /// The headers.
    pub headers: Headers,
    /// The body. It is empty unless the status is a success.
    pub body: Vec<u8>,
}

impl<'a> Get<'a> {
    /// Asks for at most `limit` bytes from an address that the user chose.
    pub fn new(url: &'a Url, limit: ByteSize) -> Self {
        Self {
            url,
            limit,
            typed: url,
            named_by: None,
            headers: Headers::default(),
            on_bytes: &|_| {},
        }
    }

    /// Says that the address comes from an index, which the user asked for at `requested` and
    /// redirects led to `found`. A public index can't name loopback.
    pub fn named_by(self, requested: &'a Url, found: &'a Url) -> Self {
        Self { typed: requested, named_by: Some(found), ..self }
    }

    /// Adds a header, such as `if-none-match`. It is sent on every hop, so it must be no secret.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push(name, value);
        self
    }

    /// Calls `on_bytes` with the size of each chunk.
    pub fn progress(self, on_bytes: &'a (dyn Fn(u64) + Sync)) -> Self {
        Self { on_bytes, ..self }
    }
}

impl fmt::Debug for Fetched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fetched")
            .field("url", &redacted(&self.url))
            .field("status", &self.status)
            .field("headers", &self.headers)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Get<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Get")
            .field("url", &redacted(self.url))
            .field("limit", &self.limit)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Fetcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fetcher")
            .field("allowed_origins", &self.allowed_origins)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}

#[cfg(feature = "reqwest")]
impl Default for Fetcher {
    fn default() -> Self {
        Self::new(crate::HttpClient::default())
    }
}

impl Fetcher {
    /// A fetcher with no credentials, any origin allowed, and 60 seconds for each download.
    pub fn new(transport: impl Transport + 'static) -> Self {
        Self {
            transport: Arc::new(transport),
            credentials: Credentials::default(),
            allowed_origins: None,
            public_only: false,
            timeout: Duration::from_secs(60),
            throttle: Arc::default(),
        }
    }

    /// Sets the credentials.
    pub fn credentials(self, credentials: Credentials) -> Self {
        Self { credentials, ..self }
    }

    /// Refuses every origin but these, on every hop.
    pub fn allowed_origins(self, origins: impl IntoIterator<Item = Origin>) -> Self {
        Self { allowed_origins: Some(origins.into_iter().collect()), ..self }
    }

    /// For addresses that a stranger chose. On every hop it refuses this machine and private
    /// networks, and sends no credentials, not even those in an address.
    pub fn public_only(self) -> Self {
        Self { public_only: true, credentials: Credentials::default(), ..self }
    }

    /// Under [`public_only`](Self::public_only), refuses an address that is plainly a local one.
    fn check_public(&self, url: &Url) -> Result<(), FetchError> {
        if self.public_only && !may_be_public(url) {
            return Err(FetchError::NotPublic(redacted(url)));
        }
        Ok(())
    }

    /// Sets how long one download may take, with its redirects and retries. Time lost to this
    /// fetcher's other downloads, on a slow link or under a rate limit, doesn't count.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.min(MAX_TIMEOUT), ..self }
    }

    /// How long one download may take.
    pub fn time_limit(&self) -> Duration {
        self.timeout
    }

    /// The token for the origin of `url`, for a request that another program makes, such as git.
    pub fn token_for(&self, url: &Url) -> Option<&str> {
        self.credentials.token_for(url)
    }

    /// Whether only some origins are allowed.
    pub fn restricts_origins(&self) -> bool {
        self.allowed_origins.is_some()
    }

    /// Refuses an address that is outside the allowed origins.
    pub fn check_origin(&self, url: &Url) -> Result<(), FetchError> {
        match &self.allowed_origins {
            Some(origins) if !origins.iter().any(|origin| origin.contains(url)) => {
                Err(FetchError::OriginNotAllowed(redacted(url)))
            }
            _ => Ok(()),
        }
    }

    /// Downloads bytes that must hash to `expected`.
    pub fn verified(&self, get: &Get, expected: Digest) -> Result<Verified, FetchError> {
        let fetched = self.successful(get)?;
        // The raw bytes come first: some servers label a .tar.gz as gzip-encoded.
        let decode = body::is_encoded(&fetched.headers) && Digest::of(&fetched.body) != expected;
        let bytes = if decode { decoded(&fetched, get.limit)? } else { fetched.body };
        let received = Verified::trust_on_first_use(bytes);
        if received.digest() != expected {
            return Err(FetchError::mismatch(expected, &received));
        }
        Ok(received)
    }

    /// Downloads something that has no digest, such as an index. The status is a success, or 304.
    pub fn unverified(&self, get: &Get) -> Result<Fetched, FetchError> {
        let mut fetched = self.successful(get)?;
        if body::is_encoded(&fetched.headers) && !fetched.body.is_empty() {
            fetched.body = decoded(&fetched, get.limit)?;
        }
        Ok(fetched)
    }

    /// Makes a request under the policy, and returns whatever status and raw bytes it ends in.
    pub fn inspect(&self, method: Method, get: &Get) -> Result<Fetched, FetchError> {
        let mut deadline = Instant::now() + self.timeout;
        let (mut url, mut previous) = (get.url.clone(), get.named_by.cloned());
        for _ in 0..=MAX_REDIRECTS {
            self.check(&url, previous.as_ref())?;
            let fetched = self.with_retries(method, &url, get, &mut deadline)?;
            let Some(location) = fetched
                .headers
                .get("location")
                .filter(|_| matches!(fetched.status, 301..=303 | 307 | 308))
            else {
                return Ok(fetched);
            };
            let next = url.join(location).map_err(|_| {
                FetchError::NotHttps(format!("the redirect from {}", redacted(&url)))
            })?;
            previous = Some(std::mem::replace(&mut url, next));
        }
        Err(FetchError::TooManyRedirects(redacted(get.url)))
    }

    fn successful(&self, get: &Get) -> Result<Fetched, FetchError> {
        let fetched = self.inspect(Method::Get, get)?;
        let (url, status) = (redacted(&fetched.url), fetched.status);
        let conditional = get.headers.iter().any(|(name, _)| name.starts_with("if-"));
        match status {
            200..=299 => Ok(fetched),
            304 if conditional => Ok(fetched),
            401 | 403 => {
                let had_credentials = self.authorization(&fetched.url, get).is_some();
                Err(FetchError::Unauthorized {
                    url,
                    origin: fetched.url.origin().ascii_serialization(),
                    status,
                    had_credentials,
                })
            }
            404 | 410 => Err(FetchError::NotFound { url, status }),
            _ => Err(FetchError::Status { url, status }),
        }
    }

    fn authorization(&self, url: &Url, get: &Get) -> Option<String> {
        if self.public_only { None } else { self.credentials.authorization(url, get.typed) }
    }

    fn check(&self, url: &Url, sent_by: Option<&Url>) -> Result<(), FetchError> {
        self.check_public(url)?;
        if may_reach_loopback(url) && sent_by.is_some_and(|sender| !may_reach_loopback(sender)) {
            return Err(FetchError::Loopback(redacted(url)));
        }
        match url.scheme() {
            "http" if !is_loopback(url) => Err(FetchError::PlainHttp(redacted(url))),
            "http" | "https" => self.check_origin(url),
            _ => Err(FetchError::NotHttps(redacted(url))),
        }
    }

    fn with_retries(
        &self,
        method: Method,
        url: &Url,
        get: &Get,
        deadline: &mut Instant,
    ) -> Result<Fetched, FetchError> {
        let mut attempts = Attempts::new(&self.throttle, url, self.timeout, *deadline);
        let result = loop {
            let mut slot = attempts.start();
            let result = self.exchange(method, url, get, attempts.deadline, &mut slot);
            let wait = match &result {
                Ok((fetched, _)) => {
                    slot.finished(self.timeout);
                    attempts.after_status(fetched.status, &fetched.headers)
                }
                Err(TransportError::Timeout) => attempts.after_timeout(slot),
                Err(TransportError::Interrupted(_)) => {
                    drop(slot);
                    attempts.after_broken_connection()
                }
                Err(_) => None,
            };
            match wait {
                Some(wait) => thread::sleep(wait),
                None => break result,
            }
        };
        *deadline = attempts.deadline;
        let (fetched, fits) = result.map_err(|error| self.failure(url, error))?;
        if fits { Ok(fetched) } else { Err(too_large(&fetched, get.limit)) }
    }

    /// Also says whether the body fitted its limit.
    fn exchange(
        &self,
        method: Method,
        url: &Url,
        get: &Get,
        deadline: Instant,
        slot: &mut Slot,
    ) -> Result<(Fetched, bool), TransportError> {
        let timeout =
            deadline.checked_duration_since(Instant::now()).ok_or(TransportError::Timeout)?;
        let mut request = Request {
            method,
            url: url.clone(),
            headers: get.headers.clone(),
            timeout,
            public_only: self.public_only,
        };
        let _ = (request.url.set_username(""), request.url.set_password(None));
        request.headers.push("accept-encoding", "identity");
        if let Some(authorization) = self.authorization(url, get) {
            request.headers.push("authorization", authorization);
        }
        let response = self.transport.send(&request)?;
        let declared =
            response.headers.get("content-length").and_then(|length| length.parse().ok());
        slot.expected = declared;
        if !retry::is_refusal(response.status) {
            slot.accepted();
        }
        let body = match (method, response.status) {
            (Method::Get, 200..=299) => {
                body::read(response.body, declared, get.limit, deadline, |count| {
                    slot.received(count);
                    (get.on_bytes)(count);
                })?
            }
            _ => Some(Vec::new()),
        };
        let fits = body.is_some();
        Ok((
            Fetched {
                url: request.url,
                status: response.status,
                headers: response.headers,
                body: body.unwrap_or_default(),
            },
            fits,
        ))
    }

    fn failure(&self, url: &Url, error: TransportError) -> FetchError {
        let url = redacted(url);
        match error {
            TransportError::Timeout => FetchError::Timeout { url, limit: self.timeout },
            TransportError::NotPublic => FetchError::NotPublic(url),
            TransportError::Certificate(cause) => FetchError::Certificate { url, cause },
            TransportError::Interrupted(cause) | TransportError::Unreachable(cause) => {
                FetchError::Network { url, cause }
            }
        }
    }
}

fn decoded(fetched: &Fetched, limit: ByteSize) -> Result<Vec<u8>, FetchError> {
    let bytes = body::decode(&fetched.body, limit)
        .map_err(|_| FetchError::Encoding(redacted(&fetched.url)))?;
    bytes.ok_or_else(|| too_large(fetched, limit))
}

fn too_large(fetched: &Fetched, limit: ByteSize) -> FetchError {
    let web_page =
        fetched.headers.get("content-type").is_some_and(|kind| kind.starts_with("text/html"));
    FetchError::TooLarge { url: redacted(&fetched.url), limit, web_page }
}
