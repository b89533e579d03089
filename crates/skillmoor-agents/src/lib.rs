#![doc = include_str!("../README.md")]

mod agent;
mod scope;

pub use agent::{Agent, AgentError};
pub use scope::{Home, Scope};
