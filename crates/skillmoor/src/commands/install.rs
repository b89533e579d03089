use camino::Utf8PathBuf;
use skillmoor_agents::Agent;
use skillmoor_core::{Hint, SkillName, list_at_most};
use skillmoor_install::{Plan, Status};
use skillmoor_lock::Branch;
use skillmoor_source::Offer;
use skillmoor_workspace::{
    Error, ImportOptions, InstallOptions, PlannedChanges, ShowOptions, Workspace,
};

use crate::{
    args::{AgentFlags, ChangeFlags, CheckFlags, MergeFlags, SourceFlags},
    ask,
    exit::Exit,
    help, outcomes,
    ui::Ui,
};

#[derive(clap::Args)]
#[command(after_help = format!("Examples:
  skillmoor install meterco.example --terms Meterco
  skillmoor install owner/repo#v2 pdf-tools -a codex
  skillmoor install owner/repo skill-creator --as acme-skill-creator
  skillmoor install owner/repo --plugin code-review
  skillmoor install npm:@trpc/server --all
  skillmoor add owner/repo --skill '*' -a claude-code cursor -y
  skillmoor install pdf-tools -a codex
  skillmoor install

Agents: {}", help::agent_ids()))]
pub(crate) struct Args {
    /// A site, an index or artifact URL, a git repository, a folder, a skills.lock.json, npm:NAME, pypi:NAME, or a pinned skill's name
    source: Option<String>,
    /// The skills to take. A source with one skill needs none
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// The skills to take, or '*' for all
    #[arg(short, long, value_name = "NAME", num_args = 1.., value_delimiter = ',')]
    skill: Vec<String>,
    /// Take a whole plugin, with its subagents, commands, hooks, servers and scripts
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    plugin: Vec<String>,
    /// Take only what is named, and not the skills that it needs
    #[arg(long)]
    no_deps: bool,
    /// Take every skill that the source offers
    #[arg(long)]
    all: bool,
    /// Don't ask: with no name, take every skill
    #[arg(short, long)]
    yes: bool,
    /// List what the source offers, and install nothing
    #[arg(short, long)]
    list: bool,
    /// Does nothing: skills are always copied
    #[arg(long)]
    copy: bool,
    /// Accepted for `npx skills` command lines. There is no telemetry to attach it to
    #[arg(long, hide = true, value_name = "JSON")]
    metadata: Option<String>,
    /// Install one skill under another folder and frontmatter name
    #[arg(long = "as", value_name = "OTHER")]
    install_as: Option<String>,
    /// Install to a folder of your own, inside the project (repeatable)
    #[arg(long, value_name = "DIR")]
    dir: Vec<Utf8PathBuf>,
    /// Move an existing pin, or change its source
    #[arg(long)]
    replace: bool,
    /// In a merge conflict of the lock, take this branch's pin of a skill that both moved
    #[arg(long, value_name = "NAME", value_delimiter = ',', conflicts_with = "source")]
    ours: Vec<SkillName>,
    /// The same, for the branch that is merged in
    #[arg(long, value_name = "NAME", value_delimiter = ',', conflicts_with = "source")]
    theirs: Vec<SkillName>,
    /// Another installer's way to name a version
    #[arg(long, hide = true, value_name = "REF")]
    pin: Option<String>,
    #[command(flatten)]
    merge: MergeFlags,
    #[command(flatten)]
    agents: AgentFlags,
    #[command(flatten)]
    reading: SourceFlags,
    #[command(flatten)]
    checks: CheckFlags,
    #[command(flatten)]
    change: ChangeFlags,
}

impl Args {
    /// Puts back a source that came after `-a ID ID` or `--skill NAME`, and so was read as one of those.
    fn find_source(&mut self) {
        let is_agent = |word: &String| Agent::named(word).is_ok();
        while !self.agents.agents.is_empty()
            && !self.names.is_empty()
            && self.source.as_ref().is_some_and(is_agent)
        {
            self.agents.agents.extend(self.source.replace(self.names.remove(0)));
        }
        if self.source.is_none() && self.skill.len() > 1 {
            self.source = self.skill.pop_if(|word| {
                word.contains(['/', '.']) || word.starts_with("npm:") || word.starts_with("pypi:")
            });
        }
    }
}

pub(super) fn run_or_import(args: Args, workspace: &Workspace, ui: &Ui) -> Result<Exit, Error> {
    if args.source.is_some() || !workspace.has_only_foreign_lock() {
        return run(args, workspace, ui);
    }
    let (checks, dry_run) = (args.checks.into(), args.change.dry_run);
    let options = ImportOptions { checks, dry_run, ..ImportOptions::default() };
    Ok(outcomes::render(ui, &workspace.import(&options)?))
}

