//! Agents in stdio processes, of which two are never one agent, whatever they call themselves.

use std::sync::Arc;

use taskyard_core::{ProjectId, clip};

use super::{Agent, Draft, HistoryKind, Holder, Task};

const PLACE_BYTES: usize = 160;

/// A stdio process, and the agent in it if that has a name. It is stored as an [`Agent::Session`], one part to a
/// line: no session's id has a line break.
#[derive(Clone, Copy)]
pub struct Seat<'a> {
    pub process: &'a str,
    /// Its client and worktree, for people.
    pub place: &'a str,
    pub name: Option<&'a str>,
}

impl<'a> Seat<'a> {
    pub fn read(session: &'a str) -> Option<Self> {
        let mut lines = session.splitn(3, '\n');
        Some(Self { process: lines.next()?, place: lines.next()?, name: lines.next() })
    }

    pub fn written(self) -> Arc<str> {
        let place = clip(self.place, PLACE_BYTES);
        [self.process, &place].into_iter().chain(self.name).collect::<Vec<_>>().join("\n").into()
    }
}

impl Holder {
    pub fn seat(&self) -> Option<Seat<'_>> {
        match &self.agent {
            Agent::Session(session) => Seat::read(session),
            Agent::Named(_) | Agent::Unknown => None,
        }
    }
}

/// Ends the leases of a holder whose process is gone. Its tasks stay in progress, and the first to ask takes them on.
pub fn abandon(draft: &mut Draft<'_>, project: &ProjectId, holder: &Holder) {
    let plan = draft.plan(project).clone();
    for (_, held) in plan.held_by(holder) {
        let mut task = Task { hold: None, lapsed: held.hold.clone(), ..Task::clone(held) };
        task.record(draft, holder, HistoryKind::Lapsed);
        draft.put(task);
    }
}
