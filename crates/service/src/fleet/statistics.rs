//! Statistics and the service report.

use std::sync::Arc;

use taskyard_core::{Error, Result, Timestamp};
use taskyard_fleet::{
    BuildingId, Day, GetReport, GetStatistics, GroupBy, Ledger, ServiceReport, Statistics, Status, Tally, ZoneId,
};
use tokio::sync::Semaphore;

use super::{date_range, turns::Turns};
use crate::{
    Service, Snapshot,
    auth::{Access, Caller},
};

/// A tally's memory grows with the tasks that it counts, since its percentiles are exact. Tenants with more than this
/// many take turns, and only two of them are counted at once.
const LARGE: u64 = 20_000;
static TURNS: Turns = Turns::new();
static LARGE_TALLIES: Semaphore = Semaphore::const_new(2);

const LONGEST_REPORT_DAYS: i32 = 366;
const DEFAULT_EXCEPTIONS: usize = 100;

/// What to count.
struct Question {
    dates: (Option<Day>, Option<Day>),
    building: Option<BuildingId>,
    zone: Option<ZoneId>,
    group_by: Option<GroupBy>,
    ledger: Option<Ledger>,
}

impl Service {
    pub(crate) async fn fleet_statistics(&self, caller: &Caller, args: GetStatistics) -> Result<Statistics> {
        let (limit, offset) = (self.limits().page("limit", args.limit, usize::MAX)?, args.offset.unwrap_or(0));
        let question = Question {
            dates: (args.date_from, args.date_to),
            building: args.building_id,
            zone: args.zone_id,
            group_by: args.group_by,
            ledger: None,
        };
        self.count_in_turn(caller, question, move |tally| tally.statistics(limit, offset)).await
    }

    pub async fn service_report(&self, caller: &Caller, args: GetReport) -> Result<ServiceReport> {
        let limit = self.limits().page("limit", args.limit, DEFAULT_EXCEPTIONS)?;
        self.report_as(caller, args, limit, |report| report).await
    }

    /// A report with up to `limit` exceptions, as `form` makes it.
    pub(super) async fn report_as<T: Send + 'static>(
        &self,
        caller: &Caller,
        args: GetReport,
        limit: usize,
        form: impl FnOnce(ServiceReport) -> T + Send + 'static,
    ) -> Result<T> {
        // The board's routes come here too.
        caller.require(Access::FleetRead)?;
        let (from, to) = (args.date_from, args.date_to);
        if to.days_since(from) > LONGEST_REPORT_DAYS {
            let last = from + LONGEST_REPORT_DAYS;
            return Err(Error::invalid("date_to", format_args!("{to} is out of range. Use {from} to {last}.")));
        }
        let question = Question {
            dates: (Some(from), Some(to)),
            building: args.building_id.clone(),
            zone: None,
            group_by: None,
            ledger: Some(Ledger::new(&args)),
        };
        self.count_in_turn(caller, question, move |tally| form(tally.report(args, limit))).await
    }

    async fn count_in_turn<T: Send + 'static>(
        &self,
        caller: &Caller,
        question: Question,
        finish: impl FnOnce(Tally) -> T + Send + 'static,
    ) -> Result<T> {
        let state = self.read(caller).await?;
        // A misspelt id must not look like a month with no faults.
        state.fleet.require_place(question.zone.as_ref(), None)?;
        state.fleet.require_building(question.building.as_ref())?;
        if Status::ALL.into_iter().map(|status| state.fleet.count(status)).sum::<u64>() <= LARGE {
            return self.count_work(caller, state, question, finish).await;
        }
        drop(state);
        let turn = (TURNS.take(caller.tenant()).await, LARGE_TALLIES.acquire().await);
        let (service, caller) = (self.clone(), caller.clone());
        // A caller that hangs up does not stop the counting, so it must not end the turn either.
        let count = tokio::spawn(async move {
            let _turn = turn;
            service.count_work(&caller, service.read(&caller).await?, question, finish).await
        });
        count.await.map_err(Error::internal)?
    }

    async fn count_work<T: Send + 'static>(
        &self,
        caller: &Caller,
        state: Arc<Snapshot>,
        Question { dates, building, zone, group_by, ledger }: Question,
        finish: impl FnOnce(Tally) -> T + Send + 'static,
    ) -> Result<T> {
        let (timezone, now) = (self.timezone(&state.fleet), self.now());
        let (from, until) = date_range(&timezone, dates.0, dates.1)?;
        let span = from.unwrap_or(Timestamp::MIN)..until.unwrap_or(Timestamp::MAX);
        // There may be a million tasks to count, which must not hold up the threads that serve calls.
        let unfinished = || {
            let tally = Tally::empty(&state.fleet, timezone.clone(), span.clone(), group_by);
            tally.only(building.clone(), zone.clone(), ledger.clone()).with_unfinished(now)
        };
        let room = self.room(caller);
        let mut earlier = room.compute(unfinished).await?;
        let later = earlier.split_off();
        let add_finished = |tally| self.store().tally_finished_work(caller.tenant(), tally);
        let (mut tally, later) = tokio::try_join!(add_finished(earlier), add_finished(later))?;
        Ok(room.work(|| {
            tally.merge(later);
            finish(tally)
        }))
    }
}
