//! What is told of work afterwards: statistics, the service report, and rows for a spreadsheet.

mod csv_rows;
mod figures;
mod measures;
mod service_report;
mod statistics;
mod verdict;

pub use csv_rows::sheet_header;
pub(crate) use csv_rows::{proof_header, report_sheet};
pub(crate) use figures::TrueFigures;
pub use figures::{Figures, Group, Statistics};
pub use measures::{Facet, Measures};
pub(crate) use service_report::{GetReport, Ledger, ServiceReport};
pub(crate) use statistics::{Facets, Where};
pub use statistics::{GetStatistics, GroupBy, Tally};
pub(crate) use verdict::{Verdict, Work};
