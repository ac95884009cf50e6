//! How much memory the process has, and how it is shared out.

use std::{fs, path::Path, sync::LazyLock};

use serde::{Deserialize, Deserializer, de::Error};
use taskyard_core::excerpt;
use taskyard_store::Memory;

/// For a system that does not tell.
const ASSUMED: usize = 8 << 30;

static FOUND: LazyLock<usize> = LazyLock::new(|| find(Path::new("/")).unwrap_or(ASSUMED));

/// The `[memory]` table of the settings. What is not set follows from the total.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MemorySettings {
    #[serde(deserialize_with = "size")]
    total_bytes: Option<usize>,
    #[serde(deserialize_with = "size")]
    tenant_bytes: Option<usize>,
    #[serde(deserialize_with = "size")]
    reply_bytes: Option<usize>,
}

impl MemorySettings {
    pub fn shares(self) -> Memory {
        let total = self.total_bytes.unwrap_or_else(|| *FOUND);
        let tenant = self.tenant_bytes.unwrap_or(total / 2);
        Memory { total, tenant, live: (total / 8 * 5).max(tenant), replies: self.reply_bytes.unwrap_or(total / 4) }
    }
}

/// Whole bytes, or a number with a unit as Kubernetes and Docker write it. `""` is none.
fn size<'de, D: Deserializer<'de>>(input: D) -> Result<Option<usize>, D::Error> {
    let text = String::deserialize(input)?;
    let problem = || D::Error::custom(format!("{} is not a size. Use a form such as 512MiB or 2GiB.", excerpt(&text)));
    if text.is_empty() { Ok(None) } else { parse_size(&text).map(Some).ok_or_else(problem) }
}

fn parse_size(text: &str) -> Option<usize> {
    let text = text.replace('_', "").to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let unit = unit.strip_suffix('b').unwrap_or(unit);
    let (prefix, base) = unit.strip_suffix('i').map_or((unit, 1000_f64), |prefix| (prefix, 1024.0));
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == prefix)?;
    let bytes = number.trim().parse::<f64>().ok()? * base.powi(power as i32);
    (1.0..1e18).contains(&bytes).then_some(bytes as usize)
}

/// The least of the machine's memory and the limits of this process's control groups, of either version.
fn find(root: &Path) -> Option<usize> {
    let read = |path: &Path| fs::read_to_string(root.join(path)).ok();
    let machine = read(Path::new("proc/meminfo"))?;
    let kibibytes = machine.lines().find_map(|line| line.strip_prefix("MemTotal:")?.trim().strip_suffix(" kB"))?;
    let mut least = kibibytes.parse::<usize>().ok()?.saturating_mul(1024);
    for line in read(Path::new("proc/self/cgroup")).unwrap_or_default().lines() {
        let (mount, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("sys/fs/cgroup", "memory.max", group),
            [_, "memory", group] => ("sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        // In a container the mount is often the group itself, and is the last of these.
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        let limits = groups.filter_map(|group| read(&Path::new(mount).join(group).join(file))?.trim().parse().ok());
        least = limits.fold(least, usize::min);
    }
    Some(least)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_write_them() {
        let read = ["1_000", "1Gi", "1.5 GiB", "512m", "8GB", "0", "-1", "1 pint", "GiB"].map(parse_size);
        let sizes = [1000, 1 << 30, 3 << 29, 512_000_000, 8_000_000_000].map(Some);
        assert_eq!(read[..], [&sizes[..], &[None; 4]].concat());
    }

    #[test]
    fn the_tightest_limit_around_the_process_counts() {
        let root = tempfile::tempdir().unwrap();
        let found_with = |path: &str, text: &str| {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
            find(root.path())
        };
        assert_eq!(found_with("proc/self/cgroup", "4:memory:/docker/abc\n0::/pods/yard\n"), None);
        assert_eq!(found_with("proc/meminfo", "MemTotal:        8000 kB\n"), Some(8_192_000));
        assert_eq!(found_with("sys/fs/cgroup/pods/yard/memory.max", "max\n"), Some(8_192_000));
        assert_eq!(found_with("sys/fs/cgroup/pods/memory.max", "5000\n"), Some(5000));
        assert_eq!(found_with("sys/fs/cgroup/memory/memory.limit_in_bytes", "4000\n"), Some(4000));
    }
}
