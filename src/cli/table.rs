//! Aligned columns. At a terminal, long texts are cut so that a row takes one line.

use console::{Style, Term, measure_text_width, truncate_str};

use crate::cli::screen::{DIM, PLAIN, Page, inert};

const GAP: usize = 2;
/// No column is cut to less than this.
const NARROWEST: usize = 20;
/// Where nothing is cut, a cell that is wider than this pushes the rest of its own row aside.
const WIDEST: usize = 100;

pub(crate) type Row = Vec<(Style, String)>;

impl Page {
    /// A column that is empty in every row is left out. With no `header` the table is indented, as under a heading.
    pub(crate) fn table(&mut self, header: &[&str], rows: Vec<Row>) {
        self.table_keeping(0, header, rows);
    }

    /// The same, with the first `whole` columns never cut.
    pub(crate) fn table_keeping(&mut self, whole: usize, header: &[&str], mut rows: Vec<Row>) {
        rows.iter_mut().flatten().for_each(|(_, text)| *text = inert(text));
        let width_of = |rows: &[Row], column: usize| {
            rows.iter().map(|row| measure_text_width(&row[column].1)).max().unwrap_or_default()
        };
        let columns: Vec<_> = (0..rows.first().map_or(0, Vec::len)).filter(|at| width_of(&rows, *at) > 0).collect();
        if !header.is_empty() && !rows.is_empty() {
            rows.insert(0, header.iter().map(|title| (DIM, (*title).to_owned())).collect());
        }
        let mut widths: Vec<_> = columns.iter().map(|at| width_of(&rows, *at).min(WIDEST)).collect();
        let indent = if header.is_empty() { GAP } else { 0 };
        let screen = Term::stdout().size_checked().map(|(_, columns)| usize::from(columns));
        if let Some(screen) = screen {
            let (kept, others) = widths.split_at_mut(whole.min(columns.len()));
            narrow(
                others,
                screen.saturating_sub(indent + kept.iter().sum::<usize>() + GAP * columns.len().saturating_sub(1)),
            );
        }
        for row in rows {
            let (mut spans, mut gap) = (Vec::new(), indent);
            for (at, width) in columns.iter().zip(&widths) {
                let (style, text) = &row[*at];
                let text = if screen.is_some() { truncate_str(text, *width, "…").into_owned() } else { text.clone() };
                spans.push((PLAIN, " ".repeat(gap)));
                gap = GAP + width.saturating_sub(measure_text_width(&text));
                spans.push((style.clone(), text));
            }
            self.spans(spans);
        }
    }
}

/// Takes from the widest columns until all fit in `room`.
fn narrow(widths: &mut [usize], room: usize) {
    for _ in room..widths.iter().sum() {
        match widths.iter_mut().max() {
            Some(widest) if *widest > NARROWEST => *widest -= 1,
            _ => break,
        }
    }
}
