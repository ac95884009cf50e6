//! The tools that the conformance suite's Tasks scenarios call. They run on the product's own job engine.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use taskyard_core::{Code, Error, Result, Timestamp};
use taskyard_runtime::jobs::{Answers, Question, Questions};
use taskyard_service::{
    Attempt, Outlook, Service, State, Tx, Wait,
    auth::{Access, Caller},
    tools::{Effect, Registry, Tool},
};

const NAMES: [&str; 6] =
    ["slow_compute", "failing_job", "protocol_error_job", "confirm_delete", "multi_input", "test_tool_with_task"];

/// The product's tools and the fixtures.
pub fn registry() -> Registry {
    fn job<const KIND: usize>() -> Tool {
        Tool::waiting::<Fixture<KIND>>(Access::PlansRead, Effect::Reads, "A fixture.")
    }
    let mut tools = Registry::standard_tools();
    tools.push(Tool::new("greet", Access::PlansRead, Effect::Reads, "A fixture.", greet));
    tools.extend([job::<0>(), job::<2>()]);
    tools.extend([job::<1>(), job::<3>(), job::<4>(), job::<5>()].map(Tool::only_as_job));
    Registry::new(tools)
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Said {
    guidance: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Greeting {
    name: String,
}

async fn greet(_: &Service, _: &Caller, Greeting { name }: Greeting) -> Result<Said> {
    Ok(Said { guidance: format!("Hello, {name}!") })
}

/// The arguments of the tool `NAMES[KIND]`.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Fixture<const KIND: usize> {
    seconds: Option<u32>,
    label: Option<String>,
    filename: Option<String>,
    #[schemars(skip)]
    ready_at: Option<Timestamp>,
}

impl<const KIND: usize> Wait for Fixture<KIND> {
    const NAME: &'static str = NAMES[KIND];

    type Reply = Said;

    async fn prepare(self, service: &Service, _: &Caller) -> Result<Self> {
        Ok(Self { ready_at: Some(service.now() + Duration::from_secs(self.seconds.unwrap_or(0).into())), ..self })
    }

    fn patience(&self) -> Option<Duration> {
        None
    }

    fn outlook(&self, _: &Caller, _: &State, now: Timestamp) -> Outlook {
        match self.ready_at {
            Some(ready_at) if now < ready_at => {
                Outlook::Waiting { until: Some(ready_at), message: "Computing.".into(), progress: None }
            }
            _ => Outlook::Ready,
        }
    }

    fn ask(&self, _: &Caller, _: &mut Tx) -> Result<Questions> {
        let keys: &[&str] = match Self::NAME {
            "confirm_delete" => &["confirm"],
            "multi_input" => &["first", "second"],
            _ => &[],
        };
        let form = json!({"type": "object", "properties": {"confirm": {"type": "boolean"}}});
        Ok(keys
            .iter()
            .map(|key| (key.to_string(), Question { message: "Go on?".into(), form: form.clone(), task_name: None }))
            .collect())
    }

    fn attempt(&self, service: &Service, caller: &Caller, tx: &mut Tx) -> Result<Attempt<Said>> {
        self.attempt_with(service, caller, &Answers::new(), tx)
    }

    fn attempt_with(&self, _: &Service, caller: &Caller, answers: &Answers, tx: &mut Tx) -> Result<Attempt<Said>> {
        let label = self.label.as_deref().unwrap_or("Done");
        let said = Said { guidance: format!("{label}, with {} answers.", answers.len()) };
        match Self::NAME {
            _ if self.outlook(caller, tx.state(), tx.now()) != Outlook::Ready => Ok(Attempt::NotYet(said)),
            "failing_job" => Err(Error::new(Code::InvalidState, "This job always fails.")),
            "protocol_error_job" => panic!("this job always panics"),
            _ => Ok(Attempt::Done(said)),
        }
    }
}
