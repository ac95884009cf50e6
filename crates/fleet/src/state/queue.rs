//! The pending tasks, in order of urgency.
//!
//! A *lane* is the tasks of one zone, type, needs and priority, by due time. Whatever keeps a robot from a lane's first
//! task (not due, zone busy, wrong type) keeps it from the rest, so a claim looks at first tasks alone, and its cost
//! does not grow with the queue.

use std::{cmp::Reverse, collections::BinaryHeap, iter, ops::RangeInclusive, sync::Arc};

use taskyard_core::{OrdMap, OrdSet, Timestamp};

use crate::{
    ids::{TaskId, ZoneId},
    records::{Needs, Task, TaskType},
};

/// A task's place in the pending order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    priority: u8,
    pub due: Timestamp,
    created: Timestamp,
    pub id: TaskId,
}

impl Rank {
    pub(crate) fn of(task: &Task) -> Self {
        Self { priority: task.priority, due: task.due_at(), created: task.created_at, id: task.task_id }
    }

    fn before_all(priority: u8) -> Self {
        Self { priority, due: Timestamp::MIN, created: Timestamp::MIN, id: TaskId::MIN }
    }

    fn after_all(priority: u8) -> Self {
        Self { priority, due: Timestamp::MAX, created: Timestamp::MAX, id: TaskId::MAX }
    }
}

/// A task in its lane.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub zone: ZoneId,
    pub task_type: TaskType,
    pub needs: Option<Arc<Needs>>,
    pub rank: Rank,
}

impl Place {
    pub(crate) fn of(task: &Task) -> Self {
        Self { zone: task.zone_id.clone(), task_type: task.task_type, needs: task.needs.clone(), rank: Rank::of(task) }
    }

    fn at(&self, rank: Rank) -> Self {
        Self { rank, ..self.clone() }
    }

    fn shares_lane(&self, other: &Self) -> bool {
        (self.task_type, self.rank.priority, &self.zone) == (other.task_type, other.rank.priority, &other.zone)
            && self.needs == other.needs
    }
}

/// Where the tasks of a lane are, and what they ask of a robot.
type Demand = (ZoneId, Option<Arc<Needs>>);

#[derive(Clone, Default)]
pub(crate) struct Queue {
    order: OrdSet<Rank>,
    lanes: OrdSet<Place>,
    /// The first task of each lane whose zone is not shut.
    heads: OrdMap<(TaskType, Rank), Demand>,
    /// Zones that are paused or inactive.
    shut: OrdSet<ZoneId>,
}

impl Queue {
    pub(crate) fn len(&self) -> usize {
        self.order.len()
    }

    pub(crate) fn insert(&mut self, place: Place) {
        let head = self.head_of(&place).map(|head| head.rank);
        if head.is_none_or(|head| place.rank < head) {
            self.replace_head(&place, head, Some(place.rank));
        }
        self.order.insert(place.rank);
        self.lanes.insert(place);
    }

    pub(crate) fn remove(&mut self, place: &Place) {
        self.order.remove(&place.rank);
        self.lanes.remove(place);
        let head = self.head_of(place).map(|head| head.rank);
        if head.is_none_or(|head| place.rank < head) {
            self.replace_head(place, Some(place.rank), head);
        }
    }

    fn head_of(&self, place: &Place) -> Option<&Place> {
        self.lanes.get_next(&place.at(Rank::before_all(place.rank.priority))).filter(|head| head.shares_lane(place))
    }

    fn replace_head(&mut self, lane: &Place, old: Option<Rank>, new: Option<Rank>) {
        if let Some(old) = old {
            self.heads.remove(&(lane.task_type, old));
        }
        if let Some(new) = new.filter(|_| !self.shut.contains(&lane.zone)) {
            self.heads.insert((lane.task_type, new), (lane.zone.clone(), lane.needs.clone()));
        }
    }

