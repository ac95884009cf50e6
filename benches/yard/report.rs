//! A scenario's results as Markdown, and their place in the docs.

use std::{fs, path::Path};

use anyhow::{Context, Result};

use crate::compare::Figures;

#[derive(Clone, Copy)]
pub enum Unit {
    PerSecond,
    Seconds,
    Bytes,
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        let steps: &[(f64, &str)] = match self {
            Self::PerSecond => &[(1.0, "/s")],
            Self::Seconds => &[(1e-6, " µs"), (1e-3, " ms"), (1.0, " s")],
            Self::Bytes => &[(1.0, " B"), (1e3, " KB"), (1e6, " MB"), (1e9, " GB")],
        };
        let (size, name) = steps.iter().rfind(|(size, _)| value.abs() >= *size).unwrap_or(&steps[0]);
        format!("{}{name}", number(value / size))
    }
}

/// With three figures, or all of its whole part.
fn number(value: f64) -> String {
    match value.abs() {
        ..10.0 => format!("{value:.2}"),
        ..100.0 => format!("{value:.1}"),
        1000.0.. if value > 0.0 => count(value.round() as usize),
        _ => format!("{value:.0}"),
    }
}

pub fn count(count: usize) -> String {
    indicatif::HumanCount(count as u64).to_string()
}

/// One of a load's figures.
#[derive(Clone, Copy)]
pub struct Measure {
    name: &'static str,
    unit: Unit,
    read: fn(&Figures) -> f64,
}

pub const RATE: Measure = Measure { name: "throughput", unit: Unit::PerSecond, read: |figures| figures.rate };
pub const CPU: Measure = Measure { name: "CPU", unit: Unit::Seconds, read: |figures| figures.cpu };
pub const P50: Measure = Measure { name: "p50", unit: Unit::Seconds, read: |figures| figures.p50 };
pub const P99: Measure = Measure { name: "p99", unit: Unit::Seconds, read: |figures| figures.p99 };

impl Measure {
    fn show(self, figures: &Figures) -> String {
        self.unit.show((self.read)(figures))
    }
}

/// A bound on our figure, divided by the baseline's if there is one.
#[derive(Clone, Copy)]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
    None,
}

impl Target {
    fn judge(self, value: f64) -> (String, String) {
        match self {
            Self::AtMost(most) => (format!("≤ {most}"), verdict(value <= most)),
            Self::AtLeast(least) => (format!("≥ {least}"), verdict(value >= least)),
            Self::None => Default::default(),
        }
    }
}

#[derive(Default)]
pub struct Report {
    targets: Vec<[String; 6]>,
    loads: Vec<[String; 5]>,
    /// The rows of `limits`, which has a table of its own.
    pub trials: Vec<[String; 7]>,
    notes: Vec<String>,
    /// Whether some of the work broke, though the rest has figures.
    pub has_failures: bool,
}

pub fn verdict(met: bool) -> String {
    if met { "met" } else { "**missed**" }.into()
}

impl Report {
    /// A figure of ours against a named one of a baseline.
    pub fn ratio(&mut self, work: &str, unit: Unit, ours: f64, (name, baseline): (&str, f64), target: Target) {
        let ratio = ours / baseline;
        let (target, result) = target.judge(ratio);
        let baseline = format!("{name}: {}", unit.show(baseline));
        self.targets.push([work.into(), baseline, unit.show(ours), number(ratio), target, result]);
    }

    pub fn against(&mut self, measure: Measure, ours: &Figures, baseline: &Figures, target: Target) {
        let (work, baseline) =
            (format!("{}: {}", ours.name, measure.name), (&*baseline.name, (measure.read)(baseline)));
        self.ratio(&work, measure.unit, (measure.read)(ours), baseline, target);
    }

    /// How much more the same work costs in a larger store: in time or in CPU, whichever grew more.
    pub fn growth(&mut self, large: &Figures, small: &Figures, most: f64) {
        let measure = if large.cpu / small.cpu > large.p50 / small.p50 { CPU } else { P50 };
        self.against(measure, large, small, Target::AtMost(most));
    }

    /// A figure whose target is a fixed limit.
    pub fn under(&mut self, work: &str, unit: Unit, ours: f64, limit: f64) {
        let target = format!("< {}", unit.show(limit));
        self.targets.push([work.into(), String::new(), unit.show(ours), String::new(), target, verdict(ours < limit)]);
    }

    /// A figure that is not one of speed or size, with its unit.
    pub fn figure(&mut self, work: &str, (ours, unit): (f64, &str), target: Target) {
        let (target, result) = target.judge(ours);
        self.targets.push([work.into(), String::new(), format!("{ours:.2}{unit}"), String::new(), target, result]);
    }

    /// A table of a scenario's own.
    pub fn table<const N: usize>(&mut self, head: [&str; N], rows: &[[String; N]]) {
        self.notes.extend(table(head, rows).map(|table| table.trim_end().to_owned()));
    }

    pub fn p99_under(&mut self, ours: &Figures, limit: f64) {
        self.under(&format!("{}: p99", ours.name), Unit::Seconds, ours.p99, limit);
    }

    pub fn loads(&mut self, loads: &[Figures]) {
        let row = |load: &Figures| [load.name.clone(), RATE.show(load), P50.show(load), P99.show(load), CPU.show(load)];
        self.loads.extend(loads.iter().map(row));
    }

    pub fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    /// What is there, or else a note of what was skipped and how to get it.
    pub fn or_skip<T>(&mut self, what: &str, found: Result<T, &str>) -> Option<T> {
        found.map_err(|advice| self.note(format!("**Skipped:** {what}. {advice}"))).ok()
    }

    pub fn markdown(&self) -> String {
        let targets = table(["work", "baseline", "taskyard", "ratio", "target", "result"], &self.targets);
        let loads = table(["load", "throughput", "p50", "p99", "server CPU each"], &self.loads);
        let head =
            ["row", "database", "the tenant's work", "peak memory", "neighbour's worst wait", "refused", "result"];
        let trials = table(head, &self.trials);
        let notes = self.notes.iter().cloned().chain([machine()]).map(|note| note + "\n");
        targets.into_iter().chain(loads).chain(trials).chain(notes).collect::<Vec<_>>().join("\n")
    }
}

fn table<const N: usize>(head: [&str; N], rows: &[[String; N]]) -> Option<String> {
    let lines: String = rows.iter().map(|row| format!("| {} |\n", row.join(" | "))).collect();
    (!rows.is_empty()).then(|| format!("| {} |\n{}|\n{lines}", head.join(" | "), "|---".repeat(N)))
}

fn machine() -> String {
    let processors = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = processors.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    format!("Measured on {cores} cores of {}.", model.map_or(std::env::consts::ARCH, |(_, model)| model))
}

/// Replaces what stands between a scenario's markers.
pub fn replace(page: &Path, scenario: &str, tables: &str) -> Result<()> {
    let (text, open, close) =
        (fs::read_to_string(page)?, format!("<!-- bench:{scenario} -->"), format!("<!-- /bench:{scenario} -->"));
    let parts = text.split_once(&open).and_then(|(before, rest)| Some((before, rest.split_once(&close)?.1)));
    let (before, after) = parts.with_context(|| format!("{} needs {open} and then {close}", page.display()))?;
    Ok(fs::write(page, format!("{before}{open}\n\n{tables}\n{close}{after}"))?)
}
