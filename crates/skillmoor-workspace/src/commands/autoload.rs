//! `skillmoor autoload`: rules and hooks that hand the agent a skill when its task needs it.

mod hook;
mod skill;
mod trial;

use std::collections::BTreeSet;

use camino::Utf8Path;
use serde::Serialize;
use skillmoor_agents::{Agent, Launch};
use skillmoor_autoload::{FileChange, HookProblem, HookedAgent, Rule, Rules, Site, Wanted};
use skillmoor_core::{FaultClass, Hint, Warning};
use skillmoor_git::Checkout;

pub use self::hook::{HookRequest, answer_hook};
use self::skill::{Located, Locator};
pub(crate) use self::trial::{autoload_cost, trial_hooks};
use crate::{Error, Report, Workspace};

/// What to set up or end. With no name and without `restore`, the rules are only listed.
#[derive(Debug, Clone, Default)]
pub struct AutoloadOptions {
    /// The skill that gets a rule.
    pub name: Option<String>,
    /// Words that call for it. With `None`, those of its rule, else its pin's, else inferred ones.
    pub terms: Option<Vec<String>>,
    /// Globs for the files whose edits call for it. With `None`, those of its rule.
    pub paths: Option<Vec<String>>,
    /// The agents to set up, besides those that are. With none, the project's.
    pub agents: Vec<String>,
    /// Also restores the copies when an agent starts.
    pub restore: bool,
    /// Ends the named rule, or with `restore` the restoring.
    pub drop: bool,
    /// Changes nothing.
    pub dry_run: bool,
}

/// What is set up afterwards. In a dry run, what would be.
#[derive(Debug, Clone, Serialize)]
pub struct Autoloading {
    /// Every rule.
    pub rules: Vec<AutoloadRule>,
    /// The agents whose hooks apply the rules.
    pub agents: Vec<&'static str>,
    /// The agents that restore the copies when they start.
    pub restore: Vec<&'static str>,
    /// The files that changed.
    pub files: Vec<AutoloadFile>,
    /// Whether nothing was really changed.
    pub dry_run: bool,
}

/// When one skill is given. Its texts may be a publisher's, unescaped.
#[derive(Debug, Clone, Serialize)]
pub struct AutoloadRule {
    /// The skill.
    pub name: String,
    /// What calls for it.
    #[serde(flatten)]
    pub rule: Rule,
    /// Whether this command has just inferred its terms.
    pub terms_inferred: bool,
    /// Whether this command has just set it.
    #[serde(skip)]
    pub is_named: bool,
}

