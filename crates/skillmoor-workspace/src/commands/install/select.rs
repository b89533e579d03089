//! Which of a source's skills an install takes.

use skillmoor_core::{FaultClass, list_at_most};
use skillmoor_source::{Offer, Offering};

use crate::{Error, agents::WILDCARD};

pub(super) const MAX_NAMES_SHOWN: usize = 1000;

pub(super) fn names(
    mut named: Vec<String>,
    all: bool,
    offering: &Offering,
    choose: impl FnOnce(&[&Offer]) -> Option<Vec<usize>>,
) -> Result<Vec<String>, Error> {
    if let Some(name) = named.iter().find(|name| all && *name != WILDCARD) {
        let message = format!("--all takes every skill, and {name:?} names one");
        return Err(Error::usage(message, "leave out one of the two"));
    }
    let offers: Vec<_> = offering.offers().collect();
    let offered: Vec<_> = offers.iter().map(|offer| offer.name.clone()).collect();
    if named.iter().any(|name| name == WILDCARD) {
        named.retain(|name| name != WILDCARD);
        named.extend(offered.iter().cloned());
    }
    if !named.is_empty() {
        return Ok(named);
    }
    if offered.len() == 1 || (all && !offered.is_empty()) {
        return Ok(offered);
    }
    let plugins: Vec<_> = offering.plugins().filter_map(Offer::plugin_name).collect();
    let offers: Vec<_> = offers.into_iter().chain(offering.plugins()).collect();
    let name_needed =
        |message: &str, hint| Error::new(FaultClass::Usage, "name-needed", message, hint);
    let Some(chosen) = (!all).then(|| choose(&offers)).flatten() else {
        if offered.is_empty() && plugins.is_empty() && all {
            return Ok(offered);
        }
        let mut kinds = Vec::new();
        if !offered.is_empty() || plugins.is_empty() {
            kinds.push(format!(
                "{} skills: {}",
                offered.len(),
                list_at_most(&offered, MAX_NAMES_SHOWN)
            ));
        }
        if !plugins.is_empty() {
            kinds.push(format!("the plugins: {}", list_at_most(&plugins, MAX_NAMES_SHOWN)));
        }
        let message = format!("{} offers {}", offering.place(), kinds.join("; and "));
        return Err(name_needed(
            &message,
            match (offered.is_empty(), plugins.is_empty()) {
                (_, true) => "name the ones that you want, or pass --all",
                (true, false) => "name one with --plugin",
                (false, false) => "name the skills that you want, or pass --all or --plugin NAME",
            },
        ));
    };
    if chosen.is_empty() {
        return Err(name_needed(
            "no skill was selected",
            "press space on each that you want, and then enter",
        ));
    }
    // To select all is to want the skills, as with --all. Their plugins would bring them twice.
    if chosen.len() == offers.len() && !offered.is_empty() {
        return Ok(offered);
    }
    Ok(chosen.into_iter().filter_map(|index| Some(offers.get(index)?.name.clone())).collect())
}
