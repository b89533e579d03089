//! Talks to a git server, asking for one commit with no history and only the blobs that are read.

use std::{
    collections::{HashMap, HashSet},
    sync::{Mutex, OnceLock, PoisonError},
};

use skillmoor_fetch::{FetchError, is_loopback, redacted};
use skillmoor_lock::{Commit, GitRef, GitRemote};
use url::Url;

use super::repository::{Blob, Repository};
use crate::{SourceError, Sources};

const FETCH: [&str; 4] = ["fetch", "--quiet", "--no-tags", "--recurse-submodules=no"];
/// Two password prompts at once would garble each other.
static TERMINAL: Mutex<()> = Mutex::new(());

pub(crate) struct Remote {
    pub(super) address: GitRemote,
    pub(super) repository: Repository,
    prompts: bool,
    absent: OnceLock<Result<Mutex<HashSet<String>>, SourceError>>,
}

impl Remote {
    /// Applies the network policy. No request is made yet.
    pub(crate) fn connect(
        sources: &Sources,
        address: GitRemote,
        authorization: Option<String>,
    ) -> Result<Self, SourceError> {
        let location = match address.url() {
            Some(url) if url.scheme() != "file" => {
                sources.fetcher.check_origin(&url)?;
                if sources.offline {
                    return Err(SourceError::Offline(address.to_string()));
                }
                address.to_string()
            }
            Some(_) => address.to_string(),
            None => skillmoor_os::canonical(&sources.base)?.join(address.as_str()).into_string(),
        };
        let mut repository = Repository::new(address.to_string(), sources.fetcher.time_limit())?;
        repository.options.extend(["-c".to_owned(), format!("remote.origin.url={location}")]);
        // The user's `insteadOf` settings decide what is really asked.
        let asked = Url::parse(&repository.text(&["ls-remote", "--get-url", "origin"])?).ok();
        let plain = asked.filter(|url| matches!(url.scheme(), "http" | "git"));
        if let Some(url) = plain.as_ref().filter(|url| !is_loopback(url)) {
            return Err(FetchError::PlainHttp(redacted(url)).into());
        }
        // git holds redirects to this list too, so HTTPS can't turn into HTTP.
        repository.environment.push((
            "GIT_ALLOW_PROTOCOL",
            plain.as_ref().map_or("https:ssh:file", Url::scheme).to_owned(),
        ));
        // A redirect would escape the checks above, or carry the password elsewhere.
        if plain.is_some() || authorization.is_some() || sources.fetcher.restricts_origins() {
            repository.options.extend(["-c", "http.followRedirects=false"].map(str::to_owned));
        }
        if plain.is_some() {
            repository.options.extend(["-c", "remote.origin.proxy="].map(str::to_owned));
        }
        if let Some(authorization) = authorization {
            repository
                .options
                .push(format!("--config-env=http.{address}.extraHeader=SKILLMOOR_GIT_HEADER"));
            repository
                .environment
                .push(("SKILLMOOR_GIT_HEADER", format!("Authorization: {authorization}")));
        }
        if !sources.git_prompts {
            repository.environment.push(("GIT_TERMINAL_PROMPT", "0".to_owned()));
        }
        Ok(Self { address, repository, prompts: sources.git_prompts, absent: OnceLock::new() })
    }

    fn ask(&self, args: &[&[&str]], input: &str) -> Result<Vec<u8>, SourceError> {
        let _turn = self.prompts.then(|| TERMINAL.lock().unwrap_or_else(PoisonError::into_inner));
        self.repository.run(&args.concat(), input)
    }

    /// The server's refs that end in one of `patterns`, and their objects.
    fn refs(&self, patterns: &[&str]) -> Result<HashMap<String, String>, SourceError> {
        let listing = self.ask(&[&["ls-remote", "--", "origin"], patterns], "")?;
        let listing = String::from_utf8_lossy(&listing);
        Ok(listing
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .map(|(id, name)| (name.to_owned(), id.to_owned()))
            .collect())
    }

