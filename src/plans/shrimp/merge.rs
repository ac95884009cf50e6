//! Adds what a source has and a project lacks. A task that the project has, in its plan or its archive, stays as it is.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::{
    Document, Imports, Place, Report, Source,
    entry::Entry,
    export::take_teamwork,
    links::{Names, Targets, break_cycles},
};
use crate::{
    base::Result,
    plans::{
        Draft, Plan, PlanEvent, Project, Status, TaskId,
        archive::{self, Cause, Context},
        graph::check_acyclic,
        project::{check_size, set_rules},
    },
};

/// `archived` are the ids in the project's archive. A dry run checks and reports the same, and writes nothing.
pub fn merge(
    draft: &mut Draft<'_>,
    cx: &Context<'_>,
    source: &Source,
    imports: &Imports,
    archived: HashSet<TaskId>,
    dry_run: bool,
) -> Result<Report> {
    merge_beside(draft, cx, &draft.plan(cx.project).clone(), source, (imports, archived), dry_run)
}

/// [`merge`], where `plan` also has the tasks on the shelf that the source mentions.
pub(crate) fn merge_beside(
    draft: &mut Draft<'_>,
    cx: &Context<'_>,
    plan: &Plan,
    source: &Source,
    (imports, archived): (&Imports, HashSet<TaskId>),
    dry_run: bool,
) -> Result<Report> {
    let now = draft.now();
    let mut backups: Vec<&Document> = source.backups.iter().collect();
    backups.sort_by_cached_key(|backup| Reverse((backup.made_at(), backup.file.clone())));
    // The best copy of a task comes first.
    let documents: Vec<&Document> = source.plan.iter().chain(backups.iter().copied()).collect();

    let mut report = Report::default();
    let (mut entries, counts) = newcomers(&documents, plan, &archived, &mut report);
    report.planned = if source.plan.is_some() { counts[0] } else { 0 };
    report.archived = entries.len() - report.planned;
    check_size(plan.len() + report.planned, cx.limits)?;

    let (joining, filed) = entries.split_at(report.planned);
    let id = |entry: &Entry| entry.task.id.clone();
    let archived = archived.into_iter().chain(filed.iter().map(id)).collect();
    let targets = Targets { plan, joining: joining.iter().map(id).collect(), archived };
    let mut rest = entries.iter_mut();
    for (document, count) in documents.iter().zip(&counts) {
        let names = Names::of(document);
        for entry in rest.by_ref().take(*count) {
            targets.resolve(entry, &names, now);
            if targets.joining.contains(&entry.task.id) {
                remark_on_standing(entry, &names);
            }
        }
    }
    break_cycles(&mut entries, now);

    report.repairs.extend(entries.iter().flat_map(Entry::remarks));
    for backup in backups.iter().filter(|backup| backup.entries.is_empty()) {
        report.repairs.push(whole(&backup.file).says("this backup is empty, and is passed over."));
    }
    let rules = new_rules(source, plan, &mut report);
    let mut project = Project::open(draft, cx.project, cx.limits)?;
    if !dry_run {
        remember(draft, source, imports);
    }
    if dry_run || (entries.is_empty() && rules.is_none()) {
        return Ok(report);
    }

    let mut tasks = entries.into_iter().map(|entry| entry.task);
    let mut groups: Vec<Vec<_>> = counts.into_iter().map(|count| tasks.by_ref().take(count).collect()).collect();
    // Oldest first, so that restored tasks stand before those that came after them.
    for task in groups.iter_mut().rev().flatten() {
        (task.project, task.position) = (cx.project.clone(), project.next_position());
    }
    match rules {
        Some(rules) => set_rules(draft, project, rules.to_owned()),
        None => drop(draft.put(project)),
    }
    for (backup, tasks) in backups.iter().rev().zip(std::iter::from_fn(|| groups.pop())) {
        if !tasks.is_empty() {
            let at = backup.made_at().map_or(now, |at| at.min(now));
            archive::file(draft, cx, tasks.into_iter().map(Arc::new).collect(), Cause::Import, at)?;
        }
    }
    let (joining, mut children) = (targets.joining, Vec::new());
    for mut task in groups.into_iter().flatten() {
        let mut teamwork = take_teamwork(&mut task);
        teamwork.parent.take_if(|parent| !joining.contains(parent));
        task.emit(draft, cx.by.into(), PlanEvent::TaskCreated, None, None);
        let is_child = teamwork.parent.is_some();
        children.extend(Some(task.save(draft, teamwork)).filter(|_| is_child));
    }
    check_acyclic(draft.plan(cx.project), &children, false)?;
    Ok(report)
}

fn whole(file: &Arc<str>) -> Place {
    Place { file: file.clone(), line: None }
}

/// The first copy of each task that is new to the project, and how many of them each document gave.
fn newcomers(
    documents: &[&Document],
    plan: &Plan,
    archived: &HashSet<TaskId>,
    report: &mut Report,
) -> (Vec<Entry>, Vec<usize>) {
    let (mut entries, mut counts) = (Vec::<Entry>::new(), Vec::new());
    // For each id met, its place among the entries if it is new.
    let mut met: HashMap<&TaskId, Option<usize>> = HashMap::new();
    for document in documents {
        let before = entries.len();
        for entry in &document.entries {
            let id = &entry.task.id;
            match met.get(id) {
                Some(Some(kept)) => {
                    entries[*kept].repair(format_args!("an older copy, at {}, is left out.", entry.place));
                }
                Some(None) => {}
                None if plan.task(id).is_some() || archived.contains(id) => {
                    met.insert(id, None);
                    report.already_there += 1;
                }
                None => {
                    met.insert(id, Some(entries.len()));
                    entries.push(entry.clone());
                }
            }
        }
        counts.push(entries.len() - before);
    }
    (entries, counts)
}

/// What is kept as it is, and yet works otherwise than in Shrimp.
fn remark_on_standing(entry: &mut Entry, names: &Names<'_>) {
    if entry.task.status == Status::InProgress {
        entry.repair("it is running, and nobody holds it. The first agent to ask takes it on.");
    }
    let namesake = names.others(&entry.task.name, &entry.task.id).next();
    if let Some(other) = namesake.filter(|_| !entry.task.is_completed()) {
        entry.repair(match other.is_completed() {
            true => "it reuses the name of a completed task. Both are kept, and the name means the unfinished one.",
            false => "another unfinished task has its name. Both are kept: refer to them by id, or rename one.",
        });
    }
}

/// The source's rules, unless the project has some already.
fn new_rules<'a>(source: &'a Source, plan: &Plan, report: &mut Report) -> Option<&'a str> {
    let (file, rules) = source.rules.as_ref().filter(|(_, rules)| !rules.trim().is_empty())?;
    match plan.rules() {
        None => report.rules = Some(file.clone()),
        Some(own) if own == rules => {}
        Some(_) => report.repairs.push(whole(file).says("the project has other rules, which are kept.")),
    }
    report.rules.is_some().then_some(rules)
}

fn remember(draft: &mut Draft<'_>, source: &Source, before: &Imports) {
    let mut imports = before.clone();
    imports.origins.extend(source.origin.clone());
    for (name, value) in source.plan.iter().flat_map(|document| &document.extra) {
        imports.extra.entry(name).or_insert_with(|| value.clone());
    }
    if imports != *before {
        draft.put_cold(imports);
    }
}
