#![doc = include_str!("../README.md")]

mod action;
mod formats;
mod infer;
mod lines;
mod marker;
mod record;
mod shell;
mod skills;
mod tally;
mod terms;
mod transcripts;

pub use action::{Action, Tool, without_folder};
pub use formats::{AGENTS, gemini_summaries, opencode_skill_command, tools_of};
pub use infer::infer_terms;
pub use lines::parse as parse_row;
pub use marker::autoload_marker;
pub use skills::{Skill, Skills};
pub use tally::{Conversation, Exposure, Load, LoadedBy, Miss, Offer, SkillUse, Tally, Trace};
pub use terms::Terms;
pub use transcripts::{Places, Transcripts, Unreadable};
