//! What holds for every tool. These tests walk the registry, so a new tool cannot be missed.

mod arbitrary;
mod arguments;
mod drawn;
mod growth;
mod isolation;
mod rights;
mod schemas;
mod shapes;
