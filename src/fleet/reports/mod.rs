//! What is told of work afterwards: statistics, and rows for a spreadsheet.

mod csv_rows;
mod measures;
mod statistics;

pub use csv_rows::sheet_header;
pub use measures::{Facet, Measures};
pub use statistics::{Figures, GetStatistics, Group, GroupBy, Statistics, Tally};
