//! The steps before there are tasks, and what a project remembers of them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use taskyard_core::{ProjectId, Result};
use taskyard_plans::{
    Detail, Project, TaskView, at_least, key_prefix,
    project::{Catalog, Research, Thought},
    work::notes,
};

use super::{
    Reader, StatusFilter, merged,
    replies::{Speaks, guided},
    shelf::Shelf,
    views,
};
use crate::{Scan, Service, auth::Caller};

const RELATED_SHOWN: usize = 5;
const EXISTING_SHOWN: usize = 30;
const THOUGHTS_SHOWN: usize = 3;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct PlanArgs {
    /// The goal and its background.
    #[schemars(length(min = 10), extend("x-text" = true))]
    pub description: String,
    /// Constraints to meet.
    #[schemars(extend("x-text" = true))]
    pub requirements: Option<String>,
    /// Also list the tasks already planned.
    pub existing_tasks_reference: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct AnalyzeArgs {
    #[schemars(length(min = 10), extend("x-text" = true))]
    pub summary: String,
    /// Your first design, in outline.
    #[schemars(length(min = 50), extend("x-text" = true))]
    pub initial_concept: String,
    /// When you are revising one.
    #[schemars(extend("x-text" = true))]
    pub previous_analysis: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReflectArgs {
    #[schemars(length(min = 10), extend("x-text" = true))]
    pub summary: String,
    #[schemars(length(min = 100), extend("x-text" = true))]
    pub analysis: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ThoughtArgs {
    #[schemars(extend("x-text" = true))]
    pub thought: String,
    #[schemars(range(min = 1))]
    pub thought_number: u32,
    /// An estimate.
    #[schemars(range(min = 1))]
    pub total_thoughts: u32,
    pub next_thought_needed: bool,
    /// Such as Analysis or Conclusion.
    pub stage: String,
    pub tags: Option<Vec<String>>,
    pub axioms_used: Option<Vec<String>>,
    pub assumptions_challenged: Option<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct ResearchArgs {
    #[schemars(length(min = 5))]
    pub topic: String,
    /// Findings so far. Default: those stored for the topic.
    #[schemars(extend("x-text" = true))]
    pub previous_state: Option<String>,
    /// What you are doing or have just found.
    #[schemars(extend("x-text" = true))]
    pub current_state: String,
    #[schemars(extend("x-text" = true))]
    pub next_steps: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RulesArgs {
    /// The whole text, replacing what is stored.
    #[schemars(extend("x-text" = true))]
    pub rules: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct GuidanceReply {
    pub guidance: String,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct PlanReply {
    /// Finished tasks, in the plan or its archive, that resemble the description.
    pub related: Vec<TaskView>,
    pub guidance: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct RulesReply {
    pub rules: Option<String>,
    pub guidance: String,
}

impl Speaks for PlanArgs {}
impl Speaks for AnalyzeArgs {}
impl Speaks for ReflectArgs {}
impl Speaks for ThoughtArgs {}
impl Speaks for ResearchArgs {}
impl Speaks for RulesArgs {}

guided!(GuidanceReply, PlanReply, RulesReply);

impl Service {
    pub(crate) async fn plan_task(&self, caller: &Caller, args: PlanArgs) -> Result<PlanReply> {
        at_least("description", &args.description, 10)?;
        let plan = self.read_plan(caller).await?;
        let (description, shown) =
            (args.description.clone(), if args.existing_tasks_reference == Some(true) { EXISTING_SHOWN } else { 0 });
        let recall = move |reader: &mut Reader| {
            let hits = reader.resembling(&description)?;
            let related = reader.views(&hits[..hits.len().min(RELATED_SHOWN)], Detail::Whole)?;
            let (completed, _) = match shown {
                0 => Default::default(),
                _ => reader.list(StatusFilter::Completed.into(), 0, shown)?,
            };
            Ok((related, views(reader.plan(), &completed, Detail::Brief)))
        };
        let (related, completed) = self.look(caller, plan.clone(), recall).await?;
        let thoughts = self.scan::<Thought>(caller, latest_thoughts(&caller.project)).await?;
        let mut research: Vec<Research> = Vec::new();
        for key in plan.project().map(|project| &project.recent_research[..]).unwrap_or_default() {
            research.extend(self.stored(caller, key.clone()).await?);
        }
        let pending = views(&plan, plan.tasks().filter(|task| !task.is_completed()).take(shown), Detail::Brief);
        let values = json!({
            "related": related,
            "counts": plan.counts(),
            "pendingTasks": pending,
            "completedTasks": completed,
            "rules": plan.rules(),
            "research": research,
            "thoughts": thoughts.iter().rev().collect::<Vec<_>>(),
            "thinking": self.0.guidance.load().suggests_thinking(),
        });
        Ok(PlanReply { guidance: self.guide("plan_task", merged(json!(args), values))?, related })
    }

    pub(crate) async fn analyze_task(&self, caller: &Caller, args: AnalyzeArgs) -> Result<GuidanceReply> {
        at_least("summary", &args.summary, 10)?;
        at_least("initialConcept", &args.initial_concept, 50)?;
        self.read_plan(caller).await?;
        Ok(GuidanceReply { guidance: self.guide("analyze_task", json!(args))? })
    }

    pub(crate) async fn reflect_task(&self, caller: &Caller, args: ReflectArgs) -> Result<GuidanceReply> {
        at_least("summary", &args.summary, 10)?;
        at_least("analysis", &args.analysis, 100)?;
        self.read_plan(caller).await?;
        Ok(GuidanceReply { guidance: self.guide("reflect_task", json!(args))? })
    }

    pub(crate) async fn process_thought(&self, caller: &Caller, args: ThoughtArgs) -> Result<GuidanceReply> {
        at_least("thought", &args.thought, 1)?;
        self.write_plan(caller, None, move |service, tx, cx| {
            let project = Project::open(&tx.plans(), cx.project, cx.limits)?;
            let earlier = tx.scan::<Thought>(latest_thoughts(cx.project))?;
            let args = args.clone();
            let thought = Thought {
                project: cx.project.clone(),
                position: Catalog::change(&mut tx.plans(), cx.project, Catalog::next_serial),
                at: tx.now(),
                by: cx.by.to_string(),
                thought: args.thought,
                number: args.thought_number,
                total: args.total_thoughts.max(args.thought_number),
                more_needed: args.next_thought_needed,
                stage: args.stage,
                tags: args.tags.unwrap_or_default(),
                axioms_used: args.axioms_used.unwrap_or_default(),
                assumptions_challenged: args.assumptions_challenged.unwrap_or_default(),
            };
            let values = json!({
                "thoughtNumber": thought.number,
                "totalThoughts": thought.total,
                "axioms_used": thought.axioms_used,
                "assumptions_challenged": thought.assumptions_challenged,
                "earlier": earlier.iter().rev().collect::<Vec<_>>(),
            });
            let guidance = service.guide("process_thought", merged(json!(thought), values))?;
            notes::save_thought(&mut tx.plans(), project, thought);
            Ok(GuidanceReply { guidance })
        })
        .await
    }

    pub(crate) async fn research_mode(&self, caller: &Caller, args: ResearchArgs) -> Result<GuidanceReply> {
        at_least("topic", &args.topic, 5)?;
        self.write_plan(caller, None, move |service, tx, cx| {
            let project = Project::open(&tx.plans(), cx.project, cx.limits)?;
            let stored = tx.get::<Research>(&Research::key_of(cx.project, &args.topic))?;
            // Shrimp's default is "", so a blank one asks for what is stored too.
            let given = args.previous_state.clone().filter(|state| !state.trim().is_empty());
            let stored = stored.filter(|_| given.is_none());
            let research = Research {
                project: cx.project.clone(),
                topic: args.topic.clone(),
                previous_state: given.or_else(|| stored.as_ref()?.findings(cx.limits.text_bytes)),
                current_state: args.current_state.clone(),
                next_steps: args.next_steps.clone(),
                updated_at: tx.now(),
            };
            let values = json!({"stored": stored, "time": tx.now()});
            let guidance = service.guide("research_mode", merged(json!(research), values))?;
            notes::save_research(&mut tx.plans(), project, research);
            Ok(GuidanceReply { guidance })
        })
        .await
    }

    pub(crate) async fn init_project_rules(&self, caller: &Caller, args: RulesArgs) -> Result<RulesReply> {
        self.write_plan(caller, None, move |service, tx, cx| {
            if let Some(rules) = &args.rules {
                let project = Project::open(&tx.plans(), cx.project, cx.limits)?;
                notes::set_rules(&mut tx.plans(), project, rules.clone());
            }
            let rules = tx.state().plans.plan(cx.project).rules().map(str::to_owned);
            let guidance =
                service.guide("init_project_rules", json!({"rules": rules, "saved": args.rules.is_some()}))?;
            Ok(RulesReply { rules, guidance })
        })
        .await
    }
}

fn latest_thoughts(project: &ProjectId) -> Scan {
    Scan { descending: true, ..Scan::prefix(key_prefix(project), THOUGHTS_SHOWN) }
}
