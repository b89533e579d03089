//! What a user types for a source.

use camino::{Utf8Path, Utf8PathBuf};
use miette::Diagnostic;
use percent_encoding::percent_decode_str;
use skillmoor_core::{Digest, Fault, FaultClass, PathError, RelPath, SKILL_MD};
use skillmoor_fetch::{basic_authorization, is_loopback};
use skillmoor_index::ArtifactKind;
use skillmoor_lock::{AddressError, GitRef, GitRemote};
use thiserror::Error;
use url::Url;

/// A source, as typed. It may hold a password, so it has no `Debug` or `Display`.
#[derive(Clone)]
pub struct Spec {
    pub(crate) kind: Kind,
    trusted: bool,
}

impl From<Kind> for Spec {
    fn from(kind: Kind) -> Self {
        Self { kind, trusted: false }
    }
}

#[derive(Clone)]
pub(crate) enum Kind {
    /// `either_scheme` is for loopback typed with no scheme, where both are usual.
    Site {
        url: Url,
        either_scheme: bool,
    },
    Index(Url),
    Artifact {
        url: Url,
        kind: ArtifactKind,
        digest: Option<Digest>,
    },
    Git(GitSpec),
    Local(Utf8PathBuf),
}

#[derive(Clone)]
pub(crate) struct GitSpec {
    pub(crate) place: GitPlace,
    pub(crate) reference: Option<GitRef>,
    pub(crate) path: Option<RelPath>,
    /// A web address's `REF/PATH`. Only the remote knows where a ref with slashes ends.
    pub(crate) ref_and_path: Option<String>,
    pub(crate) authorization: Option<String>,
}

#[derive(Clone)]
pub(crate) enum GitPlace {
    Remote(GitRemote),
    Local(Utf8PathBuf),
}