    pub(crate) fn set_shut(&mut self, zone: &ZoneId, shut: bool) {
        let changed = if shut { self.shut.insert(zone.clone()).is_none() } else { self.shut.remove(zone).is_some() };
        if changed {
            for head in self.heads_in(zone).cloned().collect::<Vec<_>>() {
                self.replace_head(&head, Some(head.rank), Some(head.rank));
            }
        }
    }

    pub(crate) fn is_shut(&self, zone: &ZoneId) -> bool {
        self.shut.contains(zone)
    }

    pub(crate) fn shut_zones(&self) -> impl Iterator<Item = &ZoneId> {
        self.shut.iter()
    }

    /// The first task of each of a zone's lanes.
    pub(crate) fn heads_in<'a>(&'a self, zone: &'a ZoneId) -> impl Iterator<Item = &'a Place> {
        let first = Place { zone: zone.clone(), task_type: TaskType::ALL[0], needs: None, rank: Rank::before_all(0) };
        let next = |head: &&Place| self.lanes.get_next(&head.at(Rank::after_all(head.rank.priority)));
        iter::successors(self.lanes.get_next(&first), next).take_while(move |head| head.zone == *zone)
    }

    /// The first task of each open lane of one type, most urgent first. Of those that are not due by `now`, it gives
    /// none of a priority after the earliest that `counts`.
    pub(crate) fn open_heads(
        &self,
        task_type: TaskType,
        now: Timestamp,
        counts: impl Fn(&Place) -> bool,
    ) -> impl Iterator<Item = Place> {
        let from = move |rank| self.heads.range((task_type, rank)..);
        let mut heads = from(Rank::before_all(0));
        iter::from_fn(move || {
            let (&(_, rank), (zone, needs)) = heads.next().filter(|((found, _), _)| *found == task_type)?;
            let head = Place { zone: zone.clone(), task_type, needs: needs.clone(), rank };
            if rank.due > now && counts(&head) {
                heads = from(Rank::after_all(rank.priority));
            }
            Some(head)
        })
    }

    /// A lane, from `head` on.
    pub(crate) fn lane(&self, head: &Place) -> impl Iterator<Item = Rank> + use<'_> {
        self.lanes.range(head.clone()..=head.at(Rank::after_all(head.rank.priority))).map(|place| place.rank)
    }

    /// Every task that is due in `span`, most urgent first.
    pub(crate) fn due_in(&self, span: RangeInclusive<Timestamp>) -> impl Iterator<Item = Rank> {
        let (from, horizon) = span.into_inner();
        let next_priority = |first: &&Rank| self.order.get_next(&Rank::after_all(first.priority));
        iter::successors(self.order.get_min(), next_priority)
            .flat_map(move |first| {
                self.order
                    .range(Rank { due: from, ..Rank::before_all(first.priority) }..)
                    .take_while(move |rank| rank.priority == first.priority && rank.due <= horizon)
            })
            .copied()
    }

    /// Those of some zones that are due by `horizon`, by merging their lanes.
    pub(crate) fn ordered_in<'a>(
        &'a self,
        zones: impl IntoIterator<Item = &'a ZoneId>,
        horizon: Timestamp,
    ) -> impl Iterator<Item = Rank> {
        let entry = move |place: &'a Place| (place.rank.due <= horizon).then_some(Reverse((place.rank, place)));
        let mut fronts: BinaryHeap<_> =
            zones.into_iter().flat_map(|zone| self.heads_in(zone)).filter_map(entry).collect();
        iter::from_fn(move || {
            let Reverse((rank, place)) = fronts.pop()?;
            let next = self.lanes.range(place.clone()..).nth(1).filter(|next| next.shares_lane(place));
            fronts.extend(next.and_then(entry));
            Some(rank)
        })
    }
}

/// Two ordered lists as one.
pub(crate) fn merged(a: impl Iterator<Item = Rank>, b: impl Iterator<Item = Rank>) -> impl Iterator<Item = Rank> {
    let (mut a, mut b) = (a.peekable(), b.peekable());
    iter::from_fn(move || a.next_if(|ours| b.peek().is_none_or(|theirs| ours < theirs)).or_else(|| b.next()))
}