    /// The commit that `reference` names now, if it is a branch or a tag.
    pub(crate) fn head(&self, reference: Option<&GitRef>) -> Result<Option<Commit>, SourceError> {
        let name = reference.map_or("HEAD", GitRef::as_str);
        let refs = self.refs(&[name, &format!("{name}^{{}}")])?;
        let spellings = ["", "refs/", "refs/tags/", "refs/heads/"]
            .into_iter()
            .flat_map(|prefix| ["^{}", ""].map(|peeled| format!("{prefix}{name}{peeled}")));
        Ok(spellings.filter_map(|spelling| refs.get(&spelling)).find_map(|id| id.parse().ok()))
    }

    /// Splits a web address's `REF/PATH`, where the ref may hold slashes.
    pub(super) fn split_ref<'a>(&self, joined: &'a str) -> Result<(&'a str, &'a str), SourceError> {
        let splits: Vec<_> = joined
            .match_indices('/')
            .map(|(at, _)| at)
            .chain([joined.len()])
            .map(|at| joined.split_at(at))
            .collect();
        let names: Vec<_> = splits
            .iter()
            .map(|(name, _)| *name)
            .filter(|name| name.parse::<GitRef>().is_ok())
            .collect();
        let refs = if names.len() > 1 { self.refs(&names)? } else { HashMap::new() };
        let exists = |name| {
            ["heads", "tags"].iter().any(|kind| refs.contains_key(&format!("refs/{kind}/{name}")))
        };
        Ok(*splits.iter().rfind(|(name, _)| exists(name)).unwrap_or(&splits[0]))
    }

    /// Fetches a ref or a commit. `revision` must be a validated one.
    pub(crate) fn fetch(&self, revision: &str) -> Result<Commit, SourceError> {
        let is_hash = revision.len() >= 4 && revision.bytes().all(|byte| byte.is_ascii_hexdigit());
        let fetch = |options: &[&str], wanted: &[&str]| {
            self.ask(&[&FETCH, options, &["--", "origin"], wanted], "")
        };
        let shallow = || fetch(&["--depth=1", "--filter=blob:none"], &[revision]);
        let first = match shallow() {
            Err(SourceError::Git(_, said)) if said.contains("mismatched algorithms") => {
                self.repository.use_sha256().and_then(|()| shallow())
            }
            first => first,
        };
        let fetched = match first {
            Ok(_) => "FETCH_HEAD",
            // A short hash can't be asked for, and some servers refuse a full one.
            Err(SourceError::GitNotFound(..)) if is_hash => fetch(
                &["--filter=blob:none"],
                &["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"],
            )
            .map(|_| revision)?,
            Err(SourceError::Git(_, said)) if said.contains("does not support shallow") => {
                fetch(&[], &[revision]).map(|_| "FETCH_HEAD")?
            }
            Err(error) => return Err(error),
        };
        match self.repository.text(&["rev-parse", "--verify", &format!("{fetched}^{{commit}}")]) {
            Err(SourceError::GitNotFound(address, _)) => {
                Err(SourceError::GitNotFound(address, format!("there is no commit {revision}")))
            }
            id => Ok(id?.parse()?),
        }
    }

    /// Fetches in one request those of `blobs` that aren't here yet. git would ask for each alone.
    pub(super) fn fetch_blobs(&self, commit: &Commit, blobs: &[&Blob]) -> Result<(), SourceError> {
        let absent = self.absent.get_or_init(|| self.repository.absent(commit).map(Mutex::new));
        let mut absent =
            absent.as_ref().map_err(Clone::clone)?.lock().unwrap_or_else(PoisonError::into_inner);
        let input: String = blobs
            .iter()
            .filter(|blob| absent.remove(&blob.id))
            .flat_map(|blob| [&blob.id, "\n"])
            .collect();
        if !input.is_empty() {
            self.ask(
                &[
                    &["-c", "fetch.negotiationAlgorithm=noop"],
                    &FETCH,
                    &["--filter=blob:none", "--stdin", "origin"],
                ],
                &input,
            )?;
        }
        Ok(())
    }

    pub(super) fn read(
        &self,
        commit: &Commit,
        blobs: &[&Blob],
    ) -> Result<Vec<Vec<u8>>, SourceError> {
        self.fetch_blobs(commit, blobs)?;
        self.repository.read(blobs)
    }
}
