//! What a robot hands in to show that it did the work.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Draft, Error, Record, Result, excerpt};
use url::Url;

use crate::{State, Status, TaskId};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    /// Square metres cleaned.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 10_000_000))]
    pub area_m2: Option<f64>,
    /// Litres of water used.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 1_000_000))]
    pub water_l: Option<f64>,
    /// An http or https link to the robot's own report.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 2000))]
    pub report_url: Option<String>,
    /// Anything else.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 2000), extend("x-text" = true))]
    pub notes: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Proof {
    /// With completed or failed: proof of what was done.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
}

#[derive(Serialize, Deserialize)]
pub struct KeptEvidence {
    task_id: TaskId,
    pub evidence: Evidence,
}

impl Record for KeptEvidence {
    const KIND: &'static str = "fleet_evidence";

    fn key(&self) -> String {
        self.task_id.to_string()
    }

    fn is_live(&self) -> bool {
        false
    }
}

impl Proof {
    /// The same without evidence that says nothing, or why it cannot go with a report of `status`.
    pub fn checked(&self, status: Status) -> Result<Self> {
        let evidence = self.evidence.clone().filter(|evidence| *evidence != Evidence::default());
        let is_web = |text: &&str| Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
        if let Some(link) = evidence.as_ref().and_then(|it| it.report_url.as_deref()).filter(|link| !is_web(link)) {
            let problem = format!("{} is not a web address. Start it with https://.", excerpt(link));
            return Err(Error::invalid("evidence.report_url", problem));
        }
        if evidence.is_some() && !matches!(status, Status::Completed | Status::Failed) {
            return Err(Error::invalid("evidence", "it goes only with completed or failed. Send it with that report."));
        }
        Ok(Self { evidence })
    }

    pub fn keep(&self, draft: &mut Draft<State>, task_id: TaskId) {
        if let Some(evidence) = self.evidence.clone() {
            draft.put_cold(KeptEvidence { task_id, evidence });
        }
    }
}
