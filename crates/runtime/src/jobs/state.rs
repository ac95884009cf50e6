//! A tenant's running jobs and stored subscriptions, indexed so that a commit finds only those that it concerns.

use std::{ops::Bound, sync::Arc};

use taskyard_core::{Indexes, OrdMap, OrdSet, Subject, Timestamp, records};
use uuid::Uuid;

use super::{Job, Offer, Subscriptions, Topic};

/// A job's place under one of its topics: the topic, the line, the job's order and its id.
type Place = (Topic, String, Uuid, Uuid);

/// It is made of persistent maps, so a clone is cheap.
#[derive(Clone, Default)]
pub struct State {
    jobs: OrdMap<Uuid, Arc<Job>>,
    running: OrdMap<Subject, usize>,
    places: OrdSet<Place>,
    due: OrdSet<(Timestamp, Uuid)>,
    sessions: OrdMap<String, Arc<Subscriptions>>,
    lapses: OrdSet<(Timestamp, String)>,
    offers: OrdMap<Uuid, Arc<Offer>>,
    offers_end: OrdSet<(Timestamp, Uuid)>,
}

records!(
    State;
    live: Job, Subscriptions, Offer;
    cold: super::Ticket, super::Routed;
);

impl State {
    pub fn job(&self, id: Uuid) -> Option<&Arc<Job>> {
        self.jobs.get(&id)
    }

    pub fn jobs(&self) -> impl Iterator<Item = &Arc<Job>> {
        self.jobs.values()
    }

    pub fn running(&self, subject: &Subject) -> usize {
        self.running.get(subject).copied().unwrap_or(0)
    }

    /// Whether any job waits on a topic.
    pub fn is_watching(&self) -> bool {
        !self.places.is_empty()
    }

    /// The topics that jobs wait on, from `first` onwards.
    pub fn topics_from(&self, first: Topic) -> impl Iterator<Item = &Topic> {
        let mut last = None;
        let places = self.places.range((first, String::new(), Uuid::nil(), Uuid::nil())..);
        places.map(|place| &place.0).filter(move |topic| last.replace(*topic) != Some(*topic))
    }

    /// The oldest job of each line that waits on `topic`.
    pub fn heads<'a>(&'a self, topic: &'a Topic) -> impl Iterator<Item = &'a Arc<Job>> {
        let next = move |from: Bound<Place>| {
            self.places.range((from, Bound::<Place>::Unbounded)).next().filter(|place| place.0 == *topic)
        };
        let first = next(Bound::Included((topic.clone(), String::new(), Uuid::nil(), Uuid::nil())));
        std::iter::successors(first, move |place| {
            next(Bound::Excluded((topic.clone(), place.1.clone(), Uuid::max(), Uuid::max())))
        })
        .filter_map(|place| self.jobs.get(&place.3))
    }

    /// The oldest job in the line that `job` is or was in.
    pub fn head_of_line(&self, job: &Job) -> Option<&Arc<Job>> {
        let condition = job.condition()?;
        let start = (condition.topics.first()?.clone(), condition.line.clone(), Uuid::nil(), Uuid::nil());
        let head = self.places.range(start.clone()..).next()?;
        (head.0 == start.0 && head.1 == start.1).then(|| self.jobs.get(&head.3))?
    }

    /// The jobs that the timer has to look at by `now`, the longest overdue first.
    pub fn due(&self, now: Timestamp) -> impl Iterator<Item = &Arc<Job>> {
        self.due.iter().take_while(move |(at, _)| *at <= now).filter_map(|(_, id)| self.jobs.get(id))
    }

    /// When the timer has to look at each job, the earliest first.
    pub fn due_times(&self) -> impl Iterator<Item = (Timestamp, Uuid)> {
        self.due.iter().copied()
    }

    pub fn next_offer_end(&self) -> Option<Timestamp> {
        self.offers_end.get_min().map(|(at, _)| *at)
    }

    pub fn next_lapse(&self) -> Option<Timestamp> {
        self.lapses.get_min().map(|(at, _)| *at)
    }

    pub fn is_on_offer(&self, job: Uuid) -> bool {
        self.offers.contains_key(&job)
    }

    pub fn ended_offers(&self, now: Timestamp) -> impl Iterator<Item = &Arc<Offer>> {
        self.offers_end.iter().take_while(move |(at, _)| *at <= now).filter_map(|(_, id)| self.offers.get(id))
    }

    pub fn subscriptions(&self, session: &str) -> Option<&Arc<Subscriptions>> {
        self.sessions.get(session)
    }

    pub(super) fn session_count(&self) -> usize {
        self.sessions.len()
    }

    pub(super) fn lapsed_sessions(&self, now: Timestamp) -> impl Iterator<Item = &String> {
        self.lapses.iter().take_while(move |(at, _)| *at <= now).map(|(_, session)| session)
    }

    fn forget(&mut self, id: Uuid) {
        let Some(job) = self.jobs.remove(&id) else { return };
        self.due.remove(&(job.due_at(), id));
        for place in places(&job) {
            self.places.remove(&place);
        }
        match self.running(&job.owner.subject) {
            0 | 1 => self.running.remove(&job.owner.subject),
            count => self.running.insert(job.owner.subject.clone(), count - 1),
        };
    }
}

fn places(job: &Job) -> impl Iterator<Item = Place> {
    job.condition().into_iter().flat_map(move |condition| {
        condition.topics.iter().map(move |topic| (topic.clone(), condition.line.clone(), job.order, job.id))
    })
}

impl Indexes<Job> for State {
    fn insert(&mut self, job: Arc<Job>) {
        self.forget(job.id);
        *self.running.entry(job.owner.subject.clone()).or_default() += 1;
        self.due.insert((job.due_at(), job.id));
        self.places.extend(places(&job));
        self.jobs.insert(job.id, job);
    }

    fn remove(&mut self, key: &str) {
        if let Some(id) = Job::id_in(key) {
            self.forget(id);
        }
    }
}

impl Indexes<Subscriptions> for State {
    fn insert(&mut self, subscriptions: Arc<Subscriptions>) {
        Indexes::<Subscriptions>::remove(self, &subscriptions.session);
        self.lapses.insert((subscriptions.lapses_at, subscriptions.session.clone()));
        self.sessions.insert(subscriptions.session.clone(), subscriptions);
    }

    fn remove(&mut self, key: &str) {
        if let Some(old) = self.sessions.remove(key) {
            self.lapses.remove(&(old.lapses_at, old.session.clone()));
        }
    }
}

impl Indexes<Offer> for State {
    fn insert(&mut self, offer: Arc<Offer>) {
        Indexes::<Offer>::remove(self, &offer.id.to_string());
        self.offers_end.insert((offer.until, offer.id));
        self.offers.insert(offer.id, offer);
    }

    fn remove(&mut self, key: &str) {
        if let Some(old) = key.parse().ok().and_then(|id: Uuid| self.offers.remove(&id)) {
            self.offers_end.remove(&(old.until, old.id));
        }
    }
}
