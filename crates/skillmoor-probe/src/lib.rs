#![doc = include_str!("../README.md")]

mod arguments;
mod compare;
mod driver;
mod error;
mod mirror;
mod mock;
mod overlay;
mod probe;
mod runner;
mod trial;
mod trigger;
mod workspace;

pub use compare::{Arm, Comparison, Run, Tally, Verdict};
pub use error::ProbeError;
pub use probe::Probe;
pub use runner::Runner;
pub use trial::Trial;
pub use trigger::{Query, Rate};
