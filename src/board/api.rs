//! The routes under `/api`. Each calls the service, or a tool, once.

use std::sync::Arc;

use axum::{
    Extension, Router,
    body::{Body, Bytes},
    extract::{DefaultBodyLimit, Path, State, rejection::PathRejection},
    routing::{any, get, post},
};
use futures::TryStreamExt;
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    events, markdown,
    wire::{Answer, Params, body},
};
use crate::{
    auth::Caller,
    base::{Code, Error, Result},
    fleet::GetReport,
    jobs,
    service::{
        Service,
        board::{ArchiveQuery, JobQuery, PlanQuery, QueueQuery, TaskQuery, TimelineQuery},
        fleet::ExportQuery,
        jobs::Reach,
    },
    tools::{JobSupport, Registry},
};

type Who = Extension<Caller>;
type Tools = Extension<Arc<Registry>>;
type Segment = Result<Path<String>, PathRejection>;

/// A route that answers with what a use case gives: `view!(name)`, or `view!(name, Query)` for one with parameters.
macro_rules! view {
    ($use_case:ident) => {
        get(async |State(service): State<Service>, Extension(caller): Who| {
            Answer::from(service.$use_case(&caller).await)
        })
    };
    ($use_case:ident, $query:ty) => {
        get(async |State(service): State<Service>, Extension(caller): Who, Params(query): Params<$query>| {
            Answer::from(service.$use_case(&caller, query).await)
        })
    };
}

/// The routes expect a [`Caller`] in each request's extensions, and a body that has already been bounded.
pub fn api(service: Service, tools: Arc<Registry>) -> Router {
    let lost = async || Answer::failure(Error::new(Code::NotFound, "There is no such route. docs/api.md lists them."));
    let wrong_method = async || {
        let error = "This route does not take that method. Read with GET, and call tools or act on jobs with POST.";
        let envelope = json!({"success": false, "data": null, "error": error, "error_code": Code::InvalidParam});
        Answer::bare(StatusCode::METHOD_NOT_ALLOWED, envelope)
    };
    Router::new()
        .route("/api/session", get(session))
        .route("/api/events", get(events::changes))
        .route("/api/tools/{name}", post(call_tool))
        .route("/api/fleet/overview", view!(fleet_overview))
        .route("/api/fleet/timeline", view!(fleet_timeline, TimelineQuery))
        .route("/api/fleet/queue", view!(fleet_queue, QueueQuery))
        .route("/api/fleet/robots", view!(fleet_robots))
        .route("/api/fleet/report", view!(service_report, GetReport))
        .route("/api/fleet/report.csv", get(report_csv))
        .route("/api/fleet/tasks.csv", get(tasks_csv))
        .route("/api/projects", get(projects))
        .route("/api/plan/tasks", view!(plan_rows, PlanQuery))
        .route("/api/plan/task", get(plan_task))
        .route("/api/plan/archive", view!(plan_archive, ArchiveQuery))
        .route("/api/jobs", get(list_jobs))
        .route("/api/jobs/{id}/cancel", post(cancel_job))
        .route("/api/jobs/{id}/answer", post(answer_job))
        .route("/api/tasks", get(shrimp_tasks))
        .route("/api/tasks/stream", get(events::shrimp_updates))
        .method_not_allowed_fallback(wrong_method)
        .route("/api", any(lost))
        .route("/api/", any(lost))
        .route("/api/{*rest}", any(lost))
        .layer((Extension(tools), DefaultBodyLimit::disable()))
        .with_state(service)
}

fn text(segment: Segment) -> Result<String> {
    segment.map(|Path(text)| text).map_err(|_| Error::invalid("path", "it is not UTF-8."))
}

async fn session(
    State(service): State<Service>,
    Extension(caller): Who,
    Extension(tools): Tools,
) -> Result<Answer, Answer> {
    let mut session = json!(service.board_session(&caller).await?);
    let callable = tools.visible_to(&caller).filter(|tool| tool.jobs != JobSupport::Required);
    session["tools"] = callable.map(|tool| tool.name).collect();
    Ok(Ok(session).into())
}

