//! A plan's indexes give what a plain reading of its tasks gives, in whatever order records arrive.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use proptest::{prelude::*, test_runner::RngSeed};
use taskyard_core::{Keeps, ProjectId, Timestamp};
use taskyard_plans::{Counts, Hold, Holder, State, Status, Task, TaskId, key};

const TASKS: u64 = 10;

fn id(n: u64) -> TaskId {
    n.to_string().parse().unwrap()
}

/// A version of task `n`. It depends only on lower numbers, which keeps the graph free of cycles.
fn version(n: u64, kind: u8, priority: u8, links: u16) -> Task {
    let mut task = Task::new(ProjectId::default(), n, id(n), n.to_string(), Timestamp::default());
    task.priority = priority;
    task.dependencies = (0..n).filter(|other| links >> other & 1 == 1).map(id).collect();
    match kind {
        0 | 1 => task.status = Status::Completed,
        2 => task.blocked_reason = Some("no".into()),
        3 => {
            let holder = Holder::new("ann".parse().unwrap(), None, None);
            (task.status, task.hold) = (Status::InProgress, Some(Hold::new(holder, n as u32, Timestamp::default())));
        }
        _ => {}
    }
    task
}

fn chain(tasks: &BTreeMap<TaskId, Task>, id: &TaskId) -> usize {
    let behind = tasks.values().filter(|task| !task.is_completed() && task.dependencies.contains(id));
    behind.map(|task| 1 + chain(tasks, &task.id)).max().unwrap_or(0)
}

fn priority(tasks: &BTreeMap<TaskId, Task>, of: &Task) -> u8 {
    let behind = tasks.values().filter(|task| !task.is_completed() && task.dependencies.contains(&of.id));
    behind.map(|task| priority(tasks, task)).fold(of.priority, u8::min)
}

fn assert_agrees(state: &State, tasks: &BTreeMap<TaskId, Task>) {
    let met = |task: &Task| task.dependencies.iter().all(|id| tasks.get(id).is_some_and(Task::is_completed));
    let with_status = |status| tasks.values().filter(move |task| task.status == status);
    let mut ready: Vec<_> =
        with_status(Status::Pending).filter(|task| task.blocked_reason.is_none() && met(task)).collect();
    ready.sort_by_key(|task| (priority(tasks, task), Reverse(chain(tasks, &task.id)), task.position));
    let counts = Counts {
        total: tasks.len(),
        ready: ready.len(),
        blocked: with_status(Status::Pending).count() - ready.len(),
        running: with_status(Status::InProgress).count(),
        completed: with_status(Status::Completed).count(),
        ..Counts::default()
    };

    let plan = state.plan(&ProjectId::default());
    assert_eq!(plan.startable(&|_| true, usize::MAX).into_iter().map(Arc::as_ref).collect::<Vec<_>>(), ready);
    assert_eq!(plan.counts(), counts);
    assert_eq!(state.next_due(), tasks.values().filter_map(|task| Some(task.hold.as_ref()?.lease.until)).min());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_run_of_writes_leaves_the_indexes_right(
        writes in prop::collection::vec((0..TASKS, 0..9_u8, 1..3_u8, any::<[u16; 2]>(), any::<bool>()), 1..60),
    ) {
        let (mut state, mut tasks) = (State::default(), BTreeMap::new());
        let mut snapshots = Vec::new();
        for (n, kind, priority, links, look) in writes {
            if kind == 8 {
                Keeps::<Task>::remove(&mut state, &key(&ProjectId::default(), n));
                tasks.remove(&id(n));
            } else {
                let task = version(n, kind, priority, links[0] & links[1]);
                state.insert(Arc::new(task.clone()));
                tasks.insert(id(n), task);
            }
            if look {
                assert_agrees(&state, &tasks);
            } else {
                snapshots.push((state.clone(), tasks.clone()));
            }
        }
        snapshots.iter().for_each(|(state, tasks)| assert_agrees(state, tasks));
    }
}
