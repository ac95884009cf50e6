//! What is told of work: statistics, the service report and rows for a spreadsheet. And forecasts.

mod csv_rows;
mod figures;
mod forecast;
mod measures;
mod service_report;
mod statistics;
mod verdict;

pub use csv_rows::{report_sheet, sheet_header};
pub use figures::Statistics;
pub use forecast::{Forecast, ForecastArgs};
pub use measures::{Facet, Facets, Measures};
pub use service_report::{GetReport, Ledger, ServiceReport};
pub use statistics::{GetStatistics, GroupBy, Tally};
pub use verdict::{Verdict, Work};