/// One file's change.
#[derive(Debug, Clone, Serialize)]
pub struct AutoloadFile {
    /// The file.
    pub path: String,
    /// `created`, `changed` or `deleted`.
    pub status: &'static str,
    /// In a dry run, the change as a unified diff.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

impl Workspace {
    /// `skillmoor autoload`: records a rule and sets up the agents' hooks, ends one, or lists them.
    pub fn autoload(&self, options: &AutoloadOptions) -> Result<Report<Autoloading>, Error> {
        self.run(|| autoload(self, options).map(Report::new))
    }
}

fn autoload(workspace: &Workspace, options: &AutoloadOptions) -> Result<Autoloading, Error> {
    if options.drop && options.name.is_none() && !options.restore {
        let hint = Hint::new("name a skill, or add --restore; ")
            .command(["autoload"])
            .text(" lists the rules");
        return Err(Error::usage("--drop needs to know what to end", hint));
    }
    let (site, locator) = (site(workspace), Locator::new(workspace)?);
    let mut wanted = current(&site)?;
    let mut named = None;
    if options.drop {
        drop_named(workspace, options, &locator, &mut wanted)?;
    } else if options.name.is_some() || options.restore {
        let skill = options.name.as_deref().map(|name| locator.require(name)).transpose()?;
        let agents = chosen_agents(workspace, options, &wanted, skill.as_ref())?;
        if let Some(skill) = skill {
            named = Some(add_rule(workspace, options, &skill, &agents, &mut wanted)?);
        }
        if options.restore {
            add_restoring(&agents, &mut wanted)?;
        }
    }

    let mut changes = Vec::new();
    if options.name.is_some() || options.restore {
        changes = bring_about(&site, &locator, &mut wanted, options.dry_run)?;
    }
    let mut hooked = Vec::from_iter(wanted.agents.iter().copied());
    hooked.retain(|id| !wanted.rules.is_empty() && HookedAgent::named(id).is_some());
    if !options.drop && !options.dry_run {
        warn_of_problems(workspace, &site, &changes);
    }
    let rule = |(name, rule): (String, Rule)| {
        let named = named.as_ref().filter(|named| named.name == name);
        let terms_inferred = named.is_some_and(|named| named.terms_inferred);
        AutoloadRule { name, rule, terms_inferred, is_named: named.is_some() }
    };
    Ok(Autoloading {
        rules: wanted.rules.into_iter().map(rule).collect(),
        agents: hooked,
        restore: wanted.restoring.iter().map(|agent| agent.id()).collect(),
        files: changes.iter().map(|change| file(workspace, change, options.dry_run)).collect(),
        dry_run: options.dry_run,
    })
}

/// Ends the rules of skills that are removed. Without any such rule, no file is touched.
pub(crate) fn drop_rules(
    workspace: &Workspace,
    names: &[&str],
    dry_run: bool,
) -> Result<(), Error> {
    let site = site(workspace);
    let mut wanted = current(&site)?;
    let dropped =
        Vec::from_iter(names.iter().copied().filter(|name| wanted.rules.remove(*name).is_some()));
    if !dropped.is_empty() {
        bring_about(&site, &Locator::new(workspace)?, &mut wanted, dry_run)?;
        let verb = if dry_run { "would go" } else { "is gone" };
        let message = format!("the autoload rule of {} {verb} too", dropped.join(", "));
        workspace.reporter.note(Warning::new("autoload-dropped", message));
    }
    Ok(())
}

/// Why `agent` won't run our hooks from here.
pub(crate) fn hook_problems(workspace: &Workspace, agent: &'static Agent) -> Vec<HookProblem> {
    let variable = |name: &str| workspace.environment.variable(name).map(str::to_owned);
    site(workspace).problems(&workspace.setup(agent, Launch::default()), variable)
}

/// Why each rule that can't give its skill can't, by the skill's name.
pub(crate) fn idle_rules(workspace: &Workspace) -> Result<Vec<(String, Error)>, Error> {
    let (mut idle, locator) = (Vec::new(), Locator::new(workspace)?);
    for name in Rules::read(workspace.project.root())?.by_skill.into_keys() {
        let skill = locator.require(&name);
        idle.extend(
            skill.and_then(|it| it.admitted_text(workspace)).err().map(|error| (name, error)),
        );
    }
    Ok(idle)
}

fn site(workspace: &Workspace) -> Site<'_> {
    Site {
        root: workspace.project.root(),
        home: &workspace.home,
        is_global: workspace.settings.global,
        state_folder: workspace.environment.state_folder.as_deref(),
    }
}

fn current(site: &Site) -> Result<Wanted, Error> {
    Ok(Wanted {
        rules: Rules::read(site.root)?.by_skill,
        pointers: Vec::new(),
        agents: site.hooked_agents().into_iter().map(HookedAgent::id).collect(),
        restoring: site.restoring_agents(),
    })
}

fn bring_about(
    site: &Site,
    locator: &Locator,
    wanted: &mut Wanted,
    dry_run: bool,
) -> Result<Vec<FileChange>, Error> {
    for (name, rule) in &wanted.rules {
        wanted
            .pointers
            .extend(locator.find(name).map(|skill| locator.pointer(&skill, rule.clone())));
    }
    let changes = site.plan(wanted)?;
    if !dry_run {
        site.apply(&changes)?;
    }
    Ok(changes)
}

