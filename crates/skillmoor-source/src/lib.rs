#![doc = include_str!("../README.md")]

mod artifact;
mod cache;
mod discover;
mod download;
mod error;
mod folder;
mod follow;
mod git;
mod index;
mod offering;
mod responses;
mod sources;
mod spec;

pub use cache::Cache;
pub use error::SourceError;
pub use follow::Latest;
pub use offering::{Offer, Offering, Skill, nearest_names};
pub use sources::{Event, Freshness, Sources};
pub use spec::{Spec, SpecError};

/// The allowance that admits content whose publisher gave no digest.
pub const NO_DIGEST: &str = "no-digest";
