//! A month's statistics over 100,000 tasks.

use anyhow::Result;
use serde_json::json;

use crate::{
    Bench,
    compare::Load,
    report::Report,
    seed::{MONTH, Tasks},
    yard::Yard,
};

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let size = bench.size(100_000);
    let store = bench.store(Tasks::Finished, size).await?;
    let yard = &Yard::start(bench, &store.folder, &[]).await?;
    let expected = &format!(r#""total":{size},"#);

    let loads = ["day", "zone", "robot"].map(|group| {
        let arguments = json!({"date_from": MONTH[0], "date_to": MONTH[1], "group_by": group});
        Load::new(format!("a month by {group}, {}", store.name), async move |budget| {
            yard.endpoint
                .drive(1, budget, async |connection, _| {
                    connection.call(&yard.client, "task_get_statistics", &arguments).await?.require(expected).map(drop)
                })
                .await
        })
    });
    let figures = bench.compare(200, loads.into()).await?;

    figures.iter().for_each(|load| report.p99_under(load, 0.1));
    report.loads(&figures);
    Ok(())
}
