use std::{fmt, str::FromStr};

use miette::Diagnostic;
use sha2::{Digest as _, Sha256};
use thiserror::Error;

/// A SHA-256 digest, written `sha256:` and 64 lower-case hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 32]);

/// Text that isn't a digest.
#[derive(Debug, Clone, Error, Diagnostic)]
#[error("{0:?} is not `sha256:` and 64 hex digits")]
#[diagnostic(code("digest-invalid"), help("write the file's SHA-256 in that form"))]
pub struct DigestError(String);

impl Digest {
    /// Hashes `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The 64 hex digits, without the prefix.
    pub fn hex(&self) -> String {
        hex::encode(self.0)
    }

    /// The prefix and eight digits, for messages.
    pub fn short(&self) -> String {
        format!("sha256:{}", hex::encode(&self.0[..4]))
    }

    /// Whether this is what people write before they have a file: the digest of nothing, or zeros.
    pub fn is_placeholder(&self) -> bool {
        *self == Self::of(b"") || self.0 == [0; 32]
    }
}

impl From<[u8; 32]> for Digest {
    fn from(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }
}

/// Reads `sha256:HEX` in either letter case.
impl FromStr for Digest {
    type Err = DigestError;

    fn from_str(text: &str) -> Result<Self, DigestError> {
        let mut bytes = [0; 32];
        text.split_once(':')
            .filter(|(algorithm, _)| algorithm.eq_ignore_ascii_case("sha256"))
            .and_then(|(_, digits)| hex::decode_to_slice(digits, &mut bytes).ok())
            .ok_or_else(|| DigestError(crate::text::clip(text)))?;
        Ok(Self(bytes))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", self.hex())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

crate::serde_as_text!(Digest);
