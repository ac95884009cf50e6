//! Passes a stream on without letting its reader hold up its writer.

use std::{
    fs::File,
    io::{self, Seek, Write},
    panic::resume_unwind,
    path::Path,
    sync::mpsc::{SyncSender, TrySendError, sync_channel},
    thread,
    time::Duration,
};

const CHUNKS_IN_MEMORY: usize = 64;
/// How long the writer waits for the reader in all, before the rest goes to a file.
const PATIENCE: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_millis(1);

pub(crate) struct Spool<'a> {
    chunks: SyncSender<Vec<u8>>,
    waited: Duration,
    folder: &'a Path,
    /// It has no name, so it goes with the process.
    rest: Option<File>,
}

/// Copies what `produce` writes to `out`. What `out` is too slow for waits in a file in `folder`.
pub(crate) fn copy<T: Send>(
    mut out: impl Write,
    folder: &Path,
    produce: impl FnOnce(&mut Spool) -> anyhow::Result<T> + Send,
) -> anyhow::Result<T> {
    let (chunks, received) = sync_channel(CHUNKS_IN_MEMORY);
    let (passed, (produced, rest)) = thread::scope(|threads| {
        let producer = threads.spawn(move || {
            let mut spool = Spool { chunks, waited: Duration::ZERO, folder, rest: None };
            (produce(&mut spool), spool.rest)
        });
        let passed = received.into_iter().try_for_each(|chunk| out.write_all(&chunk));
        (passed, producer.join().unwrap_or_else(|panic| resume_unwind(panic)))
    });
    passed?;
    let value = produced?;
    if let Some(mut rest) = rest {
        rest.rewind()?;
        io::copy(&mut rest, &mut out)?;
    }
    out.flush()?;
    Ok(value)
}

impl Write for Spool<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let explain = |error: io::Error| {
            let folder = self.folder.display();
            io::Error::other(format!(
                "the output is slow, and {folder} cannot hold the rest: {error}. Write to a file."
            ))
        };
        loop {
            if let Some(rest) = &mut self.rest {
                return rest.write(bytes).map_err(explain);
            }
            match self.chunks.try_send(bytes.to_vec()) {
                Ok(()) => return Ok(bytes.len()),
                Err(TrySendError::Disconnected(_)) => return Err(io::ErrorKind::BrokenPipe.into()),
                Err(TrySendError::Full(_)) if self.waited < PATIENCE => {
                    thread::sleep(PAUSE);
                    self.waited += PAUSE;
                }
                Err(TrySendError::Full(_)) => self.rest = Some(tempfile::tempfile_in(self.folder).map_err(explain)?),
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
