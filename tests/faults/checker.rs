//! Judges a recorded history. It knows nothing of how the history was made.

use std::collections::{BTreeSet, HashMap, HashSet};

/// A task as some reply showed it.
#[derive(Clone, Debug)]
pub struct Seen {
    pub id: String,
    /// The tenant that its zone belongs to.
    pub owner: usize,
    /// 0 for pending, up to 3 for completed.
    pub step: usize,
    pub robot: Option<String>,
    /// Its schedule and start, if it was generated.
    pub occurrence: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Call {
    Create,
    Generate,
    Claim,
    Advance,
    /// Of one task. If the reply shows none, it said `NOT_FOUND`.
    Get(String),
    List,
}

/// A call that was answered. `sent` and `answered` come from one counter that all clients share.
#[derive(Clone, Debug)]
pub struct Event {
    pub tenant: usize,
    pub call: Call,
    pub sent: u64,
    pub answered: u64,
    pub tasks: Vec<Seen>,
}

#[derive(Clone, Debug, Default)]
pub struct History {
    pub events: Vec<Event>,
    /// Every tenant's tasks, read after the faults had ended.
    pub stored: Vec<Seen>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    LostWrite,
    DoubleClaim,
    DoubleGeneration,
    StaleRead,
    CrossTenant,
}

/// Each fault, with the task that shows it.
pub fn check(History { events, stored }: &History) -> BTreeSet<(Fault, String)> {
    let mut faults = BTreeSet::new();
    let mut report = |fault, id: &str| _ = faults.insert((fault, id.to_owned()));
    let shown = || events.iter().flat_map(|event| event.tasks.iter().map(move |task| (event, task)));

    let final_steps: HashMap<_, _> = stored.iter().map(|task| (&task.id, task.step)).collect();
    let mut sightings: HashMap<_, Vec<_>> = HashMap::new();
    for (event, task) in shown() {
        // Whatever any reply showed was committed, so a read counts as an acknowledgement too.
        if final_steps.get(&task.id) < Some(&task.step) {
            report(Fault::LostWrite, &task.id);
        }
        if task.owner != event.tenant {
            report(Fault::CrossTenant, &task.id);
        }
        sightings.entry((event.tenant, &task.id)).or_default().push((event.answered, task.step));
    }

    let (mut robots, mut makers) = (HashMap::new(), HashMap::new());
    for task in shown().map(|(_, task)| task).chain(stored) {
        if task.robot.as_ref().is_some_and(|robot| *robots.entry(&task.id).or_insert(robot) != robot) {
            report(Fault::DoubleClaim, &task.id);
        }
        if task.occurrence.as_ref().is_some_and(|slot| **makers.entry(slot).or_insert(&task.id) != task.id) {
            report(Fault::DoubleGeneration, &task.id);
        }
    }
    let mut announced = HashSet::new();
    for (_, task) in shown().filter(|(event, task)| event.call == Call::Generate && !announced.insert(task.id.clone()))
    {
        report(Fault::DoubleGeneration, &task.id);
    }

    for event in events {
        let missing = match &event.call {
            Call::Get(id) if event.tasks.is_empty() => Some((id, None)),
            _ => None,
        };
        for (id, step) in event.tasks.iter().map(|task| (&task.id, Some(task.step))).chain(missing) {
            let earlier = sightings.get(&(event.tenant, id)).into_iter().flatten().filter(|(at, _)| *at < event.sent);
            if step < earlier.map(|(_, step)| *step).max() {
                report(Fault::StaleRead, id);
            }
        }
    }
    faults
}