/// Those that were named, else those of `skillmoor.toml`, else those that have hooks. For a first
/// rule with none of these, it is the default agent and those in use here that have the skill.
fn chosen_agents(
    workspace: &Workspace,
    options: &AutoloadOptions,
    wanted: &Wanted,
    skill: Option<&Located>,
) -> Result<Vec<&'static Agent>, Error> {
    let usual = workspace.agents(&options.agents)?;
    if !options.agents.is_empty() || !workspace.config.agents.is_empty() {
        return Ok(usual);
    }
    let hooked = BTreeSet::from_iter(
        wanted.agents.iter().copied().chain(wanted.restoring.iter().map(|it| it.id())),
    );
    if !hooked.is_empty() {
        return Ok(hooked.into_iter().map(Agent::named).collect::<Result<_, _>>()?);
    }
    let reads = |agent: &&'static Agent| {
        skill.is_none_or(|skill| skill.entry_for(workspace, agent).is_some())
    };
    let mut in_use = workspace.agents(&[crate::agents::WILDCARD.to_owned()])?;
    in_use.retain(|agent| HookedAgent::named(agent.id()).is_some() && reads(agent));
    if usual.iter().all(reads) {
        // Another agent counts if the skill was installed for it too.
        in_use.retain(|agent| {
            !usual.contains(agent) && skill.is_some_and(|it| it.is_pinned_for(workspace, agent))
        });
        return Ok([usual, in_use].concat());
    }
    Ok(if in_use.is_empty() { usual } else { in_use })
}

/// The rule that a command has just set.
struct NamedRule {
    name: String,
    terms_inferred: bool,
}

