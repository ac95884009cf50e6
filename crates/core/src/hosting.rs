//! Runs a request within its [`Room`].
//!
//! A read begins on an async worker. If it turns out to be *heavy*, it is cut short and starts again on a thread of its own,
//! of which a tenant has few. Its memory grows its room, and it may compute for a minute.

use std::{
    future::poll_fn,
    pin::pin,
    task::{Context, Poll},
    time::Duration,
};

use tokio::runtime::{Handle, RuntimeFlavor};

use crate::{
    Code, Error, Result, Room,
    effort::{self, Spent},
};

/// The longest that a read keeps an async worker from its other calls.
const LIGHT: Duration = Duration::from_millis(3);
const LONGEST: Duration = Duration::from_secs(60);
const TOO_LONG: &str = "This takes too long to work out. Ask for less at a time, with a filter or fewer dates.";

tokio::task_local! {
    static READING_INTO: Room;
}

/// What a read holds takes more than it asked the allocator for.
fn cost(bytes: usize) -> usize {
    bytes + bytes / 2
}

impl Room {
    /// The room of the reading call that this task runs, if it runs one.
    pub fn current() -> Option<Self> {
        READING_INTO.try_with(Self::clone).ok()
    }

    /// Runs `work`. If the request is a heavy one, the runtime first moves this thread's other tasks to another.
    pub fn work<T>(&self, work: impl FnOnce() -> T) -> T {
        let can_move = || Handle::try_current().is_ok_and(|it| it.runtime_flavor() == RuntimeFlavor::MultiThread);
        if self.is_heavy() && can_move() { tokio::task::block_in_place(work) } else { work() }
    }

    /// Runs `call`. One that only `reads` has a budget, and gives `None` if it was cut short and can now be made again.
    pub async fn host<T>(&self, reads: bool, call: impl Future<Output = T>) -> Result<Option<T>> {
        let (mut call, mut value) = (pin!(call), None);
        let mut step = |context: &mut Context| call.as_mut().poll(context).map(|made| value = Some(made));
        if reads && !effort::has_budget() {
            self.host_read(&mut step).await?;
        } else {
            poll_fn(|context| self.work(|| step(context))).await;
        }
        Ok(value)
    }

    async fn host_read(&self, step: &mut impl FnMut(&mut Context) -> Poll<()>) -> Result<()> {
        let mut total = Spent::default();
        let outcome = loop {
            let is_heavy = self.is_heavy();
            let thread = if is_heavy { Some(Box::pin(self.thread()).await) } else { None };
            let (room, held, most) = (
                self.clone(),
                total.bytes.max(0).unsigned_abs(),
                if is_heavy { LONGEST.saturating_sub(total.time) } else { LIGHT },
            );
            let mut budget =
                Some(Box::new(move |spent: Spent| spent.time <= most && room.try_fit(cost(held + spent.peak))));
            let (poll, spent) = poll_fn(|context| {
                let budget = budget.take().expect("it is polled once");
                Poll::Ready(
                    READING_INTO.sync_scope(self.clone(), || self.work(|| effort::within(budget, || step(context)))),
                )
            })
            .await;
            drop(thread);
            total = Spent {
                steps: total.steps + spent.steps,
                bytes: total.bytes + spent.bytes,
                peak: held + spent.peak,
                time: total.time + spent.time,
            };
            match poll {
                Some(Poll::Ready(())) => break Ok(()),
                Some(Poll::Pending) => futures::pending!(),
                None if total.time > LONGEST => break Err(Error::new(Code::LimitExceeded, TOO_LONG)),
                None if !is_heavy && spent.time > LIGHT => {
                    self.make_heavy();
                    break Ok(());
                }
                None => break Box::pin(self.wait_for(cost(total.peak))).await,
            }
        };
        if total.steps > 0 {
            metrics::counter!("taskyard_steps_total", "on" => "reads").increment(total.steps);
        }
        outcome
    }

    /// Runs work that changes nothing and is known to be heavy, or that blocks, as a read. It may be run more than once.
    pub async fn compute<T>(&self, work: impl Fn() -> T) -> Result<T> {
        self.make_heavy();
        loop {
            // A read that this is a part of gets its thread meanwhile.
            let call = async {
                tokio::task::yield_now().await;
                work()
            };
            if let Some(value) = self.host(true, call).await? {
                return Ok(value);
            }
        }
    }
}
