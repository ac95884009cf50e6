//! What is told of work afterwards: statistics, the service report, and rows for a spreadsheet.

mod csv_rows;
mod figures;
mod measures;
mod service_report;
mod statistics;
mod verdict;

pub use csv_rows::{proof_header, report_sheet, sheet_header};
pub use figures::{Figures, Group, Statistics, TrueFigures};
pub use measures::{Facet, Measures};
pub use service_report::{GetReport, Ledger, ServiceReport};
pub use statistics::{Facets, GetStatistics, GroupBy, Tally, Where};
pub use verdict::{Verdict, Work};