fn add_rule(
    workspace: &Workspace,
    options: &AutoloadOptions,
    skill: &Located,
    agents: &[&'static Agent],
    wanted: &mut Wanted,
) -> Result<NamedRule, Error> {
    skill.admitted_text(workspace)?;
    let (old, mut terms_inferred) = (wanted.rules.remove(&skill.name), false);
    let tidy = |list: &Vec<String>| {
        let words = list.iter().map(|word| word.trim()).filter(|word| !word.is_empty());
        words.map(str::to_owned).collect::<Vec<_>>()
    };
    let terms = options.terms.as_ref().or(old.as_ref().map(|old| &old.terms)).map(tidy);
    let terms = terms.unwrap_or_else(|| {
        let terms = skill.terms(workspace);
        terms_inferred = terms.are_inferred;
        terms.words
    });
    let paths = options.paths.as_ref().map(|typed| globs_from_root(workspace, &tidy(typed)));
    let rule = Rule { terms, paths: paths.or(old.map(|old| old.paths)).unwrap_or_default() };
    rule.check()?;
    if rule == Rule::default() {
        let message = format!(
            "nothing says when {} is needed: it has no terms, and none can be inferred",
            skill.name
        );
        let hint = Hint::new("give words that name its subject, or --paths: ").command([
            "autoload",
            &skill.name,
            "--terms",
            "A,B",
        ]);
        return Err(Error::new(FaultClass::Usage, "no-terms", message, hint));
    }
    for agent in agents {
        note_limits(workspace, skill, agent);
        wanted.agents.insert(agent.id());
    }
    wanted.rules.insert(skill.name.clone(), rule);
    Ok(NamedRule { name: skill.name.clone(), terms_inferred })
}

/// People type `a/,b/`, a whole path, and `./a/` in a subfolder.
fn globs_from_root(workspace: &Workspace, typed: &[String]) -> Vec<String> {
    let root = workspace.project.root();
    let mut globs = Vec::new();
    for glob in typed.iter().flat_map(|word| word.split(|c| c == ',' && !word.contains('{'))) {
        let path = workspace.cwd().join(glob);
        let is_from_here = glob.starts_with("./") && workspace.cwd() != root;
        globs.push(match path.strip_prefix(root) {
            Ok(_)
                if !workspace.settings.global
                    && (is_from_here || Utf8Path::new(glob).is_absolute()) =>
            {
                format!("/{}", skillmoor_os::relative(&path, root))
            }
            _ => glob.to_owned(),
        });
    }
    globs
}

fn note_limits(workspace: &Workspace, skill: &Located, agent: &'static Agent) {
    let (id, reporter) = (agent.id(), &workspace.reporter);
    let limit = match HookedAgent::named(id) {
        Some(HookedAgent::Cursor) => {
            Some("'s hooks follow its docs, and were not run; a prompt can't bring a skill")
        }
        Some(_) => None,
        None if workspace.settings.global => {
            Some(" has no hooks and no instruction file that skillmoor knows, so it gets nothing")
        }
        None => Some(" has no hooks that skillmoor knows, so it gets only the block in AGENTS.md"),
    };
    if let Some(limit) = limit {
        reporter.note(Warning::new("autoload-limited", format!("{id}{limit}")));
    }
    if skill.is_kept_from(workspace, agent) {
        let message =
            format!("{} is switched off or hidden for {id}, so the hook won't give it", skill.name);
        reporter.warn(Warning::new("autoload-limited", message).with_hint(
            Hint::default().command(["doctor", &skill.name, "-a", id]).text(" says why"),
        ));
    }
}

fn add_restoring(agents: &[&'static Agent], wanted: &mut Wanted) -> Result<(), Error> {
    let hooked = Vec::from_iter(agents.iter().filter_map(|agent| HookedAgent::named(agent.id())));
    if hooked.is_empty() {
        let hint =
            format!("name one with --agent: {}", HookedAgent::ALL.map(HookedAgent::id).join(", "));
        return Err(Error::usage("--restore needs an agent that has hooks", hint));
    }
    wanted.restoring.extend(hooked);
    Ok(())
}

fn drop_named(
    workspace: &Workspace,
    options: &AutoloadOptions,
    locator: &Locator,
    wanted: &mut Wanted,
) -> Result<(), Error> {
    if let Some(typed) = &options.name {
        if !options.agents.is_empty() {
            return Err(Error::usage(
                "a rule holds for every agent that is set up",
                "leave --agent out",
            ));
        }
        let name = match locator.find(typed) {
            Some(skill) if !wanted.rules.contains_key(typed) => skill.name,
            _ => typed.clone(),
        };
        if wanted.rules.remove(&name).is_none() {
            let hint = Hint::default().command(["autoload"]).text(" lists the rules");
            return Err(Error::new(
                FaultClass::Refused,
                "no-such-rule",
                format!("{typed} has no autoload rule"),
                hint,
            ));
        }
    }
    if options.restore && options.agents.is_empty() {
        wanted.restoring.clear();
    } else if options.restore {
        let agents = workspace.agents(&options.agents)?;
        wanted.restoring.retain(|hooked| agents.iter().all(|agent| agent.id() != hooked.id()));
    }
    Ok(())
}

fn warn_of_problems(workspace: &Workspace, site: &Site, changes: &[FileChange]) {
    let agents = HookedAgent::ALL.into_iter().filter_map(|agent| Agent::named(agent.id()).ok());
    for HookProblem { code, message, hint, .. } in
        agents.flat_map(|agent| hook_problems(workspace, agent))
    {
        // Every agent is asked here, and most aren't in use.
        if code != HookProblem::MISSING {
            workspace.reporter.warn(Warning { code, message, hint: Some(hint) });
        }
    }
    let top =
        skillmoor_git::checkout_top(site.root).filter(|_| !site.is_global && !changes.is_empty());
    let Some(top) = top else { return };
    let ignored = Checkout::new(&workspace.git, top).ignored_paths().unwrap_or_default();
    for change in changes
        .iter()
        .filter(|change| ignored.iter().any(|path| change.path.starts_with(top.join(path))))
    {
        let message = format!(
            "git ignores {}, so your team won't get what was added",
            workspace.invocation().path(&change.path)
        );
        workspace.reporter.warn(
            Warning::new("autoload-ignored", message).with_hint("add it with `git add --force`"),
        );
    }
}

fn file(workspace: &Workspace, change: &FileChange, with_diff: bool) -> AutoloadFile {
    let path = shown(workspace, &change.path);
    let status = match (&change.before, &change.after) {
        (None, _) => "created",
        (_, None) => "deleted",
        _ => "changed",
    };
    let diff = with_diff.then(|| {
        let [before, after] =
            [&change.before, &change.after].map(|text| text.as_deref().unwrap_or_default());
        // Settings may hold keys, so few lines around a change are shown.
        let diff = similar::TextDiff::from_lines(before, after);
        diff.unified_diff().context_radius(1).header(&path, &path).to_string()
    });
    AutoloadFile { path, status, diff }
}

fn shown(workspace: &Workspace, path: &Utf8Path) -> String {
    match workspace.settings.global {
        true => workspace.invocation().path(path),
        false => skillmoor_os::relative(path, workspace.cwd()),
    }
}
