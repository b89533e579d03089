use std::time::Duration;

use miette::Diagnostic;
use skillmoor_core::{ByteSize, Fault, FaultClass};
use skillmoor_fetch::FetchError;
use thiserror::Error;

use super::Cause;
use crate::GitError;

/// Why a repository couldn't be fetched.
#[derive(Debug, Clone, Error, Diagnostic)]
#[non_exhaustive]
pub enum RemoteError {
    /// git couldn't be run.
    #[error(transparent)]
    #[diagnostic(transparent)]
    Git(#[from] GitError),
    /// The network policy refuses the address.
    #[error(transparent)]
    #[diagnostic(transparent)]
    Policy(#[from] FetchError),
    /// The repository, the ref or the commit doesn't exist.
    #[error("{remote}: {message}")]
    #[diagnostic(code("not-found"), help("{}", cause.advice(remote)))]
    NotFound {
        /// The repository.
        remote: String,
        /// Which of them.
        cause: Cause,
        /// The lines of git's that matter.
        message: String,
    },
    /// A request failed in another way.
    #[error("git can't fetch {remote}: {message}")]
    #[diagnostic(code("git"), help("{}", cause.advice(remote)))]
    Failed {
        /// The repository.
        remote: String,
        /// The kind of failure.
        cause: Cause,
        /// The lines of git's that matter.
        message: String,
    },
    /// A request ran out of time.
    #[error("{remote} timed out: git took longer than the limit of {} s", limit.as_secs_f64())]
    #[diagnostic(code("timeout"), help("try again, or raise --timeout"))]
    Timeout {
        /// The repository.
        remote: String,
        /// The time that it had.
        limit: Duration,
    },
    /// The server sent more than the limit.
    #[error("the fetch from {remote} is larger than the limit of {limit}")]
    #[diagnostic(
        code("too-large"),
        help(
            "ask for less of the repository at once, or if you trust it, raise --max-archive-size above that"
        )
    )]
    FetchTooLarge {
        /// The repository.
        remote: String,
        /// The limit.
        limit: ByteSize,
    },
    /// A list of refs or files, or the files that were read together, are past a limit.
    #[error("what git lists for {remote} is larger than the limit of {limit}")]
    #[diagnostic(code("too-large"), help("narrow it with --path"))]
    OutputTooLarge {
        /// The repository.
        remote: String,
        /// The limit.
        limit: ByteSize,
    },
}

impl RemoteError {
    pub(super) fn new(remote: &str, cause: Cause, message: impl Into<String>) -> Self {
        let (remote, message) = (remote.to_owned(), message.into());
        match cause {
            Cause::NoRepository | Cause::NoRef | Cause::NoObject => {
                Self::NotFound { remote, cause, message }
            }
            _ => Self::Failed { remote, cause, message },
        }
    }

    /// What git or the server gave as the reason, if either did.
    pub fn cause(&self) -> Option<Cause> {
        match self {
            Self::NotFound { cause, .. } | Self::Failed { cause, .. } => Some(*cause),
            _ => None,
        }
    }

    /// Whether the repository is there, and lacks the ref or the commit that was asked for.
    pub fn is_missing_revision(&self) -> bool {
        matches!(self.cause(), Some(Cause::NoRef | Cause::NoObject))
    }
}

impl Fault for RemoteError {
    fn class(&self) -> FaultClass {
        match self {
            Self::Git(error) => error.class(),
            Self::Policy(error) => error.class(),
            Self::Failed { .. } | Self::Timeout { .. } => FaultClass::Unavailable,
            _ => FaultClass::Refused,
        }
    }
}
