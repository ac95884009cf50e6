//! The forecast, which is worked out off the writer, within a call or as a job.

use std::time::Duration;

use futures::future::BoxFuture;
use serde_json::Value;
use taskyard_core::{Code, Error, Result, Timestamp};
use taskyard_fleet::{Forecast, ForecastArgs};
use tokio_util::sync::CancellationToken;

use super::turns::Turns;
use crate::{Attempt, Outlook, Service, State, Tx, Wait, auth::Caller};

/// A tenant has one forecast at a time.
static TURNS: Turns = Turns::new();

impl Wait for ForecastArgs {
    const NAME: &'static str = "task_forecast";

    type Reply = Forecast;

    async fn prepare(self, service: &Service, caller: &Caller) -> Result<Self> {
        service.read(caller).await?.fleet.check_forecast(&self).map(|()| self)
    }

    fn patience(&self) -> Option<Duration> {
        None
    }

    fn outlook(&self, _: &Caller, _: &State, _: Timestamp) -> Outlook {
        Outlook::Ready
    }

    fn attempt(&self, _: &Service, _: &Caller, _: &mut Tx) -> Result<Attempt<Forecast>> {
        Err(Error::internal("a forecast is never made on the writer"))
    }

    fn work(&self, service: &Service, caller: &Caller) -> Option<BoxFuture<'static, Result<Value>>> {
        let (service, tenant, args) = (service.clone(), caller.tenant().clone(), self.clone());
        let room = service.room(caller);
        Some(Box::pin(async move {
            let (turn, unwanted) = (TURNS.take(&tenant).await, CancellationToken::new());
            let (_until_dropped, state) = (unwanted.clone().drop_guard(), service.store().read(&tenant, None).await?);
            // In a task of its own, so that the wait for it can end while it computes.
            let forecast = tokio::spawn(async move {
                let (_turn, given_up) = (turn, || Error::new(Code::Unavailable, "The forecast was given up."));
                let is_wanted = || if unwanted.is_cancelled() { Err(given_up()) } else { Ok(()) };
                room.compute(|| state.fleet.forecast(&args, service.limits().page_size, &is_wanted)).await?
            });
            serde_json::to_value(forecast.await.map_err(Error::internal)??).map_err(Error::internal)
        }))
    }
}
