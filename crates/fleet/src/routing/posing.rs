//! From records to the solver's numbers: what work is worth, and who can do it.

use std::{collections::HashMap, sync::Arc};

use taskyard_core::Timestamp;

use super::solver::{Crew, Problem, Request, Worker};
use crate::{
    fitness::Demand,
    ids::{RobotId, ScheduleId, ZoneId},
    records::{Needs, Schedule, Target, Task, TaskType, Window},
    state::State,
    travel::MINUTE,
};

/// The most requests in one problem, and of one zone.
const MOST_REQUESTS: usize = 10_000;
const MOST_IN_A_ZONE: usize = 256;
/// Of the work that has no end, the most for each robot that can do it.
const OPEN_ENDED: usize = 16;
const WEEK: i64 = 7 * 24 * 60 * MINUTE;

/// A piece of work that wants a robot.
#[derive(Clone)]
pub(crate) struct Piece {
    pub work: Target,
    pub zone: ZoneId,
    pub task_type: TaskType,
    pub priority: u8,
    /// If it was or will be generated.
    pub slot: Option<(ScheduleId, Window)>,
    pub not_before: Timestamp,
    pub release: Timestamp,
    /// The last start that ends in its window, if it has one that it can still fit in.
    pub latest: Option<Timestamp>,
    pub duration: i64,
    pub has_estimate: bool,
    pub needs: Option<Arc<Needs>>,

    /// The robot that a dispatcher has assigned.
    pub booked: Option<RobotId>,
}

impl Piece {
    pub(crate) fn needs(&self) -> &Needs {
        self.needs.as_deref().unwrap_or(Needs::NONE)
    }
}

impl State {
    pub(crate) fn piece_of_task(&self, task: &Task, now: Timestamp) -> Piece {
        let (release, duration) = (task.due_at(), task.duration());
        let by_guess = task.scheduled_end.map(|end| Timestamp::from_millis(end.millis() - duration));
        let by_guess = by_guess.filter(|last| *last > release.max(now) && task.task_type != TaskType::Emergency);
        Piece {
            work: Target::Task(task.task_id),
            zone: task.zone_id.clone(),
            task_type: task.task_type,
            priority: task.priority,
            slot: task.schedule_id.zip(task.generated_for.and(task.window())),
            not_before: now,
            release,
            latest: task.start_by().or(by_guess),
            duration,
            has_estimate: task.estimated_duration.is_some(),
            needs: task.needs.clone(),
            booked: None,
        }
    }

    /// `needs` are the schedule's, which its slots share.
    pub(crate) fn piece_of_slot(
        &self,
        (schedule, needs): (&Schedule, &Option<Arc<Needs>>),
        window: Window,
        not_before: Timestamp,
    ) -> Piece {
        let duration = i64::from(schedule.estimated_duration) * MINUTE;
        let latest = Timestamp::from_millis(window.end.millis() - duration);
        Piece {
            work: Target::Slot(schedule.schedule_id, window.start),
            zone: schedule.zone_id.clone(),
            task_type: schedule.task_type,
            priority: schedule.priority,
            slot: Some((schedule.schedule_id, window)),
            not_before,
            release: window.start,
            latest: (latest >= window.start && schedule.task_type != TaskType::Emergency).then_some(latest),
            duration,
            has_estimate: true,
            needs: needs.clone(),

            booked: None,
        }
    }

    pub(crate) fn demand_of<'a>(&'a self, piece: &'a Piece) -> Demand<'a> {
        self.demand_in(&piece.zone, piece.needs(), if piece.has_estimate { piece.duration } else { 0 })
    }

    /// The problem, with instants counted from `origin`, and the piece of each request. Pieces come the most urgent
    /// first, and those that no robot can do or that there is no room for are left out.
    pub(crate) fn pose(
        &self,
        workers: Vec<Worker>,
        mut crew_for: impl FnMut(&Piece) -> Crew,

        pieces: impl Iterator<Item = Piece>,
        origin: Timestamp,
    ) -> (Problem, Vec<Piece>) {
        let mut problem = Problem { ways: self.ways(), workers, requests: vec![], crews: vec![], former: vec![] };
        let (mut posed, mut crews) = (Vec::new(), HashMap::new());
        let mut zones = HashMap::<ZoneId, (usize, Vec<usize>)>::new();
        for piece in pieces {
            let known = (crews.len(), zones.len());
            let (zone, mates) = zones.entry(piece.zone.clone()).or_insert((known.1, Vec::new()));
            let Some(members) = (mates.len() < MOST_IN_A_ZONE).then(|| crew_for(&piece)).filter(|it| !it.is_empty())
            else {
                continue;
            };
            let (crew, open_ended) = crews.entry(members).or_insert_with_key(|members| {
                problem.crews.push(members.clone());
                (known.0, 0)
            });
            *open_ended += usize::from(piece.latest.is_none() && piece.slot.is_none());
            if piece.latest.is_none() && piece.slot.is_none() && *open_ended > OPEN_ENDED * problem.crews[*crew].len() {
                continue;
            }
            mates.push(posed.len());
            problem.requests.push(self.request(&piece, (*zone, *crew), origin));
            posed.push(piece);
            if posed.len() == MOST_REQUESTS {
                break;
            }
        }
        for (request, piece) in problem.requests.iter_mut().zip(&posed) {
            let Some((schedule, window)) = piece.slot.filter(|_| request.zone.is_some()) else { continue };
            let earlier = Vec::from_iter(self.predecessors(schedule));
            if earlier.is_empty() {
                continue;
            }
            let goes_first = |mate: &usize| {
                let is_earlier = |(its, its_window): (_, Window)| earlier.contains(&its) && its_window.overlaps(window);
                posed[*mate].task_type != TaskType::Emergency && posed[*mate].slot.is_some_and(is_earlier)
            };
            request.after = zones[&piece.zone].1.iter().copied().filter(goes_first).collect();
        }
        (problem, posed)
    }

    fn request(&self, piece: &Piece, (zone, crew): (usize, usize), origin: Timestamp) -> Request {
        let since = |at: Timestamp| at.millis() - origin.millis();
        let (is_emergency, urgency) = (piece.task_type == TaskType::Emergency, 10 - u32::from(piece.priority.min(10)));
        // Each step of priority doubles the worth. The least is worth four hours of travel.
        let (penalty, length) = ((240 * MINUTE) << urgency, piece.duration / MINUTE);
        // Haste in proportion to length does not put short work first.
        let (penalty, haste) = match piece.latest {
            _ if is_emergency || piece.booked.is_some() => (penalty << 12, 1 << 20),
            // It only draws work forward into idle time, which leaves room for what goes wrong.
            Some(_) => (penalty, (length / 8).max(1)),
            // At the default priority and length, two minutes of waiting are as bad as one of travel.
            None => (penalty, ((length.min(120) << urgency) / 2).max(1)),
        };
        let (not_before, release) = (since(piece.not_before), since(piece.release));
        let slot_end = piece.slot.filter(|_| !is_emergency).map(|(_, window)| window.end);
        Request {
            zone: (!is_emergency).then_some(zone),
            floor: self.floor_of(&piece.zone),
            not_before,
            release,
            latest: piece.latest.or(slot_end).map_or(release.max(not_before) + WEEK, since),
            duration: piece.duration,
            penalty,
            haste,
            crew,
            after: Vec::new(),
        }
    }
}
