//! One tenant at its limits, beside a small one: the memory that it takes, and how long the other waits.

mod awkward;
mod memory;
mod neighbour;
mod site;
mod time;

use std::{fs, time::Instant};

use anyhow::Result;
use clap::ValueEnum;

use self::{
    neighbour::Seen,
    site::{CAP, Ground},
};
use crate::{
    Bench,
    postgres::{server_url, with_scratch},
    report::{Report, Unit, verdict},
    repository,
};

/// The longest that a neighbour may wait, in seconds.
const WAIT: f64 = 0.25;
/// The same, for one transaction at a limit.
const LONG_WAIT: f64 = 1.0;

/// In the order that they run.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Row {
    Metadata,
    Full,
    Replies,
    Body,
    Months,
    Generate,
    Clear,
    Replica,
    Agents,
    Robots,
    Overlap,
    Subscriptions,
    Export,
    Statistics,
    Offset,
    Delete,
    Forecast,
    Paths,
    Files,
    Timeline,
    Searches,
    Tangle,
    Epic,
    Previews,
    Projects,
    Rewrites,
}

/// What a row found.
struct Finding {
    /// The tenant's own figures.
    work: String,
    /// Whether they are what the row expects.
    as_expected: bool,
    seen: Seen,
}

impl Row {
    fn name(self) -> String {
        format!("`{self:?}`").to_lowercase()
    }

    async fn run(self, ground: &mut Ground<'_>) -> Result<Finding> {
        match self {
            Self::Metadata => memory::metadata(ground).await,
            Self::Full => memory::full(ground).await,
            Self::Replies => memory::replies(ground).await,
            Self::Body => memory::body(ground).await,
            Self::Months => memory::months(ground).await,
            Self::Statistics => memory::statistics(ground).await,
            Self::Subscriptions => memory::subscriptions(ground).await,
            Self::Export => memory::export(ground).await,
            Self::Generate => time::generate(ground).await,
            Self::Clear => time::clear(ground).await,
            Self::Replica => time::replica(ground).await,
            Self::Agents => time::agents(ground).await,
            Self::Robots => time::robots(ground).await,
            Self::Overlap => time::overlap(ground).await,
            Self::Offset => time::offset(ground).await,
            Self::Delete => time::delete(ground).await,
            Self::Forecast => awkward::forecast(ground).await,
            Self::Paths => awkward::paths(ground).await,
            Self::Files => awkward::files(ground).await,
            Self::Timeline => awkward::timeline(ground).await,
            Self::Searches => awkward::searches(ground).await,
            Self::Tangle => awkward::tangle(ground).await,
            Self::Epic => awkward::epic(ground).await,
            Self::Previews => awkward::previews(ground).await,
            Self::Projects => awkward::projects(ground).await,
            Self::Rewrites => awkward::rewrites(ground).await,
        }
    }

    fn cells(self, Finding { work, as_expected, seen }: Finding) -> [String; 5] {
        let allowed = if matches!(self, Self::Clear | Self::Tangle | Self::Epic) { LONG_WAIT } else { WAIT };
        let met = as_expected && seen.peak < CAP && seen.worst_wait <= allowed && seen.refused == 0;
        let refused = format!("{} of {}", seen.refused, seen.calls);
        let wait = format!("{}, `{}`", Unit::Seconds.show(seen.worst_wait), seen.slowest);
        [work, Unit::Bytes.show(seen.peak), wait, refused, verdict(met)]
    }
}

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    run_on(&mut Ground::new(bench, None), report).await;
    if let Some(url) = report.or_skip("all rows on PostgreSQL", server_url()) {
        with_scratch(&url, async |scratch| {
            run_on(&mut Ground::new(bench, Some(&scratch.url)), report).await;
            Ok(())
        })
        .await?;
    }
    if bench.options.write && !bench.options.row.is_empty() {
        keep_other_rows(report)?;
    }
    let place = |name: &String| Row::value_variants().iter().position(|row| row.name() == *name);
    report.trials.sort_by_key(|[row, database, ..]| (place(row), database != "SQLite"));
    Ok(())
}

/// A row that breaks does not stop the others.
async fn run_on(ground: &mut Ground<'_>, report: &mut Report) {
    let named = &ground.bench.options.row;
    for row in Row::value_variants().iter().filter(|row| named.is_empty() || named.contains(row)) {
        let (began, database) = (Instant::now(), ground.database());
        let [work, peak, wait, refused, result] = match Box::pin(row.run(ground)).await {
            Ok(finding) => row.cells(finding),
            Err(error) => {
                eprintln!("limits: {} on {database} FAILED: {error:#}", row.name());
                report.has_failures = true;
                ["", "", "", "", "**failed**"].map(String::from)
            }
        };
        let line = [row.name(), database.into(), work, peak, wait, refused, result];
        eprintln!("limits: {} (took {:.0?})", line.join(" | "), began.elapsed());
        report.trials.push(line);
    }
}

/// Takes the rows that were not run from the page, so that writing it does not drop them.
fn keep_other_rows(report: &mut Report) -> Result<()> {
    let page = fs::read_to_string(repository("docs/benchmarks.md"))?;
    let lines =
        page.lines().skip_while(|line| *line != "<!-- bench:limits -->").take_while(|line| !line.contains("<!-- /"));
    for line in
        lines.filter_map(|line| line.strip_prefix("| ")?.strip_suffix(" |")).filter(|line| line.starts_with('`'))
    {
        let cells: Option<[String; 7]> = Vec::from_iter(line.split(" | ").map(String::from)).try_into().ok();
        let kept = cells.filter(|old| report.trials.iter().all(|new| new[..2] != old[..2]));
        report.trials.extend(kept);
    }
    Ok(())
}
