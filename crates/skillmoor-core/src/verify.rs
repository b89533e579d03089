use std::sync::Arc;

use miette::Diagnostic;
use thiserror::Error;

use crate::{ByteSize, Digest};

/// Bytes that met their published digest. Unpacking takes this type, so it can't come first.
#[derive(Debug, Clone)]
pub struct Verified {
    pub(crate) bytes: Arc<Vec<u8>>,
    digest: Digest,
}

/// Collects a download under a size limit, and releases it only if it meets its digest.
#[derive(Debug)]
pub struct Verifier {
    expected: Digest,
    limit: ByteSize,
    bytes: Vec<u8>,
}

/// Why bytes weren't released.
#[derive(Debug, Clone, Error, Diagnostic)]
#[non_exhaustive]
pub enum VerifyError {
    /// They hash to something else.
    #[error("digest mismatch: expected {}, file is {}", expected.short(), actual.short())]
    #[diagnostic(code("digest-mismatch"), help("report it to the publisher"))]
    Mismatch {
        /// The published digest.
        expected: Digest,
        /// The digest of what arrived.
        actual: Digest,
    },
    /// There are too many.
    #[error("the download is larger than the limit of {0}")]
    #[diagnostic(code("too-large"), help("raise the limit if you trust the publisher"))]
    TooLarge(ByteSize),
}

impl Verified {
    /// Checks bytes that are already in memory.
    pub fn check(bytes: Vec<u8>, expected: Digest) -> Result<Self, VerifyError> {
        let actual = Digest::of(&bytes);
        if actual != expected {
            return Err(VerifyError::Mismatch { expected, actual });
        }
        Ok(Self { bytes: Arc::new(bytes), digest: actual })
    }

    /// The one way in for content whose publisher gave no digest. It proves nothing: the caller
    /// must have the user's consent, and should pin [`digest`](Self::digest) for next time.
    pub fn trust_on_first_use(bytes: Vec<u8>) -> Self {
        Self { digest: Digest::of(&bytes), bytes: Arc::new(bytes) }
    }

    /// The content.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The content's digest.
    pub fn digest(&self) -> Digest {
        self.digest
    }
}

impl Verifier {
    /// Expects at most `limit` bytes that hash to `expected`.
    pub fn new(expected: Digest, limit: ByteSize) -> Self {
        Self { expected, limit, bytes: Vec::new() }
    }

    /// Takes the next chunk. After an error, abandon the download.
    pub fn push(&mut self, chunk: &[u8]) -> Result<(), VerifyError> {
        if (self.bytes.len() + chunk.len()) as u64 > self.limit.0 {
            return Err(VerifyError::TooLarge(self.limit));
        }
        self.bytes.extend_from_slice(chunk);
        Ok(())
    }

    /// Checks the digest and releases the bytes.
    pub fn finish(self) -> Result<Verified, VerifyError> {
        Verified::check(self.bytes, self.expected)
    }
}
