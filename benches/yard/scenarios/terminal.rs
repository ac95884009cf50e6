//! What is ready among 1,000 tasks, from the start of a process to its end, against Backlog.md and Task Master.

use std::{
    env, fs,
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use nix::sys::{
    resource::{UsageWho, getrusage},
    time::TimeValLike,
};
use serde_json::{Value, json};

use super::plans::plan;
use crate::{
    Bench,
    compare::Load,
    load::{Round, waves},
    report::{RATE, Report, Target},
    repository,
    yard::binary,
};

const TASKS: usize = 1000;
const READY: usize = TASKS / 2;
/// What `plan ready` lists unless it is told otherwise.
const USUAL: usize = 50;
const SETUP: &str = "Put Node 22 or later on `PATH` and run `tests/clients/trackers/setup`.";

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let (home, tasks) = (bench.folder()?, plan(0..TASKS));
    let (home, tasks) = (home.path(), tasks.as_array().map_or(&[][..], Vec::as_slice));
    // The folder is below this repository, which the rivals would otherwise take for theirs.
    let shop = home.join("shop");
    ensure!(Command::new("git").args(["init", "--quiet"]).arg(&shop).status()?.success(), "git init failed");
    let ours = |arguments: &[&str]| {
        let mut command = binary(&home.join("taskyard"));
        command.args(arguments).current_dir(&shop);
        command
    };
    fs::write(home.join("plan.json"), json!({"updateMode": "append", "tasks": tasks}).to_string())?;
    printed(ours(&["call", "split_tasks", "-"]).stdin(fs::File::open(home.join("plan.json"))?))?;

    let mut loads = vec![
        listing("`plan ready`", ours(&["plan", "ready"]), USUAL),
        listing("`plan ready --limit 500`", ours(&["plan", "ready", "--limit", "500"]), READY),
    ];
    // The program itself, without the Node script that npm starts it through.
    let backlog = format!("backlog.md-linux-{}/backlog", if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" });
    if let Some(program) = report.or_skip("Backlog.md", installed(&backlog)) {
        let backlog = |arguments: &[&str]| rival(&program, arguments, home, &shop);
        printed(&mut backlog(&["init", "shop", "--defaults", "--no-git", "--integration-mode", "none"]))?;
        write_backlog(&shop.join("backlog/tasks"), tasks)?;
        loads.push(listing("Backlog.md", backlog(&["task", "list", "--ready", "--plain"]), READY));
    }
    if let Some(script) = report.or_skip("Task Master", installed("task-master-ai/dist/task-master.js")) {
        write_task_master(&shop.join(".taskmaster"), tasks)?;
        loads.push(listing(
            "Task Master",
            rival("node", &[&script, "list", "--ready", "--compact"], home, &shop),
            READY,
        ));
    }
    let figures = bench.compare(1000, loads).await?;

    let (ours, rivals) = figures.split_at(2);
    for ours in ours {
        rivals.iter().for_each(|rival| report.against(RATE, ours, rival, Target::AtLeast(10.0)));
    }
    report.loads(&figures);
    Ok(())
}

fn installed(file: &str) -> Result<String, &'static str> {
    let path = repository("tests/clients/trackers/node_modules").join(file);
    path.to_str().filter(|_| path.exists()).map(str::to_owned).ok_or(SETUP)
}

/// With a home of its own, and no look for updates.
fn rival(program: &str, arguments: &[&str], home: &Path, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(arguments).current_dir(folder).stdin(Stdio::null()).env_clear();
    command.envs(env::var_os("PATH").map(|path| ("PATH", path))).env("HOME", home);
    command.envs([("NODE_ENV", "production"), ("TASKMASTER_SKIP_AUTO_UPDATE", "1"), ("DO_NOT_TRACK", "1")]);
    command
}

fn printed(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    ensure!(output.status.success(), "{command:?} failed: {:.600}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// Each run must list `expected` tasks, all of them ready.
fn listing<'a>(name: &str, mut command: Command, expected: usize) -> Load<'a> {
    let mut once = move || {
        let (before, began) = (children_cpu()?, Instant::now());
        let text = printed(&mut command)?;
        let (elapsed, cpu) = (began.elapsed(), children_cpu()? - before);
        let listed = text.lines().filter_map(|line| line.split_once("Module ")?.1.split(' ').next()?.parse().ok());
        let listed: Vec<usize> = listed.collect();
        ensure!(
            listed.len() == expected && listed.iter().all(|n| n % 2 == 0),
            "It listed {}: {text:.600}",
            listed.len()
        );
        Ok(Round { latencies: vec![elapsed], elapsed, cpu, pid: std::process::id() })
    };
    Load::new(name, async move |budget| waves(budget, async || once()).await)
}

/// Of all the processes that this one has waited for.
fn children_cpu() -> Result<Duration> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok(Duration::from_micros((usage.user_time() + usage.system_time()).num_microseconds().try_into()?))
}

/// The id, counted from 1, of the task that the one with this id depends on.
fn dependency(id: usize, task: &Value) -> Option<usize> {
    task["dependencies"][0].is_string().then(|| id - 1)
}

fn write_backlog(folder: &Path, tasks: &[Value]) -> Result<()> {
    for (id, task) in (1..).zip(tasks) {
        let [name, description, guide, criteria] =
            ["name", "description", "implementationGuide", "verificationCriteria"]
                .map(|field| task[field].as_str().unwrap_or_default());
        let after = dependency(id, task).map(|id| format!("TASK-{id}")).unwrap_or_default();
        let text = format!(
            "---\nid: TASK-{id}\ntitle: {name}\nstatus: To Do\nassignee: []\ncreated_date: '2026-03-02 08:00'\n\
             labels: []\ndependencies: [{after}]\nordinal: {id}000\n---\n\n\
             ## Description\n\n<!-- SECTION:DESCRIPTION:BEGIN -->\n{description}\n<!-- SECTION:DESCRIPTION:END -->\n\n\
             ## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [ ] #1 {criteria}\n<!-- AC:END -->\n\n\
             ## Implementation Plan\n\n<!-- SECTION:PLAN:BEGIN -->\n{guide}\n<!-- SECTION:PLAN:END -->\n"
        );
        fs::write(folder.join(format!("task-{id} - {}.md", name.replace(' ', "-"))), text)?;
    }
    Ok(())
}

fn write_task_master(folder: &Path, tasks: &[Value]) -> Result<()> {
    let theirs = |(id, task): (usize, &Value)| {
        json!({
            "id": id, "title": task["name"], "description": task["description"], "details": task["implementationGuide"],
            "testStrategy": task["verificationCriteria"], "status": "pending", "priority": "medium",
            "dependencies": Vec::from_iter(dependency(id, task)), "subtasks": [],
        })
    };
    let tasks: Vec<_> = (1..).zip(tasks).map(theirs).collect();
    fs::create_dir_all(folder.join("tasks"))?;
    fs::write(folder.join("config.json"), json!({"global": {"anonymousTelemetry": false}}).to_string())?;
    Ok(fs::write(folder.join("tasks/tasks.json"), json!({"master": {"tasks": tasks, "metadata": {}}}).to_string())?)
}
