//! Seeded nights of cleaning under each order of dispatch, and what planning costs.

mod model;
mod shift;

use std::time::Duration;

use anyhow::Result;
use taskyard_service::tools::Registry;

use self::{
    model::{NIGHT, Night, Size},
    shift::{Order, Outcome, World, play},
};
use crate::{
    Bench,
    compare::percentile,
    report::{Report, Target, Unit, count},
};

const SIZES: [Size; 3] = [
    Size { tasks: 60, robots: 4, floors: 5 },
    Size { tasks: 120, robots: 8, floors: 8 },
    Size { tasks: 200, robots: 12, floors: 10 },
];
const HUGE: Size = Size { tasks: 5000, robots: 300, floors: 50 };

const RUNS: [(Order, World); 8] = [
    (Order::Priority, World::Plain),
    (Order::Deadline, World::Plain),
    (Order::DeadlineAndTravel, World::Plain),
    (Order::Planned, World::Plain),
    (Order::Priority, World::Rough),
    (Order::DeadlineAndTravel, World::Rough),
    (Order::Planned, World::Rough),
    (Order::Planned, World::Equipped),
];

/// One order in one world, night by night.
#[derive(Default)]
struct Series<'a>(Vec<(&'a Night, Outcome)>);

fn percent(night: &Night, outcome: &Outcome) -> f64 {
    100.0 * outcome.in_window as f64 / night.size.tasks as f64
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let values = Vec::from_iter(values);
    values.iter().sum::<f64>() / values.len() as f64
}

impl Series<'_> {
    fn in_window(&self) -> f64 {
        mean(self.0.iter().map(|(night, outcome)| percent(night, outcome)))
    }

    fn floor_changes(&self) -> f64 {
        mean(self.0.iter().map(|(_, outcome)| outcome.floor_changes as f64))
    }

    fn of_size(&self, size: Size) -> impl Iterator<Item = &(&Night, Outcome)> {
        self.0.iter().filter(move |(night, _)| night.size == size)
    }

    fn cells(&self) -> [String; 2] {
        [format!("{:.1}%", self.in_window()), format!("{:.0}", self.floor_changes())]
    }
}

fn median_claim<'a>(outcomes: impl Iterator<Item = &'a Outcome>) -> f64 {
    percentile(outcomes.flat_map(|outcome| &outcome.claims).map(Duration::as_secs_f64), 0.5)
}

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let (sizes, tools) = (bench.scaled(&SIZES[..], &SIZES[..1]), Registry::standard());
    let nights =
        Vec::from_iter(sizes.iter().flat_map(|size| (1..=bench.scaled(10, 1)).map(|seed| Night::new(seed, *size))));
    let mut all: [Series; RUNS.len()] = Default::default();
    for night in &nights {
        for (series, run) in all.iter_mut().zip(RUNS) {
            series.0.push((night, play(bench, &tools, night, run, bench.scaled(2 * NIGHT, 45)).await?));
        }
    }
    let [priority, deadline, by_rule, planned, rough_priority, rough_by_rule, rough, equipped] = &all;
    let largest = sizes[sizes.len() - 1];

    report.figure("in window", (planned.in_window(), "%"), Target::AtLeast(99.5));
    report.figure("floor changes a night", (planned.floor_changes(), ""), Target::AtMost(20.0));
    let work = format!("in window, {} tasks and {} robots", largest.tasks, largest.robots);
    report.figure(
        &work,
        (mean(planned.of_size(largest).map(|(night, it)| percent(night, it))), "%"),
        Target::AtLeast(99.0),
    );
    let lead = rough.in_window() - rough_by_rule.in_window();
    report.figure("in window on rough nights, over deadline + travel", (lead, " points"), Target::AtLeast(0.01));
    let errors = equipped.0.iter().map(|(night, outcome)| (100.0 * outcome.forecast - percent(night, outcome)).abs());
    report.figure("the forecast's error, mean", (mean(errors.clone()), " points"), Target::AtMost(3.0));
    report.figure("the forecast's error, worst night", (percentile(errors, 1.0), " points"), Target::AtMost(3.0));

    let plans = [planned, rough, equipped].into_iter().flat_map(|series| series.of_size(largest));
    let slowest = percentile(plans.map(|(_, it)| it.first_plan.max(it.slowest_replan).as_secs_f64()), 1.0);
    report.under(&format!("the slowest plan of {} tasks", largest.tasks), Unit::Seconds, slowest, 0.1);
    let [ours, theirs] = [planned, priority].map(|series| median_claim(series.of_size(largest).map(|(_, it)| it)));
    let work = format!("a claim among {} tasks: p50", largest.tasks);
    report.ratio(&work, Unit::Seconds, ours, ("priority", theirs), Target::AtMost(1.5));
    huge(bench, &tools, report).await?;

    let by_insertion = nights.iter().map(|night| {
        let (in_window, floor_changes) = night.by_cheapest_insertion();
        (night, Outcome { in_window, floor_changes, ..Outcome::default() })
    });
    let orders = [
        ("`priority`", priority, Some(rough_priority)),
        ("earliest deadline", deadline, None),
        ("lowest deadline + 15 × travel", by_rule, Some(rough_by_rule)),
        ("cheapest insertion, on paper", &Series(by_insertion.collect()), None),
        ("`planned`", planned, Some(rough)),
    ];
    let rows = orders.map(|(order, plain, rough)| {
        let ([share, changes], [rough_share, rough_changes]) =
            (plain.cells(), rough.map(Series::cells).unwrap_or_default());
        [order.into(), share, changes, rough_share, rough_changes]
    });
    report.table(["order", "in window", "floor changes", "rough: in window", "rough: floor changes"], &rows);
    Ok(())
}

/// The first two hours of one night.
async fn huge(bench: &Bench, tools: &Registry, report: &mut Report) -> Result<()> {
    let (night, minutes) = (Night::new(1, bench.scaled(HUGE, SIZES[0])), bench.scaled(120, 15));
    let priority = play(bench, tools, &night, (Order::Priority, World::Plain), minutes).await?;
    let planned = play(bench, tools, &night, (Order::Planned, World::Plain), minutes).await?;
    let (tasks, slowest) = (count(night.size.tasks), planned.first_plan.max(planned.slowest_replan).as_secs_f64());
    report.under(
        &format!("the slowest plan of {tasks} tasks and {} robots", night.size.robots),
        Unit::Seconds,
        slowest,
        5.0,
    );
    let [ours, theirs] = [planned, priority].map(|outcome| median_claim([&outcome].into_iter()));
    report.ratio(
        &format!("a claim among {tasks} tasks: p50"),
        Unit::Seconds,
        ours,
        ("priority", theirs),
        Target::AtMost(1.5),
    );
    Ok(())
}
