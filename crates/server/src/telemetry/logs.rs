//! Log lines, written to standard error by a thread of their own so that no call waits for them.

use std::{
    io::{self, BufWriter, IsTerminal, Stderr, Write},
    sync::OnceLock,
    thread,
    time::Duration,
};

use taskyard_service::config::{LogFormat, LogSettings};
use tracing_appender::non_blocking::{ErrorCounter, NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::{
    Layer,
    filter::{LevelFilter, Targets},
    fmt,
    layer::SubscriberExt,
    util::SubscriberInitExt,
};

/// Past this many unwritten lines, new ones are dropped and counted.
const QUEUED_LINES: usize = 16_384;

const REST: Duration = Duration::from_millis(5);

static DROPPED: OnceLock<ErrorCounter> = OnceLock::new();

/// Starts logging. Dropping the guard writes what is still queued.
pub fn init(settings: &LogSettings) -> WorkerGuard {
    let stderr = Resting(BufWriter::new(io::stderr()));
    let (writer, guard) = NonBlockingBuilder::default().buffered_lines_limit(QUEUED_LINES).finish(stderr);
    DROPPED.get_or_init(|| writer.error_counter());

    let terminal = io::stderr().is_terminal();
    let lines = fmt::layer().with_writer(writer).with_target(false);
    let lines = if settings.format == LogFormat::Text || (settings.format == LogFormat::Auto && terminal) {
        lines.with_ansi(terminal && std::env::var_os("NO_COLOR").is_none()).boxed()
    } else {
        lines.json().flatten_event(true).with_span_list(false).boxed()
    };
    // This fails only if logging has been started already.
    let _ = tracing_subscriber::registry().with(lines).with(filter(&settings.level)).try_init();
    guard
}

pub(crate) fn dropped_lines() -> usize {
    DROPPED.get().map_or(0, ErrorCounter::dropped_lines)
}

/// Rests after writing, while more lines gather. Otherwise each line would cost its call the waking of a thread.
struct Resting(BufWriter<Stderr>);

impl Write for Resting {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let pending = !self.0.buffer().is_empty();
        self.0.flush()?;
        if pending {
            thread::sleep(REST);
        }
        Ok(())
    }
}

/// A bare level is for our own lines. Libraries say more only when named, since they log whole requests.
fn filter(asked: &Targets) -> Targets {
    let level = asked.default_level().unwrap_or(LevelFilter::INFO);
    Targets::new()
        .with_default(level.min(LevelFilter::WARN))
        .with_target("rmcp", level.min(LevelFilter::ERROR))
        .with_target("taskyard", level)
        .with_targets(asked.iter().map(|(target, level)| (target.to_owned(), level)))
}
