//! What holds for every tool. These tests walk the registry, so a new tool cannot be missed.

mod arbitrary;
mod arguments;
mod isolation;
mod schemas;
