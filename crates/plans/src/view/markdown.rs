//! A plan as Markdown for a pull request: its counts, a Mermaid graph, and its tasks as a nested checklist.

use std::{collections::HashSet, fmt, sync::Arc};

use taskyard_core::{ProjectId, clip};

use crate::{
    graph::{Counts, Plan, Standing},
    task::{DEFAULT_PRIORITY, Task, TaskId},
};

/// A larger graph cannot be read, and Mermaid refuses one of 500 edges or 50,000 characters.
const NODES: usize = 60;
const EDGES: usize = 300;
const LABEL_BYTES: usize = 48;
const NAME_BYTES: usize = 400;
const TEXT_BYTES: usize = 300;
const DEPENDENCIES_NAMED: usize = 10;

/// The graph's classes, with colours that suit a light page and a dark one.
const STYLES: [(&str, &str); 5] = [
    ("ready", "fill:#ddf4ff,stroke:#0969da,color:#1f2328"),
    ("running", "fill:#fff8c5,stroke:#9a6700,color:#1f2328"),
    ("blocked", "fill:#ffffff,stroke:#59636e,color:#1f2328"),
    ("done", "fill:#dafbe1,stroke:#1a7f37,color:#1f2328"),
    ("dropped", "fill:#eff2f5,stroke:#818b98,color:#59636e,stroke-dasharray:4"),
];

/// `plan` must have its finished tasks too.
pub struct Markdown<'a> {
    pub project: &'a ProjectId,
    pub plan: &'a Plan,
}

impl fmt::Display for Markdown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "# Plan: {}\n", text(self.project.as_str(), NAME_BYTES))?;
        if self.plan.is_empty() {
            return writeln!(f, "It has no tasks.");
        }
        let counts @ Counts { dropped, .. } = self.plan.counts();
        let others =
            [(counts.running, "running"), (counts.ready, "ready"), (counts.blocked, "blocked"), (dropped, "dropped")];
        let others: String = others.iter().filter(|(n, _)| *n > 0).map(|(n, state)| format!(", {n} {state}")).collect();
        writeln!(f, "**{} of {} done**{others}.\n", counts.completed, counts.total - dropped)?;
        self.graph(f)?;
        writeln!(f, "## Tasks\n")?;
        let is_top = |task: &&Arc<Task>| self.plan.parent(&task.id).is_none_or(|id| self.plan.task(id).is_none());
        self.plan.tasks().filter(is_top).try_for_each(|task| self.entry(f, task, 0))
    }
}

