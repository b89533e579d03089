use skillmoor_skill::Document;

use super::{Reading, Rules};
use crate::{Cause, Listing, Origin, Setup, find::Reach, settings::texts};

pub(super) static RULES: Rules = Rules {
    version: Some("0.72.0"),
    built_in: &[("antigravity-support", 0), ("skill-creator", 0)],
    comments: true,
    reach: Reach::CHILDREN,
    locate,
    read,
    arrange,
};

fn locate(setup: &mut Setup) {
    let home =
        setup.home.variable("GEMINI_CLI_HOME").map_or(setup.home.path(), Into::into).to_owned();
    for (origin, base) in [(Origin::Project, setup.cwd.clone()), (Origin::User, home.clone())] {
        setup
            .folders
            .extend([".agents/skills", ".gemini/skills"].map(|name| (origin, base.join(name))));
    }
    for base in [home, setup.cwd.clone()] {
        setup.add_settings(
            base.join(".gemini/settings.json"),
            &["/skills/disabled", "/skills/enabled"],
        );
    }
}

/// Where YAML fails it takes the lines as they stand, much as our own parser does.
fn read(bytes: &[u8]) -> Option<Reading> {
    let text = String::from_utf8_lossy(bytes);
    let document = Document::parse(&text);
    let name = document.name()?.replace(|c| ":\\/<>*?\"|".contains(c), "-");
    let node = &document.field("description")?.node;
    let written = &text[node.span.clone()];
    let keeps_quote = written.starts_with(['"', '\'']) && !written.ends_with(&written[..1]);
    Some(Reading::new(Some(&name), node.as_text().filter(|_| !keeps_quote).unwrap_or(written)))
}

fn arrange(setup: &Setup, listing: &mut Listing) {
    listing.filter(setup);
    listing.shadow(|entry| entry.name.clone());
    let all_off = setup.setting("/skills/enabled").filter(|(_, enabled)| **enabled == false);
    for entry in &mut listing.entries {
        let names_it = |name: &str| name.eq_ignore_ascii_case(&entry.name);
        let layer = setup
            .settings
            .iter()
            .find(|layer| texts(&layer.values["skills"]["disabled"]).any(names_it));
        let setting = layer
            .map(|layer| (&*layer.path, "`skills.disabled`"))
            .or(all_off.map(|(file, _)| (file, "`skills.enabled`")));
        if let Some((file, key)) = setting {
            entry.hide(Cause::SwitchedOff(file.to_string(), key.to_owned()));
        }
    }
}
