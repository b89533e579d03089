//! The directory that `npx skills find` asks. Its API is undocumented, so an answer of any other
//! shape is an error, and never an empty list.

use std::cmp::Reverse;

use serde::Deserialize;
use skillmoor_core::{ByteSize, FaultClass, Hint, is_web_page, strip_bom};
use skillmoor_fetch::{Credentials, FetchError, Get, redacted};
use url::Url;

use super::MAX_RESULTS;
use crate::{Error, Workspace};

const DEFAULT_ADDRESS: &str = "https://skills.sh";
const MAX_ANSWER: ByteSize = ByteSize::mib(1);

#[derive(Deserialize)]
struct Answer {
    skills: Vec<DirectoryEntry>,
}

#[derive(Debug, Deserialize)]
pub(super) struct DirectoryEntry {
    /// Usually `SOURCE/NAME`.
    id: String,
    pub(super) name: String,
    source: Option<String>,
    pub(super) installs: Option<u64>,
}

impl DirectoryEntry {
    pub(super) fn source(&self) -> &str {
        match self.source.as_deref() {
            Some(source) if !source.is_empty() => source,
            _ => self
                .id
                .rsplit_once('/')
                .map(|it| it.0)
                .filter(|it| address_of(it).is_some())
                .unwrap_or(&self.id),
        }
    }

    pub(super) fn address(&self) -> Option<String> {
        address_of(self.source())
    }
}

/// A repository on GitHub or a public site, written so that it can be nothing else. The directory
/// mustn't be able to name a folder of this machine, a package or a private host.
fn address_of(source: &str) -> Option<String> {
    match source.split_once('/') {
        Some((owner, repository)) => {
            let is_name =
                repository.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
            let is_valid = is_owner(owner) && is_name && !repository.trim_matches('.').is_empty();
            is_valid.then(|| format!("github:{source}"))
        }
        None => {
            let (_, ending) = source.rsplit_once('.')?;
            let is_public = ending.chars().all(|c| c.is_ascii_lowercase())
                && !["localhost", "local", "internal"].contains(&ending);
            (is_public && source.split('.').all(is_owner)).then(|| format!("https://{source}"))
        }
    }
}

/// Letters, digits and hyphens, as in an account's name on GitHub or in a part of a host's name.
fn is_owner(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

/// The skills that the directory has for `query`, the most installed first.
pub(super) fn search(
    workspace: &Workspace,
    query: &str,
    owner: Option<&str>,
) -> Result<Vec<DirectoryEntry>, Error> {
    let url = search_url(workspace.environment.variable("SKILLS_API_URL"), query, owner)?;
    let fetcher = workspace.online_fetcher()?.credentials(Credentials::default());
    let answer = match fetcher.unverified(&Get::new(&url, MAX_ANSWER)) {
        Ok(answer) => answer,
        Err(error @ (FetchError::OriginNotAllowed(_) | FetchError::PlainHttp(_))) => {
            return Err(error.into());
        }
        Err(error) => return Err(failure(format!("the directory can't be asked: {error}"))),
    };
    parse(&answer.body).map_err(|reason| {
        failure(format!(
            "the directory at {} gave an answer of another shape: {reason}",
            redacted(&url)
        ))
    })
}

fn search_url(base: Option<&str>, query: &str, owner: Option<&str>) -> Result<Url, Error> {
    let base = base.unwrap_or(DEFAULT_ADDRESS).trim_end_matches('/');
    let url = Url::parse(&format!("{base}/api/search")).ok().filter(Url::has_host);
    let mut url = url.ok_or_else(|| {
        Error::usage("SKILLS_API_URL isn't a URL", "write it as https://HOST, or unset it")
    })?;
    url.query_pairs_mut().append_pair("q", query).append_pair("limit", &MAX_RESULTS.to_string());
    if let Some(owner) = owner.map(str::trim) {
        if !is_owner(owner) {
            let message = format!("{owner:?} is no owner on GitHub");
            return Err(Error::usage(
                message,
                "give --owner the part before the slash of owner/repo",
            ));
        }
        url.query_pairs_mut().append_pair("owner", &owner.to_ascii_lowercase());
    }
    Ok(url)
}

fn parse(body: &[u8]) -> Result<Vec<DirectoryEntry>, String> {
    if is_web_page(body) {
        return Err("it is a web page".to_owned());
    }
    // serde would also read a list as a struct, and `[[]]` as no results.
    let object: serde_json::Map<_, _> =
        serde_json::from_slice(strip_bom(body)).map_err(|_| "it isn't a JSON object")?;
    let answer: Answer = serde_json::from_value(object.into())
        .map_err(|error| error.to_string().chars().take(200).collect::<String>())?;
    let mut entries = answer.skills;
    entries.sort_by_key(|entry| Reverse(entry.installs.unwrap_or(0)));
    Ok(entries)
}

fn failure(message: String) -> Error {
    let hint = Hint::new("its API is undocumented, and may be down or have changed. ")
        .command(["find", "QUERY", "--from", "SOURCE"])
        .text(" searches a source without it");
    Error::new(FaultClass::Unavailable, "directory-failed", message, hint)
}

/// The addresses in a directory's answer. It is for the fuzzer.
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub fn fuzz_directory(body: &[u8]) -> Vec<String> {
    parse(body).unwrap_or_default().iter().filter_map(DirectoryEntry::address).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use skillmoor_testkit::{mutations, seeded};

    use super::*;

    const ANSWER: &str = r#"{"skills": [{"id": "a/b/c", "name": "c", "source": "a/b", "installs": 7},
        {"id": "meterco.example/d", "name": "d"}]}"#;

    #[test]
    fn only_a_repository_or_a_public_site_is_an_address() {
        assert_eq!(address_of("a-1/b_2.js").as_deref(), Some("github:a-1/b_2.js"));
        assert_eq!(address_of("meterco.example").as_deref(), Some("https://meterco.example"));
        for source in [
            "../a",
            "a/..",
            "/etc",
            "a/b/c",
            "a/b#x",
            "npm:a",
            "-a/b",
            "10.0.0.1",
            "a.localhost",
            "a.",
            "",
        ] {
            assert_eq!(address_of(source), None, "{source}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_damaged_answer_names_no_other_kind_of_source(bytes in mutations(ANSWER)) {
            for address in parse(&bytes).unwrap_or_default().iter().filter_map(DirectoryEntry::address) {
                let rest = address.strip_prefix("github:").or(address.strip_prefix("https://"));
                prop_assert!(rest.is_some_and(|it| !it.contains([':', '@', '#', ' ']) && !it.starts_with('.')));
            }
        }
    }
}
