//! The file with a link that signs in to a stdio process's board. Editors keep a server's standard error as a log, so
//! the link cannot go there.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use parking_lot::Mutex;
use taskyard_core::ProjectId;
use tokio::net::TcpStream;
use url::Url;

const FILE_NAME: &str = "board-link.txt";
/// How soon the link leads here again, after the process that last wrote it has gone.
const CHECK: Duration = Duration::from_secs(1);

pub(super) struct LinkFile {
    pub path: PathBuf,
    /// The board's address, with the token.
    signed: String,
    project: Mutex<ProjectId>,
}

pub(super) fn link(signed: &str, project: &ProjectId) -> String {
    format!(
        "{signed}&project={}",
        url::form_urlencoded::byte_serialize(project.as_str().as_bytes()).collect::<String>()
    )
}

impl LinkFile {
    pub(crate) fn new(folder: &Path, signed: String, project: ProjectId) -> Self {
        Self { path: folder.join(FILE_NAME), signed, project: Mutex::new(project) }
    }

    /// Only its owner can read it, and it is never seen half written.
    pub(crate) fn save(&self) -> io::Result<()> {
        let folder = self.path.parent().unwrap_or(&self.path);
        fs::create_dir_all(folder)?;
        let (mut draft, project) = (tempfile::NamedTempFile::with_prefix_in(FILE_NAME, folder)?, self.project.lock());
        writeln!(draft, "{}", link(&self.signed, &project))?;
        Ok(draft.persist(&self.path).map(drop)?)
    }

    pub(crate) fn lead_to(&self, project: &ProjectId) {
        *self.project.lock() = project.clone();
        self.save_or_log();
    }

    fn save_or_log(&self) {
        if let Err(error) = self.save() {
            tracing::debug!(cause = error.to_string(), "cannot write {FILE_NAME}");
        }
    }

    /// Writes the file again whenever it names a port on which nothing listens.
    pub(crate) async fn keep_alive(&self) {
        loop {
            tokio::time::sleep(CHECK).await;
            let written = fs::read_to_string(&self.path).unwrap_or_default();
            let Some(port) = Url::parse(&written).ok().and_then(|url| url.port()) else { continue };
            if !written.starts_with(&self.signed) && TcpStream::connect(("127.0.0.1", port)).await.is_err() {
                self.save_or_log();
            }
        }
    }
}
