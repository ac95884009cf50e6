//! The keys of a project's records.

use taskyard_core::ProjectId;

/// What the keys of a project's records begin with.
pub fn key_prefix(project: &ProjectId) -> String {
    taskyard_core::key::prefix(project.as_str())
}

/// The key of a project's record.
pub fn key(project: &ProjectId, rest: impl std::fmt::Display) -> String {
    taskyard_core::key::under(project.as_str(), rest)
}

/// The project in a [`key`], and the rest of it.
pub fn split_key(key: &str) -> Option<(&str, &str)> {
    taskyard_core::key::split(key)
}

/// A short stand-in for any bytes, for a key.
pub(crate) fn digest(bytes: &[u8]) -> String {
    use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
    BASE64_URL_SAFE_NO_PAD.encode(&aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, bytes).as_ref()[..16])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_gives_back_its_project_whatever_that_holds() {
        for project in ["a", "a/b", "3:a/", "项目/一"] {
            let key = key(&project.parse().unwrap(), "x/y");
            assert_eq!(split_key(&key), Some((project, "x/y")));
        }
    }
}
