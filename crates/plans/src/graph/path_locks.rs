//! When two tasks would write in the same place.
//!
//! A task locks each path that it writes as a whole, and each folder above that path in part. Two locks on one path
//! clash unless both are in part. So a folder clashes with the files in it, and two of its files do not.

use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

use crate::{
    index::Index,
    task::{FileKind, Task},
};

/// A path without the accidents of its spelling. Its segments run backwards, each followed by a slash, so that a
/// relative path is a prefix of the absolute ones that end with it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct PathLock {
    whole: bool,
    absolute: bool,
    lower_case: Arc<str>,
    /// `None` for a Windows path, whose letter case does not count.
    exact: Option<Arc<str>>,
}

/// The paths that a task modifies or creates, as written, each with its locks.
pub(crate) fn by_path(task: &Task) -> impl Iterator<Item = (&str, Vec<PathLock>)> {
    let files = task.related_files.iter().flatten();
    files
        .filter(|file| matches!(file.kind, FileKind::ToModify | FileKind::Create))
        .map(|file| (file.path.as_str(), on(&file.path)))
}

/// All of a task's locks, in order and once each.
pub(crate) fn of(task: &Task) -> Vec<PathLock> {
    let mut locks: Vec<_> = by_path(task).flat_map(|(_, locks)| locks).collect();
    locks.sort_unstable();
    locks.dedup();
    locks
}

/// Folders deeper than this are not locked, which bounds what one path costs.
const FOLDERS: usize = 32;

fn on(path: &str) -> Vec<PathLock> {
    let path: String = path.trim().nfc().collect();
    let bare = path.strip_prefix("file://").or(path.strip_prefix(r"\\?\")).unwrap_or(&path);
    let mut segments: Vec<String> = Vec::new();
    for segment in bare.split(['/', '\\']) {
        match segment {
            "" | "." => {}
            ".." if segments.last().is_some_and(|last| last != "..") => drop(segments.pop()),
            _ => segments.push(segment.to_owned()),
        }
    }
    let rooted = bare.starts_with(['/', '\\', '~']);
    let is_letter = |text: &str| text.len() == 1 && text.as_bytes()[0].is_ascii_alphabetic();
    // WSL writes C:\ as /mnt/c/, and Git Bash as /c/.
    if rooted && segments.len() > 2 && segments[0] == "mnt" && is_letter(&segments[1]) {
        segments.remove(0);
    }
    if rooted && segments.len() > 1 && is_letter(&segments[0]) {
        segments[0].push(':');
    }
    let drive = segments.first().and_then(|first| first.strip_suffix(':')).is_some_and(is_letter);
    let (absolute, windows) = (rooted || drive, drive || bare.contains('\\'));
    let lock = |length: usize| {
        let backwards: String = segments[..length].iter().rev().flat_map(|segment| [segment, "/"]).collect();
        let lower_case: Arc<str> = backwards.to_lowercase().into();
        let exact = (!windows).then(|| if *lower_case == backwards { lower_case.clone() } else { backwards.into() });
        PathLock { whole: length == segments.len(), absolute, lower_case, exact }
    };
    // Of no segments, `.` is the folder that holds every relative path.
    let folders = usize::from(absolute)..segments.len().min(FOLDERS);
    folders.chain([segments.len()]).map(lock).collect()
}

impl PathLock {
    /// Whether the letter case agrees, as far as the shorter path goes.
    fn agrees_in_case(&self, other: &Self) -> bool {
        match (&self.exact, &other.exact) {
            (Some(a), Some(b)) => a.starts_with(&**b) || b.starts_with(&**a),
            _ => true,
        }
    }
}

impl<V: Ord + Clone> Index<PathLock, V> {
    /// Those whose locks clash with `lock`. The project's root is not known, so a relative path is taken for any
    /// absolute one that ends with it.
    pub fn clashing<'a>(&'a self, lock: &'a PathLock) -> impl Iterator<Item = &'a V> {
        let path = &*lock.lower_case;
        // Where to look: among absolute paths or not, at which one, and whether longer ones count.
        let endings = path.match_indices('/').filter(move |(at, _)| lock.absolute && at + 1 < path.len());
        let same = [(false, path, false), (true, path, !lock.absolute && !path.is_empty())];
        let places = same.into_iter().chain(endings.map(move |(at, _)| (false, &path[..=at], false)));
        let kinds = [true, false].into_iter().filter(|whole| (*whole || lock.whole) && !self.is_empty());
        kinds.flat_map(move |whole| places.clone().map(move |place| (whole, place))).flat_map(
            move |(whole, (absolute, path, longer))| {
                self.starting_at(PathLock { whole, absolute, lower_case: path.into(), exact: None })
                    .take_while(move |(other, _)| {
                        (other.whole, other.absolute) == (whole, absolute)
                            && if longer { other.lower_case.starts_with(path) } else { *other.lower_case == *path }
                    })
                    .filter(move |(other, _)| lock.agrees_in_case(other))
                    .map(|(_, value)| value)
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clash(a: &str, b: &str) -> bool {
        let finds = |held: &str, wanted: &str| {
            let mut index = Index::<PathLock, ()>::default();
            index.replace(&(), Vec::new(), on(held));
            on(wanted).iter().any(|lock| index.clashing(lock).next().is_some())
        };
        assert_eq!(finds(a, b), finds(b, a), "{a} and {b}");
        finds(a, b)
    }

    #[test]
    fn every_spelling_of_a_path_is_one_file_and_is_in_its_folders() {
        let spellings = [
            r"C:\shop\src\app.ts",
            "c:/shop/src/app.ts",
            r"C:\\Shop\\SRC\\App.ts",
            r"\\?\C:\shop\src\app.ts",
            "file:///C:/shop/src/app.ts",
            "/mnt/c/shop/src/app.ts",
            "/c/shop/src/app.ts",
            "src/app.ts",
            r".\src\app.ts",
            "./lib/../src//app.ts",
        ];
        for a in spellings {
            for b in spellings.into_iter().chain(["src", "./src/", r"C:\shop\src"]) {
                assert!(clash(a, b), "{a} and {b}");
            }
        }
        assert!(clash(".", "src/app.ts"));
    }

    #[test]
    fn different_files_stay_apart() {
        for (a, b) in [
            ("src/app.ts", "test/app.ts"),
            ("src/app.ts", "src/db.ts"),
            ("app.ts", "src/app.ts"),
            ("src/app.ts", "/shop/mysrc/app.ts"),
            ("C:/shop/app.ts", "D:/shop/app.ts"),
            ("/shop/Makefile", "/shop/makefile"),
            ("src", "src2/app.ts"),
            ("src", "lib/src/app.ts"),
            (".", "/shop"),
        ] {
            assert!(!clash(a, b), "{a} and {b}");
        }
    }
}
