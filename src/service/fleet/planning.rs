//! Keeps plans fresh. A commit marks a plan stale, and then this process makes the next from a snapshot, off the writer.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Instant,
};

use parking_lot::Mutex;
use tokio::{sync::Semaphore, task::spawn_blocking};

use super::generation::marks_of;
use crate::{
    base::{Error, Record, Result, TenantId},
    fleet::{self, Generated, Review},
    service::{Service, Tx},
};

/// Records that can change any site's plan.
const GROUNDS: [&str; 7] = [
    fleet::Pause::KIND,
    fleet::SharedPause::KIND,
    fleet::Closure::KIND,
    fleet::Zone::KIND,
    fleet::Area::KIND,
    fleet::Settings::KIND,
    fleet::Dispatching::KIND,
];

/// Plans take at most one core, and tenants have it in turn.
static CORE: Semaphore = Semaphore::const_new(1);

#[derive(Default)]
pub(in crate::service) struct Planners {
    /// The tenants that want plans, and whether each has called again since its planner last looked.
    wanted: Mutex<BTreeMap<TenantId, bool>>,
    /// Otherwise they wait for [`Service::tick`].
    run_by_themselves: AtomicBool,
}

/// Marks stale the plans that this commit has overtaken, and has new ones made once it is on disk.
pub(in crate::service) fn settle(service: &Service, tx: &mut Tx) {
    if !tx.state().fleet.is_planned() {
        if tx.state().fleet.has_plans() {
            fleet::forget_plans(&mut tx.fleet());
        }
        return;
    }
    let (mut tasks, mut zones) = (Vec::new(), Some(BTreeSet::new()));
    for (kind, key) in tx.touched() {
        let zone = match *kind {
            fleet::Task::KIND => {
                tasks.extend(tx.written::<fleet::Task>(key));
                continue;
            }
            fleet::Schedule::KIND => tx.written::<fleet::Schedule>(key).map(|schedule| schedule.zone_id.clone()),
            fleet::ZoneBlock::KIND => tx.written::<fleet::ZoneBlock>(key).map(|block| block.zone_id.clone()),
            kind if GROUNDS.contains(&kind) => None,
            _ => continue,
        };
        zones = zones.zip(zone).map(|(mut zones, zone)| {
            zones.insert(zone);
            zones
        });
    }
    fleet::notice_tasks(&mut tx.fleet(), &tasks);
    fleet::notice_zones(&mut tx.fleet(), zones);
    let reviews = tx.touched().filter(|(kind, _)| *kind == Review::KIND);
    if reviews.filter_map(|(_, key)| tx.written::<Review>(key)).any(|review| review.stale_since.is_some()) {
        let (service, tenant) = (service.clone(), tx.tenant().clone());
        tx.after_commit(move || service.want_plans(tenant));
    }
}

impl Service {
    pub(in crate::service) fn start_planners(&self) {
        self.0.planners.run_by_themselves.store(true, Relaxed);
        let earlier = std::mem::take(&mut *self.0.planners.wanted.lock());
        earlier.into_keys().for_each(|tenant| self.want_plans(tenant));
    }

    fn want_plans(&self, tenant: TenantId) {
        let planners = &self.0.planners;
        let is_known = planners.wanted.lock().insert(tenant.clone(), true).is_some();
        if !is_known && planners.run_by_themselves.load(Relaxed) {
            let service = self.clone();
            self.spawn(async move { service.keep_planning(tenant).await });
        }
    }

    /// Plans a tenant's sites until none is stale. It rests as long as it works, and the timer repeats what fails.
    async fn keep_planning(&self, tenant: TenantId) {
        loop {
            self.0.planners.wanted.lock().insert(tenant.clone(), false);
            let began = Instant::now();
            let outcome = self.plan_a_site(&tenant).await;
            if let Err(error) = &outcome {
                tracing::warn!(tenant = tenant.as_str(), cause = error.message, "planning failed");
            }
            tokio::time::sleep(began.elapsed()).await;
            let mut wanted = self.0.planners.wanted.lock();
            if outcome.is_err() || matches!(outcome, Ok(false)) && wanted.get(&tenant) == Some(&false) {
                wanted.remove(&tenant);
                return;
            }
        }
    }

    /// Makes the plans that this process's commits have called for, where no timers run.
    pub(in crate::service) async fn make_wanted_plans(&self) -> Result<()> {
        let planners = &self.0.planners;
        let next = || planners.wanted.lock().pop_first();
        while let Some((tenant, _)) = (!planners.run_by_themselves.load(Relaxed)).then(next).flatten() {
            while self.plan_a_site(&tenant).await? {}
        }
        Ok(())
    }

    /// Says whether any site was stale.
    async fn plan_a_site(&self, tenant: &TenantId) -> Result<bool> {
        if self.store().read(tenant, None).await?.fleet.stalest_site().is_none() {
            return Ok(false);
        }
        let core = CORE.acquire().await.map_err(Error::internal)?;
        let (state, now, began) = (self.store().read(tenant, None).await?, self.now(), Instant::now());
        let Some(site) = state.fleet.stalest_site() else { return Ok(false) };
        let (snapshot, mut generated) = (state.clone(), BTreeSet::new());
        for date in spawn_blocking(move || snapshot.fleet.dates_to_come(now)).await.map_err(Error::internal)? {
            let marks: Vec<Generated> = self.store().scan(tenant, marks_of(date)).await?;
            generated.extend(marks.into_iter().map(|mark| (date, mark.schedule_id)));
        }
        let plan =
            spawn_blocking(move || state.fleet.make_plan(site, &generated, now)).await.map_err(Error::internal)?;
        drop(core);
        let keep = move |tx: &mut Tx| {
            fleet::keep_plan(&mut tx.fleet(), &plan);
            Ok(())
        };
        self.store().write(tenant, self.clone(), None, keep).await?;
        metrics::histogram!("taskyard_plan_seconds").record(began.elapsed());
        Ok(true)
    }
}