impl Markdown<'_> {
    fn state(&self, task: &Task) -> &'static str {
        match self.plan.standing(task) {
            Standing::Completed if task.closure.is_some() => "dropped",
            Standing::Completed => "done",
            Standing::Running => "running",
            Standing::Ready => "ready",
            Standing::Blocked => "blocked",
        }
    }

    fn graph(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (plan, is_whole) = (self.plan, self.plan.len() <= NODES);
        let tasks: Vec<_> = plan.tasks().filter(|task| is_whole || !task.is_completed()).take(NODES).collect();
        if tasks.is_empty() {
            return Ok(());
        }
        let shown: HashSet<_> = tasks.iter().map(|task| &task.id).collect();
        let position = |id: &TaskId| plan.task(id).filter(|_| shown.contains(id)).map(|task| task.position);
        let mut edges = Vec::new();
        writeln!(f, "```mermaid\nflowchart LR")?;
        for task in &tasks {
            let node = task.position;
            writeln!(f, "  t{node}[\"{} {}\"]:::{}", task.short_key(), label(&task.name), self.state(task))?;
            edges.extend(task.dependencies.iter().filter_map(position).map(|first| format!("t{first} --> t{node}")));
            edges.extend(plan.parent(&task.id).and_then(position).map(|parent| format!("t{node} -.-> t{parent}")));
        }
        edges.iter().take(EDGES).try_for_each(|edge| writeln!(f, "  {edge}"))?;
        STYLES.iter().try_for_each(|(class, style)| writeln!(f, "  classDef {class} {style}"))?;
        write!(f, "```\n\nBlue is ready, yellow running, white blocked, green done and grey dropped. ")?;
        write!(f, "An arrow leads to the task that waits, and a dotted one from a subtask to its parent.")?;
        match plan.unfinished() {
            _ if is_whole => {}
            ..=NODES => write!(f, " Finished tasks are left out.")?,
            all => write!(f, " These are the first {NODES} of {all} unfinished tasks.")?,
        }
        if edges.len() > EDGES {
            write!(f, " {} more arrows are left out.", edges.len() - EDGES)?;
        }
        writeln!(f, "\n")
    }

    /// A task and those below it.
    fn entry(&self, f: &mut fmt::Formatter<'_>, task: &Task, depth: usize) -> fmt::Result {
        let (plan, indent) = (self.plan, "  ".repeat(depth));
        let (mark, strike) =
            (if task.is_completed() { 'x' } else { ' ' }, if task.closure.is_some() { "~~" } else { "" });
        write!(f, "{indent}- [{mark}] **{}** {strike}{}{strike}", task.short_key(), text(&task.name, NAME_BYTES))?;
        self.facts(task).iter().try_for_each(|fact| write!(f, " · {fact}"))?;
        let description = Some(&task.description).filter(|_| !task.is_completed());
        let cause = task.closure.as_ref().map(|closure| &closure.reason).or(task.blocked_reason.as_ref());
        for line in description.into_iter().chain(cause).filter(|line| !line.trim().is_empty()) {
            write!(f, "\\\n{indent}  {}", text(line, TEXT_BYTES))?;
        }
        writeln!(f)?;
        let mut children: Vec<_> = plan.children(&task.id).collect();
        children.sort_by_key(|child| child.position);
        children.into_iter().try_for_each(|child| self.entry(f, child, depth + 1))
    }

    fn facts(&self, task: &Task) -> Vec<String> {
        let plan = self.plan;
        let mut facts = Vec::from_iter(task.old_id().map(|id| format!("was {}", text(id, NAME_BYTES))));
        let state = if task.is_in_review() { "in review" } else { self.state(task) };
        facts.extend((state != "done").then(|| format!("*{state}*")));
        facts.extend(plan.progress(&task.id).map(|it| format!("{}/{} subtasks", it.done, it.total)));
        if task.is_completed() {
            return facts;
        }
        let mut awaited: Vec<_> =
            task.dependencies.iter().filter_map(|id| plan.unfinished_task(id)).map(|it| it.short_key()).collect();
        let more = awaited.drain(awaited.len().min(DEPENDENCIES_NAMED)..).count();
        awaited.extend((more > 0).then(|| format!("{more} more")));
        facts.extend((!awaited.is_empty()).then(|| format!("after {}", awaited.join(", "))));
        facts.extend(task.defer_until.map(|until| format!("not before {until}")));
        facts.extend((task.priority != DEFAULT_PRIORITY).then(|| format!("priority {}", task.priority)));
        facts.extend(task.assignee.iter().map(|name| format!("for {}", text(name, NAME_BYTES))));
        facts.extend((!task.tags.is_empty()).then(|| text(&task.tags.join(", "), TEXT_BYTES)));
        facts
    }
}

/// The start of a user's text on one line, without the marks that turn the direction of what follows.
fn line(text: &str, bytes: usize) -> String {
    let turns = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    clip(text, bytes).replace(turns, "").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A user's text that Markdown shows as it is, wherever in a line it stands.
fn text(written: &str, bytes: usize) -> String {
    let (mut escaped, mut is_start) = (String::new(), true);
    for c in line(written, bytes).chars() {
        if "\\`*_[]<>&~|$#".contains(c) || is_start && "-+=.):".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
        // A word joiner keeps a forge from notifying whoever has that name, or linking an issue of that number.
        if matches!(c, '@' | '#') {
            escaped.push_str("&NoBreak;");
        }
        is_start &= c.is_ascii_digit();
    }
    escaped
}

/// The same for a node of the graph, where a character is written by its number.
fn label(name: &str) -> String {
    let is_plain = |c: char| !c.is_ascii_punctuation() || ",.-/'".contains(c);
    line(name, LABEL_BYTES)
        .chars()
        .map(|c| if is_plain(c) { c.to_string() } else { format!("#{};", c as u32) })
        .collect()
}
