//! Shrimp's ways of changing a tool's text: `MCP_PROMPT_*` variables, and a template set in its data folder.
//!
//! These texts are not Jinja. Each `{placeholder}` is filled once, so a value that looks like one stays as it is.

use std::{collections::HashMap, io::ErrorKind, path::Path};

use anyhow::{Context, Result};
use serde_json::Value;
use taskyard_core::read_text;

use crate::config::Language;

/// Each tool, and Shrimp's folder for its templates.
const TOOLS: [(&str, &str); 17] = [
    ("plan_task", "planTask"),
    ("analyze_task", "analyzeTask"),
    ("reflect_task", "reflectTask"),
    ("split_tasks", "splitTasks"),
    ("list_tasks", "listTasks"),
    ("execute_task", "executeTask"),
    ("next_task", "nextTask"),
    ("verify_task", "verifyTask"),
    ("update_task", "updateTaskContent"),
    ("delete_task", "deleteTask"),
    ("clear_all_tasks", "clearAllTasks"),
    ("restore_tasks", "restoreTasks"),
    ("query_task", "queryTask"),
    ("get_task_detail", "getTaskDetail"),
    ("process_thought", "processThought"),
    ("research_mode", "researchMode"),
    ("init_project_rules", "initProjectRules"),
];

/// Shrimp's placeholders that are not simply a value of the call, each with an expression for it.
const PLACEHOLDERS: &[(&[&str], &str)] = &[
    (&["id", "taskId"], "task.id"),
    (&["name", "taskName"], "task.name"),
    (&["description", "taskDescription"], "task.description"),
    (&["status", "taskStatus"], "task.status"),
    (&["notes"], "task.notes"),
    (&["implementationGuide"], "task.implementationGuide"),
    (&["implementationGuideSummary"], "task.implementationGuide | clip(600)"),
    (&["verificationCriteria"], "task.verificationCriteria"),
    (&["analysisResult"], "task.analysisResult"),
    (&["createdTime"], "task.createdAt"),
    (&["updatedTime"], "task.updatedAt"),
    (&["task"], "task.name ~ ' (' ~ task.id ~ ')\\n\\n' ~ parts.body(task, dependencies, more)"),
    (&["notesTemplate"], "task.notes"),
    (&["implementationGuideTemplate"], "task.implementationGuide"),
    (&["verificationCriteriaTemplate"], "task.verificationCriteria"),
    (&["analysisResultTemplate"], "task.analysisResult"),
    (&["complatedSummaryTemplate"], "task.summary"),
    (&["relatedFilesSummary", "relatedFilesSummaryTemplate", "relatedFilesTemplate"], "parts.files(task)"),
    (&["dependencyTasks", "dependencyTasksTemplate", "dependenciesTemplate"], "parts.builds_on(dependencies, more)"),
    (&["tasks", "allTasks", "createdTasks", "tasksContent", "taskDetailsTemplate"], "parts.lines(tasks)"),
    (&["completedTasks"], "parts.lines(completedTasks)"),
    (&["pendingTasks", "unfinishedTasks"], "parts.lines(pendingTasks)"),
    (&["tasksTemplate"], "parts.lines(pendingTasks + completedTasks)"),
    (&["statusCount"], "parts.tally(counts)"),
    (&["iterationPrompt"], "previousAnalysis"),
    (&["previousStateContent"], "previousState"),
    (&["tags"], "(tags or task.tags) | join(', ')"),
    (&["axioms_used"], "axioms_used | join(', ')"),
    (&["assumptions_challenged"], "assumptions_challenged | join(', ')"),
    (&["backupInfo"], "parts.undo(removed) if removed"),
    (&["responseTitle"], "'Success'"),
    (&["memoryDir"], "'query_task'"),
    (&["rulesPath"], "'init_project_rules'"),
    // Shrimp has these, and there is nothing here for them to say.
    (&["complexityAssessment", "complexityTemplate", "potentialFiles", "error"], "''"),
    (&["thoughtTemplate", "nextThoughtNeeded"], "''"),
];

/// What a user has set for one tool.
#[derive(Clone, Default)]
struct Custom {
    variable: Option<String>,
    appended: Option<String>,
    /// The files of its folder in the template set, without `.md`.
    files: HashMap<String, String>,
}

#[derive(Clone, Default)]
pub(super) struct ShrimpPrompts {
    pub language: Option<Language>,
    pub no_thought_chain: bool,
    tools: HashMap<&'static str, Custom>,
}

