#![doc = include_str!("../README.md")]

mod error;
mod files;
mod headings;
mod merge;
mod patch;
mod rename;
mod text;

pub use error::AdaptError;
pub use merge::{Conflict, Merged, Side, merge};
pub use patch::Patch;
pub use rename::{Renamed, rename, undo_rename};
pub use text::with_line_endings_of;
