use std::process::ExitCode;

use serde_json::{Value, json};
use skillmoor_core::{Fault, FaultClass};

/// How a command ends. Of several, the greatest wins, so that a passing fault never hides a refusal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exit {
    Done,
    Unavailable,
    Refused,
    Usage,
    Interrupted,
}

impl Exit {
    pub(crate) fn passed_if(passed: bool) -> Self {
        if passed { Self::Done } else { Self::Refused }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Done => 0,
            Exit::Refused => 1,
            Exit::Usage => 2,
            Exit::Unavailable => 3,
            Exit::Interrupted => 130,
        })
    }
}

/// Any library's error, ready to show. Its texts aren't escaped yet.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) code: String,
    pub(crate) message: String,
    pub(crate) hint: Option<String>,
    pub(crate) exit: Exit,
}

impl Failure {
    pub(crate) fn new(exit: Exit, code: &str, message: impl ToString, hint: impl ToString) -> Self {
        Self {
            code: code.to_owned(),
            message: message.to_string(),
            hint: Some(hint.to_string()),
            exit,
        }
    }

    pub(crate) fn usage(message: impl ToString, hint: impl ToString) -> Self {
        Self::new(Exit::Usage, "usage", message, hint)
    }

    pub(crate) fn io(error: std::io::Error) -> Self {
        skillmoor_os::DiskError::from(error).into()
    }

    pub(crate) fn of(fault: &dyn Fault) -> Self {
        let exit = match fault.class() {
            FaultClass::Usage => Exit::Usage,
            FaultClass::Interrupted => Exit::Interrupted,
            FaultClass::Unavailable => Exit::Unavailable,
            _ => Exit::Refused,
        };
        let code = fault.code().map_or_else(|| "error".to_owned(), |code| code.to_string());
        Self {
            code,
            message: fault.to_string(),
            hint: fault.help().map(|hint| hint.to_string()),
            exit,
        }
    }

    pub(crate) fn to_json(&self) -> Value {
        json!({"code": self.code, "message": self.message, "hint": self.hint})
    }
}

impl<F: Fault> From<F> for Failure {
    fn from(fault: F) -> Self {
        Self::of(&fault)
    }
}
