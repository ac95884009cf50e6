//! What can happen to a job.

use schemars::JsonSchema;
use serde::Serialize;
use taskyard_core::{Draft, Stream, event_types};
use uuid::Uuid;

use super::{Job, State};

event_types! {
    JobEvent {
        "job.started" => Started(JobFacts),
        "job.answered" => Answered(JobFacts),
        "job.completed" => Completed(JobFacts),
        "job.failed" => Failed(JobFacts),
        "job.cancelled" => Cancelled(JobFacts),
        "job.expired" => Expired(JobFacts),
    }
}

#[derive(Serialize, JsonSchema)]
pub struct JobFacts {
    pub job_id: Uuid,
    pub tool: String,
}

impl JobEvent {
    pub fn facts_of_job(&self) -> &JobFacts {
        let (Self::Started(job)
        | Self::Answered(job)
        | Self::Completed(job)
        | Self::Failed(job)
        | Self::Cancelled(job)
        | Self::Expired(job)) = self;
        job
    }
}

pub(super) fn emit(draft: &mut Draft<State>, job: &Job, event: fn(JobFacts) -> JobEvent) {
    let facts = JobFacts { job_id: job.id, tool: job.tool.clone() };
    draft.emit(Stream::Jobs(job.owner.subject.clone()), draft.author(), event(facts));
}
