#![doc = include_str!("../README.md")]

mod adapted;
mod artifact;
mod backend;
mod cache;
mod discover;
mod download;
mod error;
mod folder;
mod git;
mod homepage;
mod index;
mod latest;
mod likeness;
mod local_file;
mod local_sources;
mod moved;
mod name;
mod news;
mod offering;
mod other_lock;
mod package;
mod pinned_folder;
mod places;
mod policy;
mod responses;
mod restore;
mod siblings;
mod sources;
mod spec;
mod stored;
mod upstream;

pub use cache::Cache;
pub use discover::PLUGIN_PREFIX;
pub use error::SourceError;
pub use git::{CommitDetails, Evidence, OriginalVersion, SkillCopy};
pub use latest::{Download, Latest, Upstream};
pub use likeness::is_version_of;
pub use news::{News, NewsKind};
pub use offering::{Offer, Offering, Skill, nearest_names};
pub use package::PackagedSkill;
pub use policy::{Policy, PolicyError, SourcePrefix};
pub use siblings::{Needed, SiblingLink};
pub use skillmoor_skill::{Power, PowerKind};
pub use sources::{Freshness, Progress, Sources};
pub use spec::{Spec, SpecError, Wishes};
pub use stored::StoredTree;

/// The allowance that admits content whose publisher gave no digest.
pub const NO_DIGEST: &str = "no-digest";
