//! What a holder has to be told: that someone else has touched its task.

use std::{sync::Arc, time::Duration};

use taskyard_core::{ProjectId, Record};

use crate::{
    graph::{Draft, Plan},
    keys::key,
    project::{Inbox, News, Topic},
    task::{Holder, Task},
};

/// Routine news beyond this is dropped, the oldest first. The task itself still has all of it.
const ITEMS_KEPT: usize = 20;
/// As long as the longest lease.
const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);

impl Plan {
    pub fn has_news_for(&self, holder: &Holder) -> bool {
        self.inboxes.of(holder).is_some()
    }
}

/// Whoever may be at work on a task. One whose lease has lapsed can still finish it.
fn worker(task: &Task) -> Option<&Holder> {
    task.hold.as_ref().or(task.lapsed.as_ref()).map(|hold| &hold.holder)
}

/// Tells whoever is at work on a task what `by` has done, unless that is the same agent.
pub(crate) fn tell(draft: &mut Draft<'_>, task: &Task, by: &Holder, topic: Topic, text: &str) {
    post(draft, task, by, News::new(topic, task, by, draft.now(), text));
}

/// Tells of a task's `dependencies`, also to those at work below it, which wait for what it waits for.
pub(crate) fn tell_all_below(
    draft: &mut Draft<'_>,
    task: &Arc<Task>,
    by: &Holder,
    topic: Topic,
    dependencies: &[&Arc<Task>],
) {
    let plan = draft.plan(&task.project).clone();
    for task in plan.subtree(task).into_iter().filter(|task| worker(task).is_some()) {
        dependencies.iter().take(ITEMS_KEPT).for_each(|it| tell(draft, task, by, topic, &it.title()));
    }
}

pub(crate) fn post(draft: &mut Draft<'_>, task: &Task, by: &Holder, news: News) {
    let Some(holder) = worker(task).filter(|holder| *holder != by) else { return };
    let mut items = draft.plan(&task.project).inboxes.of(holder).map(|inbox| inbox.items.clone()).unwrap_or_default();
    items.push(news);
    if items.len() > ITEMS_KEPT {
        // Urgent news goes only if there is more of it for the same task.
        let is_repeated = |at: usize| items[at + 1..].iter().any(|later| later.task_id == items[at].task_id);
        let routine = items.iter().position(|news| !news.urgent);
        if let Some(at) = routine.or_else(|| (0..items.len()).find(|at| is_repeated(*at))) {
            items.remove(at);
        }
    }
    draft.put(Inbox { project: task.project.clone(), holder: holder.clone(), items, until: draft.now() + KEPT_FOR });
}

/// Takes out of a holder's inbox the news that it is about to be told.
pub fn take(draft: &mut Draft<'_>, project: &ProjectId, holder: &Holder, told: impl Fn(&News) -> bool) -> Vec<News> {
    let Some(mut inbox) = draft.plan(project).inboxes.of(holder).cloned() else { return Vec::new() };
    let taken: Vec<_> = inbox.items.extract_if(.., |news| told(news)).collect();
    if inbox.items.is_empty() {
        draft.delete::<Inbox>(inbox.key());
    } else if !taken.is_empty() {
        draft.put(inbox);
    }
    taken
}

impl Plan {
    /// Whose urgent news keeps `by` from finishing a task: its own, or that of an earlier connection of its.
    pub fn unheard<'a>(&self, task: &'a Task, by: &Holder) -> Option<&'a Holder> {
        let has_urgent = |inbox: &Inbox| inbox.items.iter().any(|news| news.urgent && news.task_id == task.id);
        worker(task).filter(|holder| holder.yields_to(by) && self.inboxes.of(holder).is_some_and(has_urgent))
    }
}

/// Forgets up to `most` inboxes that nobody has come for.
pub fn expire(draft: &mut Draft<'_>, project: &ProjectId, most: usize) {
    let (inboxes, now) = (draft.plan(project).inboxes.clone(), draft.now());
    for (_, name) in inboxes.ends.iter().take_while(|(until, _)| **until <= now).take(most) {
        draft.delete::<Inbox>(key(project, name));
    }
}
