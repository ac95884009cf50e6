//! The fleet's log lines and counters. Each is written once its commit is on disk, and never for one that is undone.

use std::sync::Arc;

use crate::{
    base::Subject,
    fleet::{Actor, Day, HistoryKind, RobotId, Schedule, Task},
    service::Tx,
};

/// One line for each task, about the latest entry in its history.
pub(super) fn tasks(tx: &mut Tx, tasks: impl IntoIterator<Item = Arc<Task>>) {
    let (tenant, tasks) = (tx.tenant().clone(), Vec::from_iter(tasks));
    tx.after_commit(move || {
        for (task, line) in tasks.iter().filter_map(|task| Some((task, task.history.last()?))) {
            let message = match line.event {
                HistoryKind::Created => "task created",
                HistoryKind::Updated => "task updated",
                HistoryKind::LateCompletion => "task completed late",
                HistoryKind::StatusChanged | HistoryKind::LeaseLapsed | HistoryKind::Missed => "task status changed",
            };
            let cause = match line.event {
                HistoryKind::LeaseLapsed => Some("lease lapsed"),
                HistoryKind::Missed => Some("missed"),
                _ => None,
            };
            tracing::info!(
                tenant = tenant.as_str(),
                subject = line.subject.as_ref().map(Subject::as_str),
                task_id = %task.task_id,
                zone_id = task.zone_id.as_str(),
                robot_id = line.robot_id.as_ref().map(RobotId::as_str),
                from = line.from_status.map(|status| status.as_str()),
                status = line.status.as_str(),
                cause,
                "{message}"
            );
            if line.event == HistoryKind::LeaseLapsed {
                metrics::counter!("taskyard_leases_lapsed_total").increment(1);
            }
        }
    });
}

/// `change` is `created`, `updated` or `deleted`.
pub(super) fn schedule(tx: &mut Tx, by: &Actor, change: &'static str, schedule: &Arc<Schedule>) {
    let (tenant, subject, schedule) = (tx.tenant().clone(), by.subject.clone(), schedule.clone());
    tx.after_commit(move || {
        tracing::info!(
            tenant = tenant.as_str(),
            subject = subject.as_ref().map(Subject::as_str),
            schedule_id = %schedule.schedule_id,
            zone_id = schedule.zone_id.as_str(),
            is_active = schedule.is_active,
            "schedule {change}"
        );
    });
}

pub(super) fn generation(tx: &mut Tx, by: &Actor, date: Day, generated: usize, skipped: usize) {
    let (tenant, subject) = (tx.tenant().clone(), by.subject.clone());
    tx.after_commit(move || {
        let (tenant, subject) = (tenant.as_str(), subject.as_ref().map(Subject::as_str));
        tracing::info!(tenant, subject, %date, generated, skipped, "daily tasks generated");
    });
}

/// A change to the fleet as a whole, with the id or count that it concerns.
pub(super) fn fleet(tx: &mut Tx, by: &Actor, message: &'static str, about: Option<String>) {
    let (tenant, subject) = (tx.tenant().clone(), by.subject.clone());
    tx.after_commit(move || {
        let (tenant, subject) = (tenant.as_str(), subject.as_ref().map(Subject::as_str));
        tracing::info!(tenant, subject, about = about.as_deref(), "{message}");
    });
}
