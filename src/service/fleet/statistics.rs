//! Statistics.

use std::sync::Arc;

use tokio::{sync::Semaphore, task::spawn_blocking};

use super::{date_range, turns::Turns};
use crate::{
    auth::Caller,
    base::{Error, Result, Timestamp},
    fleet::{GetStatistics, Statistics, Status, Tally},
    service::{Service, Snapshot, operation as op},
};

/// A tally's memory grows with the tasks that it counts, since its percentiles are exact. Tenants with more than this
/// many take turns, and only two of them are counted at once.
const LARGE: u64 = 20_000;
static TURNS: Turns = Turns::new();
static LARGE_TALLIES: Semaphore = Semaphore::const_new(2);

impl Service {
    pub async fn fleet_statistics(&self, caller: &Caller, args: GetStatistics) -> Result<Statistics> {
        op::FLEET_GET_STATISTICS.authorize(caller)?;
        let limit = self.limits().page("limit", args.limit, usize::MAX)?;
        let state = self.read(caller).await?;
        if Status::ALL.into_iter().map(|status| state.fleet.count(status)).sum::<u64>() <= LARGE {
            return self.count_work(caller, state, args, limit).await;
        }
        drop(state);
        let turn = (TURNS.take(caller.tenant()).await, LARGE_TALLIES.acquire().await);
        let (service, caller) = (self.clone(), caller.clone());
        // A caller that hangs up does not stop the counting, so it must not end the turn either.
        let count = tokio::spawn(async move {
            let _turn = turn;
            service.count_work(&caller, service.read(&caller).await?, args, limit).await
        });
        count.await.map_err(Error::internal)?
    }

    async fn count_work(
        &self,
        caller: &Caller,
        state: Arc<Snapshot>,
        args: GetStatistics,
        limit: usize,
    ) -> Result<Statistics> {
        let timezone = self.timezone(&state.fleet);
        let (from, until) = date_range(&timezone, args.date_from, args.date_to)?;
        let span = from.unwrap_or(Timestamp::MIN)..until.unwrap_or(Timestamp::MAX);
        // There may be a million tasks to count, which must not hold up the threads that serve calls.
        let unfinished = spawn_blocking(move || Tally::of_unfinished(&state.fleet, timezone, span, args.group_by));
        let mut earlier = unfinished.await.map_err(Error::internal)?;
        let later = earlier.split_off();
        let add_finished = |tally| self.store().tally_finished_work(caller.tenant(), tally);
        let (mut tally, later) = tokio::try_join!(add_finished(earlier), add_finished(later))?;
        let finish = move || {
            tally.merge(later);
            tally.finish(limit, args.offset.unwrap_or(0))
        };
        spawn_blocking(finish).await.map_err(Error::internal)
    }
}
