//! The forecast, which is worked out off the writer, within a call or as a job.

use std::time::Duration;

use futures::future::BoxFuture;
use parking_lot::FairMutex;
use serde_json::Value;
use taskyard_core::{Code, Error, Result, Timestamp};
use taskyard_fleet::{Forecast, ForecastArgs};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::turns::Turns;
use crate::{Attempt, Outlook, Service, State, Tx, Wait, auth::Caller};

/// A tenant has one forecast at a time, and all forecasts share one core, a run of the solver each in turn.
static TURNS: Turns = Turns::new();
static CORE: FairMutex<()> = FairMutex::new(());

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
        Some(Box::pin(async move {
            let (turn, unwanted) = (TURNS.take(&tenant).await, CancellationToken::new());
            let (_until_dropped, state) = (unwanted.clone().drop_guard(), service.store().read(&tenant, None).await?);
            let forecast = spawn_blocking(move || {
                let _turn = turn;
                state.fleet.forecast(&args, service.limits().page_size, &|solve| {
                    let _core = CORE.lock();
                    let given_up = || Error::new(Code::Unavailable, "The forecast was given up.");
                    (!unwanted.is_cancelled()).then(solve).ok_or_else(given_up)
                })
            });
            serde_json::to_value(forecast.await.map_err(Error::internal)??).map_err(Error::internal)
        }))
    }
}
