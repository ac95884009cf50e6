//! The board's page and its files, which are in `assets`.

/// A debug build reads them from the source tree, so that a change needs only a reload.
#[derive(rust_embed::Embed)]
#[folder = "assets"]
pub struct Assets;
