//! Ids that users choose, and how users' text is shown back to them.

use std::sync::Arc;

const MAX_NAME_CHARS: usize = 128;
const EXCERPT_CHARS: usize = 80;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("an id has 1 to {MAX_NAME_CHARS} characters, and this one has {0}.")]
pub struct InvalidName(usize);

/// The stored form of a user's id: no spaces around it, and a UUID in lower case.
pub fn canonical_name(text: &str) -> Result<Arc<str>, InvalidName> {
    let text = text.trim();
    match text.chars().count() {
        36 if uuid::Uuid::try_parse(text).is_ok() => Ok(text.to_ascii_lowercase().into()),
        1..=MAX_NAME_CHARS => Ok(text.into()),
        length => Err(InvalidName(length)),
    }
}

/// Declares a cheaply cloned id that holds a [`canonical_name`].
#[macro_export]
macro_rules! name_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
        pub struct $name(std::sync::Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::InvalidName;

            fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
                $crate::canonical_name(text).map(Self)
            }
        }

        impl std::borrow::Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&self.0)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string", "minLength": 1, "maxLength": 128})
            }
        }
    };
}

name_type! {
    /// A customer. Nothing stored is shared between two.
    TenantId
}

name_type! {
    /// Who a token was issued to.
    Subject
}

name_type! {
    /// One of a tenant's plans.
    ProjectId
}

impl Default for ProjectId {
    fn default() -> Self {
        Self("default".into())
    }
}

/// A user's text for a message: quoted, escaped and cut short.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(EXCERPT_CHARS) {
        Some((cut, _)) => format!("{:?}…", &text[..cut]),
        None => format!("{text:?}"),
    }
}

/// The start of a text on one line, in about `bytes` of JSON.
pub fn clip(text: &str, bytes: usize) -> String {
    let (mut clipped, mut used) = (String::new(), 0);
    for c in text.trim().chars().map(|c| if c.is_control() { ' ' } else { c }) {
        used += c.len_utf8() + usize::from(matches!(c, '"' | '\\'));
        if used > bytes {
            clipped.push('…');
            break;
        }
        clipped.push(c);
    }
    clipped
}

/// The candidate that `typed` most resembles, for a "did you mean".
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = letters(typed);
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&typed, &letters(candidate)), candidate))
        .reduce(|best, next| if next.0 > best.0 { next } else { best })
        .map(|(_, candidate)| candidate)
}

/// [`nearest`], among those that `typed` could be a slip for, a part of, or a longer form of.
pub fn near<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let written = letters(typed);
    let is_near = |candidate: &&str| {
        let meant = letters(candidate);
        let (short, long) = if written.len() < meant.len() { (&written, &meant) } else { (&meant, &written) };
        short.len() >= 4 && long.contains(&**short) || strsim::damerau_levenshtein(short, long) <= long.len() / 4
    };
    nearest(typed, candidates.into_iter().filter(is_near))
}

fn letters(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).take(EXCERPT_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_uuids_compare_without_case() {
        let name = |text| canonical_name(text).unwrap();
        assert_eq!(&*name(" 0198C5A2-7B1E-7000-8000-00000000000A "), "0198c5a2-7b1e-7000-8000-00000000000a");
        assert_eq!(&*name(" Lobby "), "Lobby");
    }

    #[test]
    fn length_counts_characters() {
        assert!(canonical_name(&"楼".repeat(128)).is_ok());
        assert_eq!(canonical_name(&"a".repeat(129)), Err(InvalidName(129)));
        assert_eq!(canonical_name("  "), Err(InvalidName(0)));
    }

    #[test]
    fn the_nearest_name_ignores_case_and_separators() {
        assert_eq!(nearest("zoneId", ["zone_ids", "zone_id", "notes"]), Some("zone_id"));
    }
}
