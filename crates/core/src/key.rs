//! The one encoding of a key that belongs to something which users name, such as a project or a subject.

use std::fmt::Display;

/// The key of `rest` under `owner`. The length keeps it unambiguous, whatever the name holds.
pub fn under(owner: &str, rest: impl Display) -> String {
    format!("{}:{owner}/{rest}", owner.len())
}

/// What the keys under `owner`, and no others, begin with.
pub fn prefix(owner: &str) -> String {
    under(owner, "")
}

/// The owner in a key, and the rest of it.
pub fn split(key: &str) -> Option<(&str, &str)> {
    let (length, rest) = key.split_once(':')?;
    let (owner, rest) = rest.split_at_checked(length.parse().ok()?)?;
    Some((owner, rest.strip_prefix('/')?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_looks_like_a_key_stays_one_name() {
        assert_eq!(under("a/楼", "1:b/c"), "5:a/楼/1:b/c");
        assert_eq!(split("5:a/楼/1:b/c"), Some(("a/楼", "1:b/c")));
        assert!(!under("a/b", "c").starts_with(&prefix("a")));
    }
}
