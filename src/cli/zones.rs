//! `taskyard import zones`

use std::{fs::File, io, io::Read, path::Path};

use anyhow::{Error, Result, ensure};
use taskyard_fleet::ZoneFile;
use taskyard_service::{Service, auth::Caller};

/// Room for the most zones that a tenant has by default, with long names, in UTF-16.
const MOST_MIB: u64 = 64;

pub(crate) async fn import(service: &Service, caller: &Caller, path: &Path, dry_run: bool) -> Result<()> {
    let input: Box<dyn Read> = if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    let size = input.take((MOST_MIB << 20) + 1).read_to_end(&mut bytes)?;
    ensure!(size as u64 <= MOST_MIB << 20, "it is larger than {MOST_MIB} MiB. Remove the columns that are not needed.");
    let file = ZoneFile::read(&bytes).map_err(Error::msg)?;
    for ignored in &file.ignored {
        eprintln!("Ignored {ignored}.");
    }
    let imported = service.import_zones(caller, file.zones, dry_run).await?;
    if dry_run {
        for (verb, zones) in [("add", &imported.added), ("change", &imported.changed)] {
            for zone in zones {
                println!("{verb} {}", serde_json::to_string(zone)?);
            }
        }
    }
    let (add, change) = if dry_run { ("Would add", "change") } else { ("Added", "changed") };
    let (added, changed) = (imported.added.len(), imported.changed.len());
    println!("{add} {added} zones and {change} {changed}; {} were there already.", imported.unchanged);
    Ok(())
}