/// Text that doesn't name a source.
#[derive(Debug, Clone, Error, Diagnostic)]
#[non_exhaustive]
pub enum SpecError {
    /// It fits no form.
    #[error("{0:?} is not a source")]
    #[diagnostic(
        code("source-invalid"),
        help(
            "give a site (meterco.example), a URL, a git repository (owner/repo) or a folder (./dir), and then any skills' names"
        )
    )]
    Unknown(String),
    /// It is both `owner/repo` and a folder.
    #[error("{0:?} is both a GitHub repository's name and a local folder")]
    #[diagnostic(code("source-ambiguous"), help("write ./{0} or https://github.com/{0}"))]
    Ambiguous(String),
    /// An option belongs to another kind of source.
    #[error("{option} is only for {only_for}")]
    #[diagnostic(code("source-invalid"), help("leave it out"))]
    #[non_exhaustive]
    Misapplied {
        /// The option.
        option: &'static str,
        /// Where it applies.
        only_for: &'static str,
    },
    /// git could take it for an option or a command.
    #[error(transparent)]
    #[diagnostic(transparent)]
    Address(#[from] AddressError),
    /// The path leaves the repository.
    #[error(transparent)]
    #[diagnostic(code("unsafe-path"), help("give a folder inside the repository"))]
    Path(#[from] PathError),
}

impl Fault for SpecError {
    fn class(&self) -> FaultClass {
        match self {
            Self::Address(_) | Self::Path(_) => FaultClass::Refused,
            _ => FaultClass::Usage,
        }
    }
}

impl Spec {
    /// Reads a site, an index or artifact URL, a git repository, or a folder relative to `cwd`.
    pub fn parse(text: &str, cwd: &Utf8Path) -> Result<Self, SpecError> {
        let text = text.trim();
        let (address, fragment) =
            text.split_once('#').map_or((text, None), |(address, name)| (address, Some(name)));
        // Whatever stands before an `@` or after a `?` may be a secret.
        let shown = || {
            text.split('?')
                .next()
                .and_then(|text| text.rsplit('@').next())
                .unwrap_or_default()
                .to_owned()
        };
        let first = address.split('/').next().unwrap_or_default();
        let kind = if is_path(address) {
            match (cwd.join(text), cwd.join(address)) {
                (whole, _) if fragment.is_some() && whole.exists() => Kind::Local(whole),
                (_, path) if fragment.is_some() || path.extension() == Some("git") => {
                    Kind::Git(GitSpec::new(GitPlace::Local(path), fragment)?)
                }
                (path, _) => Kind::Local(path),
            }
        } else if let Some(address) = address.strip_prefix("git+") {
            git(address, fragment)?
        } else if address.contains("://") && !address.starts_with('-') && !first.contains("::") {
            of_url(address, fragment, false).ok_or_else(|| SpecError::Unknown(shown()))??
        } else if address.starts_with('-')
            || first.split_once('@').is_some_and(|(_, host)| host.contains(':'))
            || (first.contains("::") && !first.starts_with('['))
        {
            git(address, fragment)?
        } else if first.contains(['.', ':']) || first == "localhost" {
            let local = Url::parse(&format!("http://{address}")).is_ok_and(|url| is_loopback(&url));
            let address = format!("{}://{address}", if local { "http" } else { "https" });
            of_url(&address, fragment, local).ok_or_else(|| SpecError::Unknown(shown()))??
        } else {
            shorthand(address, fragment, cwd)
                .ok_or_else(|| SpecError::Unknown(text.to_owned()))??
        };
        Ok(kind.into())
    }

    /// A skill's folder, a folder with skills below it, or a web root.
    pub fn folder(path: impl Into<Utf8PathBuf>) -> Self {
        Kind::Local(path.into()).into()
    }

    /// Looks only below `folder` of a git repository or a local folder.
    pub fn within(mut self, folder: &str) -> Result<Self, SpecError> {
        match &mut self.kind {
            Kind::Git(GitSpec { ref_and_path: Some(prefix), .. }) => {
                *prefix = format!("{prefix}/{folder}")
            }
            Kind::Git(git) => {
                git.path = repository_path(&format!(
                    "{}/{folder}",
                    git.path.as_ref().map_or("", RelPath::as_str)
                ))?;
            }
            Kind::Local(path) => {
                path.extend(repository_path(folder)?.as_ref().map(RelPath::as_str))
            }
            _ => {
                return Err(SpecError::Misapplied {
                    option: "--path",
                    only_for: "a git repository or a folder",
                });
            }
        }
        Ok(self)
    }

    /// Gives the digest that a lone artifact must have.
    pub fn with_digest(mut self, expected: Digest) -> Result<Self, SpecError> {
        let Kind::Artifact { digest, .. } = &mut self.kind else {
            return Err(SpecError::Misapplied {
                option: "--digest",
                only_for: "the URL of a SKILL.md, .tar.gz or .zip",
            });
        };
        *digest = Some(expected);
        Ok(self)
    }

    /// Records the user's consent to content with no digest, which lets a lone artifact be opened.
    pub fn trust_on_first_use(self) -> Self {
        Self { trusted: true, ..self }
    }

    /// Whether it names a git repository.
    pub fn is_git(&self) -> bool {
        matches!(self.kind, Kind::Git(_))
    }

    /// Whether the user has consented to content with no digest.
    pub fn is_trusted(&self) -> bool {
        self.trusted
    }
}

impl GitSpec {
    pub(crate) fn new(place: GitPlace, reference: Option<&str>) -> Result<Self, AddressError> {
        let reference = reference.map(str::parse).transpose()?;
        Ok(Self { place, reference, path: None, ref_and_path: None, authorization: None })
    }
}

fn is_path(text: &str) -> bool {
    matches!(text.split(['/', '\\']).next(), Some("." | "..")) || Utf8Path::new(text).has_root()
}

/// `None` is the repository's root.
pub(crate) fn repository_path(text: &str) -> Result<Option<RelPath>, PathError> {
    let mut segments: Vec<_> =
        text.split(['/', '\\']).filter(|segment| !matches!(*segment, "" | ".")).collect();
    segments.pop_if(|last| *last == SKILL_MD);
    (!segments.is_empty()).then(|| segments.join("/").parse()).transpose()
}

fn git(address: &str, fragment: Option<&str>) -> Result<Kind, SpecError> {
    Ok(Kind::Git(remote_spec(address, fragment)?))
}

/// A password in an HTTP address serves for this run, and is kept out of the address that is pinned.
fn remote_spec(address: &str, fragment: Option<&str>) -> Result<GitSpec, AddressError> {
    let Some(mut url) =
        Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
    else {
        return GitSpec::new(GitPlace::Remote(address.parse()?), fragment);
    };
    let authorization = basic_authorization(&url);
    let _ = (url.set_username(""), url.set_password(None));
    let remote = url.as_str().trim_end_matches('/').parse()?;
    Ok(GitSpec { authorization, ..GitSpec::new(GitPlace::Remote(remote), fragment)? })
}

fn of_url(
    address: &str,
    fragment: Option<&str>,
    either_scheme: bool,
) -> Option<Result<Kind, SpecError>> {
    let mut url = Url::parse(address).ok()?;
    let path = url.path().trim_end_matches('/').to_owned();
    match url.scheme() {
        "http" | "https" if !path.ends_with(".git") => {}
        "file" => {
            let folder = Utf8PathBuf::try_from(url.to_file_path().ok()?).ok()?;
            let is_git =
                fragment.is_some() || folder.join(".git").exists() || folder.join("HEAD").exists();
            return Some(if is_git { git(address, fragment) } else { Ok(Kind::Local(folder)) });
        }
        _ => return Some(git(address, fragment)),
    }
    if let Some((repository, ref_and_path)) = forge_page(&url, &path) {
        url.set_path(&format!("{repository}.git"));
        url.set_query(None);
        // On a page of a tree or a file, the fragment is an anchor.
        let spec = remote_spec(url.as_str(), fragment.filter(|_| ref_and_path.is_none()));
        return Some(
            spec.map(|spec| Kind::Git(GitSpec { ref_and_path, ..spec })).map_err(Into::into),
        );
    }
    Some(Ok(if let Some(kind) = ArtifactKind::of_url(&url) {
        Kind::Artifact { url, kind, digest: None }
    } else if path.to_ascii_lowercase().ends_with(".json") {
        Kind::Index(url)
    } else if path.ends_with("/.well-known/agent-skills") || path.ends_with("/.well-known/skills") {
        url.set_path(&format!("{path}/index.json"));
        Kind::Index(url)
    } else {
        url.set_path(&format!("{path}/"));
        Kind::Site { url, either_scheme }
    }))
}

/// The repository's path and any `REF/PATH`, if `url` is a GitHub or GitLab page of one.
fn forge_page(url: &Url, path: &str) -> Option<(String, Option<String>)> {
    let segments: Vec<_> = path.split('/').skip(1).collect();
    let repository_length = match (
        url.host_str()?.trim_start_matches("www."),
        segments.iter().position(|segment| *segment == "-"),
    ) {
        ("github.com", _) => 2,
        (_, Some(at)) => at,
        ("gitlab.com", None) if ArtifactKind::of_url(url).is_none() && !path.ends_with(".json") => {
            segments.len()
        }
        _ => return None,
    };
    let (repository, rest) = segments
        .split_at_checked(repository_length)
        .filter(|(repository, _)| repository.len() >= 2)?;
    let ref_and_path = match rest.strip_prefix(&["-"]).unwrap_or(rest) {
        [] => None,
        ["tree" | "blob", rest @ ..] if !rest.is_empty() => {
            Some(percent_decode_str(&rest.join("/")).decode_utf8_lossy().into_owned())
        }
        _ => return None,
    };
    Some((repository.join("/"), ref_and_path))
}

/// `owner/repo`, with any folder after it.
fn shorthand(
    address: &str,
    fragment: Option<&str>,
    cwd: &Utf8Path,
) -> Option<Result<Kind, SpecError>> {
    let mut parts = address.splitn(3, '/');
    let is_name = |part: &&str| {
        !part.trim_matches('.').is_empty()
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let (owner, repo) = (parts.next().filter(is_name)?, parts.next().filter(is_name)?);
    if cwd.join(address).is_dir() {
        return Some(Err(SpecError::Ambiguous(address.to_owned())));
    }
    let remote = format!("https://github.com/{owner}/{}.git", repo.trim_end_matches(".git"));
    let spec = git(&remote, fragment)
        .and_then(|kind| Spec::from(kind).within(parts.next().unwrap_or_default()));
    Some(spec.map(|spec| spec.kind))
}

#[cfg(test)]
mod tests;