impl ShrimpPrompts {
    pub(crate) fn new(variables: HashMap<String, String>, data_dir: Option<&Path>) -> Result<Self> {
        let variable = |name: &str| variables.get(name).filter(|value| !value.is_empty());
        let set = variable("TEMPLATES_USE").map(|set| set.trim());
        let language = match set.map(str::to_lowercase).as_deref().and_then(|set| set.split(['-', '_']).next()) {
            Some("zh") => Some(Language::Zh),
            Some("en") => Some(Language::En),
            _ => None,
        };
        let folder = data_dir.map(|data_dir| data_dir.join(set.unwrap_or("en")));
        if set.is_some() && language.is_none() && !folder.as_deref().is_some_and(Path::is_dir) {
            tracing::warn!(set, "TEMPLATES_USE names no language and no folder in DATA_DIR");
        }

        let mut tools = HashMap::new();
        for (tool, subfolder) in TOOLS {
            let text = |suffix: &str| {
                let named = |key: &str| variable(&format!("MCP_PROMPT_{}{suffix}", key.to_uppercase()));
                let text = named(tool).or_else(|| named("update_task_content").filter(|_| tool == "update_task"))?;
                Some(text.replace("\\n", "\n").replace("\\t", "\t").replace("\\r", "\r"))
            };
            let files = folder.as_ref().map(|folder| read_files(&folder.join(subfolder))).transpose()?;
            tools.insert(
                tool,
                Custom { variable: text(""), appended: text("_APPEND"), files: files.unwrap_or_default() },
            );
        }
        let no_thought_chain = variable("ENABLE_THOUGHT_CHAIN").is_some_and(|value| value == "false");
        Ok(Self { language, no_thought_chain, tools })
    }

    /// A tool's text, with the user's changes. `evaluate` renders a snippet of ours with the call's values.
    pub(crate) fn apply(
        &self,
        tool: &str,
        text: String,
        values: &Value,
        evaluate: impl Fn(&str) -> Option<String>,
    ) -> String {
        let Some(custom) = self.tools.get(tool) else {
            return text;
        };
        let plain = |name: &str| match values.get(name) {
            Some(Value::String(text)) => Some(text.clone()),
            Some(Value::Null) => Some(String::new()),
            Some(value @ (Value::Number(_) | Value::Bool(_))) => Some(value.to_string()),
            _ if name == "message" => Some(text.clone()),
            _ => {
                let (_, expression) = PLACEHOLDERS.iter().find(|(names, _)| names.contains(&name))?;
                let snippet = format!("{{% import 'parts.md' as parts %}}{{{{ ({expression}) or '' }}}}");
                Some(evaluate(&snippet).unwrap_or_default().trim().to_owned())
            }
        };
        // `{notesTemplate}` is the set's notes.md, if it has one and there are notes.
        let value = |name: &str| {
            let value = plain(name)?;
            let section = name.strip_suffix("Template").and_then(|file| custom.files.get(file));
            let section = section.filter(|_| !value.is_empty()).and_then(|section| fill_wholly(section, plain));
            Some(section.unwrap_or(value))
        };

        // A failed check has a text of its own in Shrimp, which its variables do not replace.
        let own = match values.get("passed") {
            Some(Value::Bool(false)) => custom.files.get("noPass"),
            _ => custom.variable.as_ref().or(custom.files.get("index")),
        };
        let mut result = own.map_or_else(|| text.clone(), |own| fill(own, value));
        if let Some(appended) = &custom.appended {
            result = format!("{result}\n\n{}", fill(appended, value));
        }
        result
    }
}

/// Fills each `{name}` that has a value, and leaves all other braces alone.
fn fill(text: &str, mut value: impl FnMut(&str) -> Option<String>) -> String {
    let mut pieces = text.split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}').and_then(|(name, rest)| Some((value(name)?, rest))) {
            Some((value, rest)) => filled.extend([&value, rest]),
            None => filled.extend(["{", piece]),
        }
    }
    filled
}

/// Like [`fill`], unless the text has a placeholder with no value here.
fn fill_wholly(text: &str, value: impl Fn(&str) -> Option<String>) -> Option<String> {
    let mut whole = true;
    let filled = fill(text, |name| {
        let value = value(name);
        whole &= value.is_some() || !name.chars().all(char::is_alphabetic);
        value
    });
    whole.then_some(filled)
}

fn read_files(folder: &Path) -> Result<HashMap<String, String>> {
    let entries = match std::fs::read_dir(folder) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(HashMap::new());
        }
        entries => entries.with_context(|| format!("TEMPLATES_USE: {}", folder.display()))?,
    };
    let mut files = HashMap::new();
    for entry in entries {
        let path = entry?.path();
        if let Some(name) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".md")) {
            files.insert(
                name.to_owned(),
                read_text(&path).with_context(|| format!("TEMPLATES_USE: {}", path.display()))?,
            );
        }
    }
    Ok(files)
}
