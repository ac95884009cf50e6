//! `taskyard plan approve`: what the board lets a person decide, which is agents' questions and work in review.

use http::Method;
use serde_json::{Value, json};
use taskyard_core::{Code, Error, Result};
use taskyard_plans::TaskId;

use super::{
    Shown,
    change::{SUMMARY_CHARS, at_length, told},
    task::{self, items, text},
};
use crate::cli::{
    screen::{DIM, Page},
    terminal::{
        Client,
        client::{ALL, given},
    },
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Its key, name or id
    task: Option<TaskId>,
    /// Say no: refuse the question, or return the work to its author
    #[arg(long, requires = "task")]
    reject: bool,
    /// A comment for the agent
    #[arg(short, long, value_name = "TEXT", requires = "task", allow_hyphen_values = true)]
    message: Option<String>,
    /// Which question, if the task has several
    #[arg(long, value_name = "ID", requires = "task")]
    question: Option<String>,
}

pub(crate) async fn run(client: &Client, Args { task, reject, message, question }: Args) -> Result<Shown> {
    let jobs = client.get("/api/jobs", &[("state", "input_required"), ("limit", ALL)]).await?;
    let is_ours = |job: &&Value| job["tool"] == "request_approval" && job["project"] == client.project.as_str();
    let mut asked: Vec<_> = items(&jobs["jobs"]).iter().filter(is_ours).collect();
    let Some(task) = task else { return waiting(client, &asked).await };

    let task = client.task(task.as_str()).await?["task"].take();
    let key = text(&task["key"]);
    asked.retain(|job| job["task"]["id"] == task["id"] && question.as_ref().is_none_or(|id| job["id"] == id.trim()));
    match asked[..] {
        [job] => {
            let (id, asks) = (text(&job["id"]), &job["questions"][0]);
            let content = given(json!({"approved": !reject, "comment": message}));
            let answer = given(json!({"question": asks["key"], "content": content}));
            client.api(Method::POST, &["jobs", id, "answer"], answer).await?;
            let data = json!({"task": task, "question": asks["text"], "approved": !reject});
            let mut shown = told(if reject { "Refused a step of" } else { "Approved a step of" }, data);
            shown.page.text("  ", text(&asks["text"]));
            Ok(shown)
        }
        [] if question.is_none() && task::is_in_review(&task) => {
            let (verdict, score) = if reject { ("Returned", 0) } else { ("Approved", 100) };
            let summary = at_length(message, SUMMARY_CHARS, verdict);
            let check = json!({"taskId": task["id"], "score": score, "summary": summary});
            Ok(told(verdict, client.plan("verify_task", check).await?))
        }
        [] => {
            let lacks = if question.is_some() { "no such question" } else { "no open question, and is not in review" };
            let problem = format!("{key} has {lacks}. `taskyard plan approve` lists what waits for you.");
            Err(Error::new(Code::InvalidState, problem))
        }
        _ => {
            let problem =
                format!("{key} has {} questions. Give the id of one, from `taskyard plan approve`.", asked.len());
            Err(Error::invalid("--question", problem))
        }
    }
}

async fn waiting(client: &Client, asked: &[&Value]) -> Result<Shown> {
    let (mut page, mut questions) = (Page::default(), Vec::new());
    for job in asked {
        let (id, question) = (text(&job["task"]["id"]), text(&job["questions"][0]["text"]));
        // A task can be deleted while its question is open.
        let task = client.task(id).await.map_or_else(|_| job["task"].clone(), |mut it| it["task"].take());
        page.section(&format!("{}: {} asks", task::title(&task), text(&job["subject"])), question);
        if asked.iter().filter(|other| other["task"]["id"] == id).count() > 1 {
            page.line(DIM, format!("  --question {}", text(&job["id"])));
        }
        questions.push(
            json!({"id": job["id"], "taskId": id, "key": task["key"], "by": job["subject"], "question": question}),
        );
    }
    let reviews = client.tasks("review").await?["tasks"].take();
    if !items(&reviews).is_empty() {
        page.heading("In review");
        page.table(&[], items(&reviews).iter().map(|task| task::row(task, "", |_| None)).collect());
    } else if questions.is_empty() {
        page = Page::of("Nothing waits for your approval.");
    }
    Ok(Shown::new(json!({"questions": questions, "reviews": reviews}), page))
}
