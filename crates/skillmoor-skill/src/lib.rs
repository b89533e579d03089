#![doc = include_str!("../README.md")]

mod body;
mod document;
mod fence;
mod fields;
mod problem;
mod recover;
mod value;
mod yaml;

pub use body::{Link, Section};
pub use document::{Document, EncodingError, NameSource};
pub use fields::{AGENT_FIELDS, SPEC_FIELDS};
pub use problem::{Problem, ProblemKind};
pub use value::{Field, Node, Style, Value};

/// A range of bytes in the parsed text.
pub type Span = std::ops::Range<usize>;
