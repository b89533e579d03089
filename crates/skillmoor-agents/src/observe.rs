//! Holds a prediction to what the real agent sent.

use std::collections::{HashMap, HashSet, VecDeque};

use crate::{Cause, Entry, Listing, Visibility, frontmatter::one_line};

impl Listing {
    /// Replaces the prediction by the names and descriptions that the real agent `sent`, keeping
    /// each cause that still fits. `None` is a request with no listing. Returns what was sent and
    /// isn't on disk.
    pub fn observe(
        &mut self,
        sent: Option<Vec<(String, Option<String>)>>,
    ) -> Vec<(String, Option<String>)> {
        let surprise = if sent.is_some() { Cause::Unexplained } else { Cause::NoListing };
        let sent = sent.unwrap_or_default();
        let mut unclaimed = HashMap::<_, VecDeque<_>>::new();
        sent.iter()
            .enumerate()
            .for_each(|(at, (name, _))| unclaimed.entry(name.as_str()).or_default().push_back(at));
        let mut claims = vec![None; self.entries.len()];
        // An entry that fits exactly has the first claim to a shared name, and a listed one the next.
        let agent = self.agent;
        for round in 0..3 {
            let fits = |entry: &Entry, shown: Option<&str>| match round {
                0 => entry.is_listed() && entry.shown.as_deref() == shown,
                1 => entry.is_listed(),
                _ => !agent.has_built_in(&entry.name),
            };
            for (entry, claim) in
                self.entries.iter().zip(&mut claims).filter(|(_, claim)| claim.is_none())
            {
                *claim = unclaimed.get_mut(entry.name.as_str()).and_then(|places| {
                    places.remove(places.iter().position(|at| fits(entry, sent[*at].1.as_deref()))?)
                });
            }
        }
        for (entry, claim) in self.entries.iter_mut().zip(&claims) {
            match claim.map(|at| &sent[at].1) {
                None => entry.hide(surprise.clone()),
                Some(shown) if entry.is_listed() && entry.shown == *shown => {}
                Some(shown) => entry.correct(shown.clone()),
            }
        }
        let claimed: HashSet<_> = claims.into_iter().flatten().collect();
        sent.into_iter()
            .enumerate()
            .filter(|(at, _)| !claimed.contains(at))
            .map(|(_, sent)| sent)
            .collect()
    }
}

impl Entry {
    /// Judges a description that wasn't predicted.
    fn correct(&mut self, shown: Option<String>) {
        let plain = |text: &str| one_line(&text.replace("&lt;", "<").replace("&gt;", ">"));
        let meant = plain(self.description.as_deref().unwrap_or_default());
        self.visibility = match shown.as_deref().map(plain) {
            None => Visibility::NameOnly,
            Some(text) if !meant.is_empty() && text.starts_with(&meant) => Visibility::Whole,
            Some(text) if meant.starts_with(text.trim_end_matches(['.', '…'])) => Visibility::Cut,
            Some(_) => Visibility::Misread,
        };
        self.cause = match self.cause.take() {
            _ if self.visibility == Visibility::Whole => None,
            cause @ Some(Cause::Budget | Cause::Frontmatter(..)) => cause,
            _ => Some(Cause::Unexplained),
        };
        self.shown = shown;
    }
}
