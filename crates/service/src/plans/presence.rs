//! Which stdio processes on this machine are alive. Each holds the lock of a file, and the system frees that however
//! the process ends.

use std::{
    fs,
    fs::File,
    io,
    io::{Read, Write},
    path::PathBuf,
};

use taskyard_core::Result;
use taskyard_plans::{Holder, work::leases};
use uuid::Uuid;

use crate::{Service, auth::Caller};

/// Holds the folder's own random id, with which the ids of its processes begin. Those of another folder or machine may
/// share the database, and nothing can be told of them from here.
const FOLDER_ID: &str = "id";

/// This process, for as long as it is kept.
pub struct Presence {
    folder: PathBuf,
    folder_id: String,
    pub id: String,
    _lock: File,
}

impl Presence {
    pub fn announce(service: &Service) -> io::Result<Self> {
        let folder = service.settings().data_dir.join("processes");
        fs::create_dir_all(&folder)?;
        // Its lock keeps a process that tidies up from one that has made its file and not yet locked it.
        let mut turn = File::options().read(true).append(true).create(true).open(folder.join(FOLDER_ID))?;
        turn.lock()?;
        let mut folder_id = String::new();
        if turn.read_to_string(&mut folder_id)? == 0 {
            folder_id = Uuid::new_v4().simple().to_string();
            turn.write_all(folder_id.as_bytes())?;
        }
        let id = format!("{folder_id}-{}", Uuid::new_v4().simple());
        let lock = File::create_new(folder.join(&id))?;
        lock.lock()?;
        let presence = Self { folder, folder_id, id, _lock: lock };
        for file in fs::read_dir(&presence.folder)?.flatten() {
            if presence.knows_is_dead(&file.file_name().to_string_lossy()) {
                fs::remove_file(file.path())?;
            }
        }
        Ok(presence)
    }

    fn knows_is_dead(&self, process: &str) -> bool {
        let is_of_this_folder = process
            .split_once('-')
            .is_some_and(|(folder, own)| folder == self.folder_id && Uuid::try_parse(own).is_ok());
        is_of_this_folder
            && process != self.id
            && match File::open(self.folder.join(process)) {
                Ok(file) => file.try_lock_shared().is_ok(),
                Err(error) => error.kind() == io::ErrorKind::NotFound,
            }
    }
}

impl Service {
    /// Ends the leases that dead processes have in the caller's project.
    pub async fn free_abandoned(&self, caller: &Caller, presence: &Presence) -> Result<()> {
        let plan = self.read(caller).await?.plans.plan(&caller.project).clone();
        let is_dead = |holder: &&Holder| holder.seat().is_some_and(|seat| presence.knows_is_dead(seat.process));
        let (dead, project): (Vec<_>, _) = (plan.holders().filter(is_dead).cloned().collect(), caller.project.clone());
        if dead.is_empty() {
            return Ok(());
        }
        self.write(caller, move |tx| {
            dead.iter().for_each(|holder| leases::abandon(&mut tx.plans(), &project, holder));
            Ok(())
        })
        .await
    }
}
