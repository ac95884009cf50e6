//! Statistics.

use tokio::task::spawn_blocking;

use super::date_range;
use crate::{
    auth::Caller,
    base::{Error, Result, Timestamp},
    fleet::{GetStatistics, Statistics, Tally},
    service::{Service, operation as op},
};

impl Service {
    pub async fn fleet_statistics(&self, caller: &Caller, args: GetStatistics) -> Result<Statistics> {
        op::FLEET_GET_STATISTICS.authorize(caller)?;
        let limit = self.limits().page("limit", args.limit, usize::MAX)?;
        let state = self.read(caller).await?;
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
