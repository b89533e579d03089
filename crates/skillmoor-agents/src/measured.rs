//! What each agent was seen to do. Rules move between versions, so each set names its own.

mod claude_code;
mod codex;
mod gemini;
mod opencode;

use skillmoor_skill::Document;

use crate::{Agent, Listing, Origin, Setup, find::Reach};

pub(crate) struct Rules {
    pub(crate) version: Option<&'static str>,
    /// The agent's own skills.
    pub(crate) built_in: &'static [(&'static str, usize)],
    /// Whether its JSON settings may hold comments.
    pub(crate) comments: bool,
    pub(crate) reach: Reach,
    /// Finds the settings, and the folders in the order of their claim to a name.
    pub(crate) locate: fn(&mut Setup),
    /// `None` drops the skill.
    pub(crate) read: fn(&[u8]) -> Option<Reading>,
    /// Applies shadowing, settings and the budget.
    pub(crate) arrange: fn(&Setup, &mut Listing),
}

/// What an agent takes from one file.
pub(crate) struct Reading {
    /// `None` where it goes by the folder.
    pub(crate) name: Option<String>,
    pub(crate) description: String,
    /// The description, as it is written into the listing.
    pub(crate) shown: String,
    pub(crate) hidden_by: Option<&'static str>,
}

impl Reading {
    fn new(name: Option<&str>, description: &str) -> Self {
        let (name, description) = (name.map(str::to_owned), description.to_owned());
        Self { name, shown: description.clone(), description, hidden_by: None }
    }
}

pub(crate) fn rules(agent: &Agent) -> &'static Rules {
    match agent.id() {
        "claude-code" => &claude_code::RULES,
        "codex" => &codex::RULES,
        "gemini-cli" => &gemini::RULES,
        "opencode" => &opencode::RULES,
        _ => &SPECIFICATION,
    }
}

/// For an agent that wasn't measured.
static SPECIFICATION: Rules = Rules {
    version: None,
    built_in: &[],
    comments: false,
    reach: Reach::CHILDREN,
    locate: |setup| {
        let bases = [&*setup.cwd, setup.git_root().unwrap_or(&setup.cwd)];
        let project = bases.iter().flat_map(|base| {
            setup
                .agent
                .project_folders()
                .iter()
                .map(|folder| (Origin::Project, base.join(folder.as_str())))
        });
        let user = setup
            .agent
            .user_folders()
            .iter()
            .map(|folder| (Origin::User, setup.home.folders()[folder].clone()));
        setup.folders = project.chain(user).collect();
    },
    read: |bytes| {
        let document = Document::from_bytes(bytes).ok().filter(Document::frontmatter_parses)?;
        Some(Reading::new(document.name(), document.description()?.trim()))
    },
    arrange: |setup, listing| {
        listing.filter(setup);
        listing.shadow(|entry| entry.name.clone());
    },
};

/// The text between the `---` lines.
fn fenced(text: &str) -> Option<&str> {
    Document::parse(text).frontmatter().map(|span| &text[span])
}

impl Agent {
    /// The version that its listing rules were measured on. Without one, they are the specification's.
    pub fn measured_version(&self) -> Option<&'static str> {
        rules(self).version
    }

    /// Whether that version brings a skill of this name with it.
    pub fn has_built_in(&self, name: &str) -> bool {
        rules(self).built_in.iter().any(|(built_in, _)| *built_in == name)
    }
}