async fn call_tool(
    State(service): State<Service>,
    Extension(caller): Who,
    Extension(tools): Tools,
    name: Segment,
    arguments: Bytes,
) -> Result<Answer, Answer> {
    let tool = tools.find(&text(name)?, &caller)?;
    Ok(tool.call(&service, caller, body(&arguments)?).await.into())
}

async fn report_csv(
    State(service): State<Service>,
    Extension(caller): Who,
    Params(query): Params<GetReport>,
) -> Result<Answer, Answer> {
    let name = format!("service-report-{}-{}", query.date_from, query.date_to);
    Ok(Answer::csv(&name, service.report_csv(&caller, query).await?.into()))
}

async fn tasks_csv(
    State(service): State<Service>,
    Extension(caller): Who,
    Params(query): Params<ExportQuery>,
) -> Result<Answer, Answer> {
    Ok(Answer::csv("tasks", Body::from_stream(service.tasks_csv(&caller, query).await?.map_ok(|(bytes, _)| bytes))))
}

async fn projects(State(service): State<Service>, Extension(caller): Who) -> Answer {
    service.projects(&caller).await.map(|projects| json!({"projects": projects})).into()
}

async fn plan_task(
    State(service): State<Service>,
    Extension(caller): Who,
    Params(query): Params<TaskQuery>,
) -> Result<Answer, Answer> {
    let mut detail = json!(service.plan_detail(&caller, query).await?);
    let task = &detail["task"];
    let each = |list: &str, field: &str| -> Vec<_> {
        task[list].as_array().into_iter().flatten().map(|item| tree(&item[field])).collect()
    };
    let mut texts = json!({"comments": each("comments", "text"), "failedChecks": each("failedChecks", "feedback")});
    for field in ["description", "notes", "implementationGuide", "verificationCriteria", "analysisResult", "summary"] {
        texts[field] = tree(&task[field]);
    }
    detail["markdown"] = texts;
    Ok(Ok(detail).into())
}

fn tree(text: &Value) -> Value {
    json!(markdown::parse(text.as_str().unwrap_or_default()))
}

async fn list_jobs(
    State(service): State<Service>,
    Extension(caller): Who,
    Params(query): Params<JobQuery>,
) -> Result<Answer, Answer> {
    let mut list = json!(service.job_rows(&caller, query).await?);
    let jobs = list["jobs"].as_array_mut().into_iter().flatten();
    for question in jobs.filter_map(|job| job["questions"].as_array_mut()).flatten() {
        question["markdown"] = tree(&question["text"]);
    }
    Ok(Ok(list).into())
}

async fn cancel_job(State(service): State<Service>, Extension(caller): Who, id: Segment) -> Result<Answer, Answer> {
    let job = service.cancel_job(&caller, &text(id)?, Reach::Tenant).await?;
    Ok(Ok(json!({"id": job.id})).into())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct JobAnswer {
    question: String,
    content: Value,
}

async fn answer_job(
    State(service): State<Service>,
    Extension(caller): Who,
    id: Segment,
    given: Bytes,
) -> Result<Answer, Answer> {
    let (id, JobAnswer { question, content }) = (text(id)?, body(&given)?);
    let content = serde_json::from_value(content).map_err(|error| Error::invalid("content", error))?;
    let answer = jobs::Answer { by: caller.subject().clone(), content };
    service.answer_job(&caller, &id, [(question, answer)].into(), Reach::Tenant).await?;
    Ok(Ok(json!({"id": id})).into())
}

async fn shrimp_tasks(State(service): State<Service>, Extension(caller): Who) -> Result<Answer, Answer> {
    Ok(Answer::bare(StatusCode::OK, json!({"tasks": service.shrimp_tasks(&caller).await?})))
}
