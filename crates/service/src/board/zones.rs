//! Zones from a file that a person has chosen.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Error, Result};
use taskyard_fleet::{Zone, ZoneFile};

use crate::{
    Service,
    auth::{Access, Caller},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ZonesFile {
    /// The file's bytes, in Base64.
    file: String,
    /// Only say what would change.
    #[serde(default)]
    dry_run: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct ZonesRead {
    added: Vec<Arc<Zone>>,
    changed: Vec<Arc<Zone>>,
    unchanged: usize,
    /// What the file has that was not read.
    ignored: Vec<String>,
}

impl Service {
    pub async fn import_zones_file(
        &self,
        caller: &Caller,
        ZonesFile { file, dry_run }: ZonesFile,
    ) -> Result<ZonesRead> {
        caller.require(Access::FleetManage)?;
        let read = || ZoneFile::read(&BASE64_STANDARD.decode(&file).map_err(|_| "it is not Base64.")?);
        let file = self.room(caller).compute(read).await?;
        let file = file.map_err(|problem| Error::invalid("file", problem))?;
        let (ignored, most) = (file.ignored.iter().cloned().collect(), self.limits().zones);
        if file.zones.len() > most {
            return Err(Error::limit("zones", most, format_args!("file: it has {} zones.", file.zones.len())));
        }
        let done = self.import_zones(caller, file.zones, dry_run).await?;
        Ok(ZonesRead { added: done.added, changed: done.changed, unchanged: done.unchanged, ignored })
    }
}
