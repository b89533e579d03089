//! What a skill must pass before it is pinned.

use std::{collections::BTreeSet, str::FromStr};

use skillmoor_lint::{Linter, Report, Rule, Subject, UnknownRule};
use skillmoor_lock::Pin;
use skillmoor_source::{NO_DIGEST, Skill, SourceError};

use crate::{InstallError, Outcome, installer::Request, plan::Wish};

const HIDDEN_TEXT: &str = "hidden-text";

/// A check that a user can waive: a lint rule, or `no-digest`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Allowance(&'static str);

impl Allowance {
    /// Admits content whose publisher gave no digest.
    pub const NO_DIGEST: Self = Self(NO_DIGEST);

    /// Whether it holds only for the bytes that it was given for. No setting can grant such a one.
    pub fn is_for_pinned_bytes(self) -> bool {
        [NO_DIGEST, HIDDEN_TEXT].contains(&self.0)
    }

    /// The lint rule that it waives.
    pub fn rule(self) -> Option<&'static Rule> {
        Rule::named(self.0).ok()
    }
}

impl FromStr for Allowance {
    type Err = UnknownRule;

    fn from_str(name: &str) -> Result<Self, UnknownRule> {
        if name.eq_ignore_ascii_case(NO_DIGEST) {
            Ok(Self::NO_DIGEST)
        } else {
            Rule::named(name).map(|rule| Self(rule.name))
        }
    }
}

/// The checks for a new pin.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Checks {
    /// The project's standing terms and rules, which aren't written to the lock.
    pub linter: Linter,
    /// Terms for this command, which replace the linter's and a pin's, and are kept in the lock.
    pub terms: Vec<String>,
    /// Allowances for this command, which are kept in the lock.
    pub allow: BTreeSet<Allowance>,
}

impl Checks {
    /// What the linter finds in `skill` under these checks.
    pub fn report(&self, skill: &Skill) -> Report {
        self.linter_for(None).check(&Subject::tree(&skill.tree).in_folder(skill.name.as_str()))
    }

    /// The linter with these terms and allowances, and with the standing ones of a skill's `pin`.
    pub fn linter_for(&self, pin: Option<&Pin>) -> Linter {
        let pinned =
            pin.iter().flat_map(|pin| &pin.allow).filter_map(|name| name.parse::<Allowance>().ok());
        let allowed = pinned
            .filter(|allowance| !allowance.is_for_pinned_bytes())
            .chain(self.allow.iter().copied());
        let linter = allowed.filter_map(Allowance::rule).fold(self.linter.clone(), Linter::allow);
        match [&self.terms]
            .into_iter()
            .chain(pin.map(|pin| &pin.terms))
            .find(|terms| !terms.is_empty())
        {
            Some(terms) => linter.terms(terms),
            None => linter,
        }
    }

    /// Whether content with no digest may be read: to be pinned, or only to see if it is still `old`.
    pub(crate) fn may_read_unverified(&self, old: Option<&Pin>) -> bool {
        self.allow.contains(&Allowance::NO_DIGEST)
            || old.is_some_and(|pin| pin.allow.contains(NO_DIGEST))
    }

    /// The wish to pin `skill`, with the terms and allowances of `old` that carry over. It has no folders yet.
    pub(crate) fn admit(&self, skill: Skill, old: Option<&Pin>) -> Request {
        let (mut pin, mut checks) = (skill.pin(), self.clone());
        if let Some(old) = old.filter(|old| old.source.same_upstream(&pin.source)) {
            let same_bytes = old.digest() == pin.digest() && old.files == pin.files;
            if same_bytes {
                pin = Pin::clone(old);
                pin.folders.clear();
            }
            if checks.terms.is_empty() {
                checks.terms.clone_from(&old.terms);
            }
            let earlier = old.allow.iter().filter_map(|name| name.parse::<Allowance>().ok());
            checks
                .allow
                .extend(earlier.filter(|allowance| same_bytes || !allowance.is_for_pinned_bytes()));
        }
        if skill.unverified && !checks.allow.contains(&Allowance::NO_DIGEST) {
            return Err(Box::new(Outcome::stopped(skill.name, SourceError::NoDigest)));
        }
        // An allowance for the bytes is recorded only where they need it.
        let hidden_text_allowed = checks.allow.remove(&Allowance(HIDDEN_TEXT));
        let mut report = checks.report(&skill);
        if hidden_text_allowed && report.findings.iter().any(|finding| finding.rule == HIDDEN_TEXT)
        {
            report.findings.retain(|finding| finding.rule != HIDDEN_TEXT);
            checks.allow.insert(Allowance(HIDDEN_TEXT));
        }
        checks.allow.retain(|allowance| *allowance != Allowance::NO_DIGEST || skill.unverified);
        let first = report.errors().next().map(|finding| finding.message.clone());
        if let Some(first) = first {
            let rules: BTreeSet<_> = report.errors().map(|finding| finding.rule).collect();
            let error = InstallError::Lint(first, rules.into_iter().collect());
            return Err(Box::new(Outcome {
                findings: report.findings,
                ..Outcome::stopped(skill.name, error)
            }));
        }
        pin.terms = checks.terms;
        pin.allow.extend(checks.allow.iter().map(|allowance| allowance.0.to_owned()));
        Ok(Wish {
            tree: Some(skill.tree),
            findings: report.findings,
            ..Wish::new(skill.name, Some(pin))
        })
    }
}
