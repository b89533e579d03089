use serde::Deserialize;
use skillmoor_core::strip_bom;

use crate::{ProbeError, Trial};

/// Something that a user might ask, and whether the skill is meant for it.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Query {
    /// The user's words.
    pub query: String,
    /// Whether the skill should be loaded.
    pub should_trigger: bool,
}

impl Query {
    /// Reads `[{"query": "…", "should_trigger": true}]`.
    pub fn parse_list(bytes: &[u8]) -> Result<Vec<Self>, ProbeError> {
        let invalid = |problem: &dyn ToString| ProbeError::Queries(problem.to_string());
        let text =
            str::from_utf8(strip_bom(bytes)).map_err(|_| invalid(&"the file isn't UTF-8"))?;
        let queries: Vec<Self> = serde_json::from_str(text).map_err(|error| invalid(&error))?;
        match queries.iter().position(|query| query.query.trim().is_empty()) {
            Some(at) => Err(invalid(&format!("query {} is empty", at + 1))),
            None if queries.is_empty() => Err(invalid(&"there are none")),
            None => Ok(queries),
        }
    }
}

/// How often one query loaded the skill.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rate {
    /// Its runs.
    pub runs: usize,
    /// Those that loaded the skill.
    pub loaded: usize,
    /// Whether more than half did as the label says.
    pub passed: bool,
}

impl Trial<'_> {
    /// Asks `query` in `runs` fresh copies, stopping the agent each time as soon as it has chosen.
    pub fn trigger(&self, query: &Query, runs: usize) -> Result<Rate, ProbeError> {
        let loads = (0..runs).map(|_| Ok(usize::from(self.run(&query.query, None)?.0.loaded)));
        let loaded = loads.sum::<Result<usize, ProbeError>>()?;
        let right = if query.should_trigger { loaded } else { runs - loaded };
        Ok(Rate { runs, loaded, passed: right * 2 > runs })
    }
}
