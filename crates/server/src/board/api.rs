//! The routes under `/api`. Each calls the service, or a tool, once.

use std::sync::Arc;

use axum::{
    Extension, Router,
    body::{Body, Bytes},
    extract::{DefaultBodyLimit, Path, State, rejection::PathRejection},
    routing::{any, post},
};
use futures::TryStreamExt;
use http::{Method, StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use taskyard_core::{Code, Error, Result, Timestamp};
use taskyard_fleet::{GetReport, ServiceReport};
use taskyard_plans::TaskJson;
use taskyard_runtime::jobs;
use taskyard_service::{
    Service,
    auth::Caller,
    board::{
        ArchivePage, ArchiveQuery, Found, JobQuery, JobRows, Night, NightQuery, Overview, PlanQuery, Queue, QueueQuery,
        RemovalQuery, Reviews, Robots, Rows, SearchQuery, Session, TaskDetail, TaskQuery, Timeline, TimelineQuery,
        ZonesFile, ZonesRead,
    },
    fleet::ExportQuery,
    jobs::Reach,
    plans::{ProjectSummary, RemovalSummary},
    tools::{JobSupport, Object, Registry, schema},
};

use super::{
    events, markdown,
    routes::{Gives, Route, data},
    tokens, webhooks,
    wire::{Answer, Params, body, object},
};

pub const OPENAPI: &str = "/api/openapi.json";

/// The tools that take `if_updated_at`.
pub(super) const SEEN_BY: [&str; 3] = ["update_task", "verify_task", "delete_task"];

pub(super) type Who = Extension<Caller>;
type Tools = Extension<Arc<Registry>>;
pub(super) type Segment = Result<Path<String>, PathRejection>;

/// A route that answers with what a use case gives, which the compiler holds it to.
macro_rules! view {
    ($path:literal, $use_case:ident($($query:ty)?) -> $reply:ty, $summary:literal) => {
        Route::new(
            (Method::GET, $path),
            (stringify!($use_case), $summary),
            data::<$reply>(),
            view!(@handler $use_case, $reply $(, $query)?),
        )$(.query::<$query>())?
    };
    (@handler $use_case:ident, $reply:ty) => {
        async |State(service): State<Service>, Extension(caller): Who| {
            <Answer as From<Result<$reply>>>::from(service.$use_case(&caller).await)
        }
    };
    (@handler $use_case:ident, $reply:ty, $query:ty) => {
        async |State(service): State<Service>, Extension(caller): Who, Params(query): Params<$query>| {
            <Answer as From<Result<$reply>>>::from(service.$use_case(&caller, query).await)
        }
    };
}

/// All but the tools, which describe themselves.
pub(super) fn routes() -> Vec<Route> {
    let (get, post) = (|path| (Method::GET, path), |path| (Method::POST, path));
    let (csv, stream) = (|| Gives::Text("text/csv"), || Gives::Text("text/event-stream"));
    let own = [
        Route::new(
            get("/api/session"),
            ("session", "Who the token is, and what it may call."),
            data::<SessionReply>(),
            session,
        ),
        Route::new(
            get("/api/events"),
            ("changes", "A stream that says which areas to read again."),
            stream(),
            events::changes,
        ),
        view!("/api/fleet/overview", fleet_overview() -> Overview, "The fleet's counts, emergencies and pauses."),
        view!("/api/fleet/timeline", fleet_timeline(TimelineQuery) -> Timeline, "Some days' tasks and slots, by zone."),
        view!("/api/fleet/queue", fleet_queue(QueueQuery) -> Queue, "The pending tasks, each with why it waits."),
        view!("/api/fleet/plan", fleet_plan(NightQuery) -> Night, "Each robot's planned stops, and what will not fit."),
        view!("/api/fleet/robots", fleet_robots() -> Robots, "The robots that have worked in the last day."),
        view!("/api/fleet/report", service_report(GetReport) -> ServiceReport, "The service report."),
        Route::new(get("/api/fleet/report.csv"), ("report_csv", "The service report as CSV."), csv(), report_csv)
            .query::<GetReport>(),
        Route::new(get("/api/fleet/tasks.csv"), ("tasks_csv", "The fleet's tasks as CSV."), csv(), tasks_csv)
            .query::<ExportQuery>(),
        Route::new(
            post("/api/fleet/zones"),
            ("import_zones", "Add or change the zones of a CSV or JSON file."),
            data::<ZonesRead>(),
            import_zones,
        )
        .body::<ZonesFile>(),
        Route::new(
            get("/api/projects"),
            ("projects", "The projects, with their counts."),
            data::<Projects>(),
            projects,
        ),
        view!("/api/plan/tasks", plan_rows(PlanQuery) -> Rows, "A plan's tasks, in brief."),
        Route::new(
            get("/api/plan/task"),
            ("plan_detail", "A plan's task and its neighbours."),
            data::<DetailReply>(),
            plan_task,
        )
        .query::<TaskQuery>(),
        view!("/api/plan/archive", plan_archive(ArchiveQuery) -> ArchivePage, "What has been removed from a plan."),
        view!("/api/plan/removal", plan_removal(RemovalQuery) -> RemovalSummary, "A page of one removal's tasks."),
        view!("/api/plan/reviews", fresh_reviews() -> Reviews, "Waiting reviews that have no alert yet."),
        view!("/api/plan/search", search_elsewhere(SearchQuery) -> Found, "Matches in other projects and in archives."),
        Route::new(get("/api/jobs"), ("list_jobs", "The running jobs."), data::<JobRows>(), list_jobs)
            .query::<JobQuery>(),
        Route::new(post("/api/jobs/{id}/cancel"), ("cancel_job", "Cancel a job."), data::<JobReply>(), cancel_job),
        Route::new(
            post("/api/jobs/{id}/answer"),
            ("answer_job", "Answer a job's question."),
            data::<JobReply>(),
            answer_job,
        )
        .body::<JobAnswer>(),
        Route::new(
            get("/api/tasks"),
            ("shrimp_tasks", "A plan as Shrimp gives it, with no envelope."),
            Gives::Json(|| schema::of_output(ShrimpTasks::json_schema)),
            shrimp_tasks,
        ),
        Route::new(
            get("/api/tasks/stream"),
            ("shrimp_updates", "Shrimp's stream of updates."),
            stream(),
            events::shrimp_updates,
        ),
    ];
    own.into_iter().chain(webhooks::routes()).chain(tokens::routes()).collect()
}

/// The routes expect a [`Caller`] in each request's extensions, and a body that has already been bounded.
pub fn api(service: Service, tools: Arc<Registry>) -> Router {
    let lost = async || {
        Answer::failure(Error::new(
            Code::NotFound,
            "There is no such route. docs/api.md and /api/openapi.json list them.",
        ))
    };
    let wrong_method = async || {
        let error = "This route does not take that method. Read with GET, and call tools or act with POST.";
        let envelope = json!({"success": false, "data": null, "error": error, "error_code": Code::InvalidParam});
        Answer::bare(StatusCode::METHOD_NOT_ALLOWED, envelope)
    };
    let declared = routes().into_iter().fold(Router::new(), |router, route| router.route(route.path, route.handler));
    declared
        .route("/api/tools/{name}", post(call_tool))
        .method_not_allowed_fallback(wrong_method)
        .route("/api", any(lost))
        .route("/api/", any(lost))
        .route("/api/{*rest}", any(lost))
        .layer((Extension(tools), DefaultBodyLimit::disable()))
        .with_state(service)
}

pub(super) fn text(segment: Segment) -> Result<String> {
    segment.map(|Path(text)| text).map_err(|_| Error::invalid("path", "it is not UTF-8."))
}

#[derive(Serialize, JsonSchema)]
struct SessionReply {
    #[serde(flatten)]
    session: Session,
    /// Those that the token may call.
    tools: Vec<&'static str>,
}

async fn session(
    State(service): State<Service>,
    Extension(caller): Who,
    Extension(tools): Tools,
) -> Result<Answer, Answer> {
    let session = service.board_session(&caller).await?;
    let callable = tools.visible_to(&caller).filter(|tool| tool.jobs != JobSupport::Required);
    Ok(Ok(SessionReply { session, tools: callable.map(|tool| tool.name).collect() }).into())
}

#[derive(Deserialize)]
struct Seen {
    if_updated_at: Option<Timestamp>,
}

async fn call_tool(
    State(service): State<Service>,
    Extension(mut caller): Who,
    Extension(tools): Tools,
    name: Segment,
    Params(Seen { if_updated_at }): Params<Seen>,
    arguments: Bytes,
) -> Result<Answer, Answer> {
    let tool = tools.find(&text(name)?, &caller)?;
    let arguments = object(&arguments)?;
    if let Some(at) = if_updated_at {
        let task = arguments.get("taskId").and_then(Value::as_str).filter(|_| SEEN_BY.contains(&tool.name));
        let misplaced =
            || Error::invalid("if_updated_at", format_args!("it goes with a taskId of {}.", SEEN_BY.join(", ")));
        caller.seen = Some((task.ok_or_else(misplaced)?.into(), at));
    }
    Ok(tool.call(&service, caller, arguments).await.into())
}

async fn import_zones(State(service): State<Service>, Extension(caller): Who, given: Bytes) -> Result<Answer, Answer> {
    Ok(service.import_zones_file(&caller, body(&given)?).await.into())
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

#[derive(Serialize, JsonSchema)]
struct Projects {
    projects: Vec<ProjectSummary>,
}

async fn projects(State(service): State<Service>, Extension(caller): Who) -> Answer {
    service.projects(&caller).await.map(|projects| Projects { projects }).into()
}

#[derive(Serialize, JsonSchema)]
struct DetailReply {
    #[serde(flatten)]
    detail: TaskDetail,
    /// Each text of the task as a tree of harmless elements.
    markdown: Object,
}

async fn plan_task(
    State(service): State<Service>,
    Extension(caller): Who,
    Params(query): Params<TaskQuery>,
) -> Result<Answer, Answer> {
    let detail = service.plan_detail(&caller, query).await?;
    let task = json!(detail.task);
    let each = |list: &str, field: &str| -> Vec<_> {
        task[list].as_array().into_iter().flatten().map(|item| tree(&item[field])).collect()
    };
    let lists = [("comments", "text"), ("failedChecks", "feedback")];
    let mut markdown: Object = lists.into_iter().map(|(list, field)| (list.into(), each(list, field).into())).collect();
    for field in ["description", "notes", "implementationGuide", "verificationCriteria", "analysisResult", "summary"] {
        markdown.insert(field.into(), tree(&task[field]));
    }
    Ok(Ok(DetailReply { detail, markdown }).into())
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

#[derive(Serialize, JsonSchema)]
struct JobReply {
    id: String,
}

async fn cancel_job(State(service): State<Service>, Extension(caller): Who, id: Segment) -> Result<Answer, Answer> {
    let job = service.cancel_job(&caller, &text(id)?, Reach::Tenant).await?;
    Ok(Ok(JobReply { id: job.id.to_string() }).into())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct JobAnswer {
    question: String,
    #[schemars(with = "Object")]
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
    let refusal = service.pass_answers(&caller, &id, [(question, answer)].into(), Reach::Tenant).await?;
    Ok(refusal.map_or(Ok(JobReply { id }), Err).into())
}

#[derive(Serialize, JsonSchema)]
struct ShrimpTasks {
    /// Each as in Shrimp's `tasks.json`, with any other fields that it was imported with.
    #[schemars(with = "Vec<Object>")]
    tasks: Vec<TaskJson>,
}

async fn shrimp_tasks(State(service): State<Service>, Extension(caller): Who) -> Result<Answer, Answer> {
    Ok(Answer::bare(StatusCode::OK, ShrimpTasks { tasks: service.shrimp_tasks(&caller).await? }))
}
