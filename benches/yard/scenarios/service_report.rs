//! A month's service report over 100,000 tasks.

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
    let store = bench.store(Tasks::Contracted, size).await?;
    let yard = &Yard::start(bench, &store.folder, &[]).await?;
    let expected = &format!(r#""totals":{{"contracted":{size},"#);
    let arguments = &json!({"building_id": "hq", "date_from": MONTH[0], "date_to": MONTH[1]});

    let load = Load::new(format!("a month's report, {}", store.name), async move |budget| {
        yard.endpoint
            .drive(1, budget, async |connection, _| {
                connection.call(&yard.client, "task_service_report", arguments).await?.require(expected).map(drop)
            })
            .await
    });
    let figures = bench.compare(200, vec![load]).await?;

    figures.iter().for_each(|load| report.p99_under(load, 0.2));
    report.loads(&figures);
    Ok(())
}