pub(super) fn run(mut args: Args, workspace: &Workspace, ui: &Ui) -> Result<Exit, Error> {
    ui.hold_warnings();
    args.find_source();
    if let Some(reference) = &args.pin {
        let source = format!("{}#{reference}", args.source.as_deref().unwrap_or("SOURCE"));
        let hint = Hint::new("every install is pinned. To take a tag or a commit, write it as ")
            .command(["install", &source]);
        return Err(Error::usage("there is no --pin", hint));
    }
    let (reading, checks) = (args.reading.into(), args.checks.into());
    if args.list {
        let hint = Hint::default().command(["list"]).text(" shows what is installed");
        let source = args.source.ok_or_else(|| Error::usage("--list needs a source", hint))?;
        let report = workspace.show_source(&source, &ShowOptions { reading, checks })?;
        return Ok(ui.render(&report, |offers| super::show::write_offers(ui, offers)));
    }
    let maybe_agents = args.agents.among(&args.names);
    args.names.retain(|word| !maybe_agents.contains(word));
    let ours = args.ours.into_iter().map(|name| (name, Branch::Ours));
    let options = InstallOptions {
        source: args.source,
        reading,
        names: [args.skill, args.names].concat(),
        all: args.all,
        plugins: args.plugin,
        no_deps: args.no_deps,
        install_as: args.install_as,
        agents: args.agents.agents,
        dirs: args.dir,
        checks,
        replace: args.replace,
        prefer: args.merge.prefer.map(Into::into),
        force: args.change.force,
        branches: ours.chain(args.theirs.into_iter().map(|name| (name, Branch::Theirs))).collect(),
    };
    let is_plain = options.source.is_some() && options.agents.is_empty() && options.dirs.is_empty();
    let may_ask =
        is_plain && !(args.yes || args.change.dry_run || ui.json) && ask::is_interactive();
    let mut planned = plan(workspace, options, &maybe_agents, args.yes)?;
    if !args.yes && ask::is_interactive() && !wants_dependencies(&planned.plan) {
        planned.plan.decline_dependencies();
    }
    let report = args.change.finish(planned)?;
    if report.skills.is_empty() {
        ui.note("there is nothing to install");
    }
    let exit = outcomes::render(ui, &report);
    if report.passed()
        && !report.dry_run
        && report.skills.iter().any(|it| it.status == Status::Installed)
    {
        if may_ask {
            offer_to_save_agents(workspace, ui)?;
        }
        let hint = Hint::default()
            .command(["probe"])
            .text(" checks that your agent sees what you installed");
        ui.next_step(workspace.invocation().hint(hint));
    }
    Ok(exit)
}

fn offer_to_save_agents(workspace: &Workspace, ui: &Ui) -> Result<(), Error> {
    let agents = workspace.unsaved_agents()?;
    let question =
        format!("Save {} in skillmoor.toml as this project's agents?", agents.join(", "));
    ui.out(|out| out.flush());
    if !agents.is_empty() && ask::terminal().is_some_and(|it| ask::confirm(&it, b"", &question)) {
        workspace.save_agents(&agents)?;
    }
    Ok(())
}

/// Each of `maybe_agents` is an agent, unless the source turns out to have a skill of that name.
fn plan<'a>(
    workspace: &'a Workspace,
    mut options: InstallOptions,
    maybe_agents: &[String],
    takes_all: bool,
) -> Result<PlannedChanges<'a>, Error> {
    let mut skills = Vec::new();
    let agents = [&options.agents, maybe_agents].concat();
    let planned = workspace.plan_install(&InstallOptions { agents, ..options.clone() }, |offers| {
        skills.extend(
            offers.iter().map(|offer| offer.name.clone()).filter(|it| maybe_agents.contains(it)),
        );
        if !skills.is_empty() {
            return None;
        }
        // The skills come before the plugins.
        let count = offers.iter().filter(|offer| offer.plugin_name().is_none()).count();
        if takes_all { (count > 0).then(|| (0..count).collect()) } else { choose(offers) }
    });
    skills.extend(
        planned.iter().flat_map(|it| &it.offered).filter(|it| maybe_agents.contains(it)).cloned(),
    );
    if skills.is_empty() {
        return planned;
    }
    options.agents.extend(maybe_agents.iter().filter(|word| !skills.contains(word)).cloned());
    options.names.extend(skills);
    workspace.plan_install(&options, |_| None)
}

/// Asks whether to take the skills that the named ones need, if there are any.
fn wants_dependencies(plan: &Plan) -> bool {
    let mut extras = Vec::new();
    for skill in
        plan.skills().filter(|it| it.status == Status::Installed && !it.needed_by.is_empty())
    {
        extras.push(format!("{} (needed by {})", skill.name, list_at_most(&skill.needed_by, 3)));
    }
    extras.is_empty()
        || ask::terminal().is_none_or(|it| {
            ask::confirm(&it, &[], &format!("Also install {}?", extras.join(", ")))
        })
}

fn choose(offers: &[&Offer]) -> Option<Vec<usize>> {
    if !ask::is_interactive() {
        return None;
    }
    let mut items = Vec::new();
    for offer in offers {
        items.push(format!("{}  {}", offer.name, offer.description.as_deref().unwrap_or_default()));
    }
    Some(ask::pick("Choose skills:", &items))
}
