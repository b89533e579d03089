use miette::Diagnostic;
use skillmoor_core::{Fault, Limits, NameError, TreeError};
use thiserror::Error;

/// Why a document isn't an index.
#[derive(Debug, Clone, Error, Diagnostic)]
#[non_exhaustive]
pub enum IndexError {
    /// It is HTML.
    #[error("it is a web page, not an index")]
    #[diagnostic(code("web-page"), help("check the address; this site may publish no skills"))]
    WebPage,
    /// It isn't JSON.
    #[error("the index is not valid JSON: {0}")]
    #[diagnostic(code("index-invalid"), help("report it to the publisher"))]
    Json(String),
    /// It is JSON of some other shape.
    #[error("the index has no `skills` list")]
    #[diagnostic(code("index-invalid"), help("check the address, or report it to the publisher"))]
    NoSkills,
    /// It follows a version of the draft that this crate doesn't know.
    #[error("the index follows an unknown version of the format, {0:?}")]
    #[diagnostic(code("index-version"), help("upgrade skillmoor"))]
    UnknownVersion(String),
    /// It is past the size limit.
    #[error("the index is larger than the limit of {}", Limits::DOCUMENT_SIZE)]
    #[diagnostic(code("too-large"), help("report it to the publisher"))]
    TooLarge,
    /// It has more entries than any real index.
    #[error("the index has more entries than the limit of 500,000")]
    #[diagnostic(code("too-large"), help("report it to the publisher"))]
    TooManyEntries,
}

/// Why one entry can't be used.
#[derive(Debug, Clone, Error, Diagnostic)]
#[non_exhaustive]
pub enum EntryError {
    /// Its `type` isn't a skill's. The draft has clients skip such entries.
    #[error("the entry's type is {0:?}, which is not a skill")]
    #[diagnostic(
        code("unknown-type"),
        help("only `skill-md` and `archive` entries can be installed")
    )]
    UnknownType(String),
    /// Its name is unsafe.
    #[error(transparent)]
    #[diagnostic(transparent)]
    Name(#[from] NameError),
    /// Its files can't make a folder.
    #[error(transparent)]
    #[diagnostic(transparent)]
    Files(#[from] TreeError),
    /// It lists a file that belongs elsewhere.
    #[error("the entry lists {0:?}, which is outside the skill's own folder")]
    #[diagnostic(code("unsafe-path"), help("report it to the publisher"))]
    ForeignFile(String),
    /// It has a digest that isn't a SHA-256. That is never the same as having none.
    #[error("the entry's digest is broken: {0}")]
    #[diagnostic(code("digest-invalid"), help("report it to the publisher"))]
    BrokenDigest(String),
    /// Its digest can't be that of a skill.
    #[error("the entry's digest is a placeholder: zeros, or the SHA-256 of an empty file")]
    #[diagnostic(code("digest-placeholder"), help("report it to the publisher"))]
    PlaceholderDigest,
    /// Another entry has its name and other content.
    #[error("the index has two different entries with this name")]
    #[diagnostic(code("name-conflict"), help("report it to the publisher"))]
    Duplicate,
    /// A field is absent or has the wrong shape.
    #[error("the entry {0}")]
    #[diagnostic(code("entry-invalid"), help("report it to the publisher"))]
    Malformed(&'static str),
}

impl Fault for IndexError {}
impl Fault for EntryError {}
