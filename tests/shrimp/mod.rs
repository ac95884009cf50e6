//! `taskyard import shrimp` and `export shrimp`, on the built binary. `tests/clients/shrimp*.test.mjs` have the rest.

mod desk;
mod folders;
mod forms;
mod repairs;
mod round_trip;
mod scale;
