//! What was last written in this checkout. It tells a copy that a teammate's lock has left behind
//! from one that was edited.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use skillmoor_core::{ByteSize, RelPath, SkillName};
use skillmoor_lock::Manifest;

use crate::Project;

pub(crate) const FILE_NAME: &str = "receipt-v1.json";
const MAX_SIZE: ByteSize = ByteSize::mib(256);

#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Receipt(pub(crate) BTreeMap<SkillName, Copies>);

pub(crate) type Copies = BTreeMap<RelPath, Manifest>;

impl Receipt {
    /// A lost or damaged receipt is an empty one, which only makes us more careful.
    pub(crate) fn read(project: &Project) -> Self {
        let bytes =
            skillmoor_os::read(&project.work().join(FILE_NAME), MAX_SIZE).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }
}
