//! The archive format: JSON Lines, with a header, one line for each record, and a trailer that proves it whole.

use std::io::{BufRead, BufReader, BufWriter, Read, Write};

use anyhow::{Context, bail, ensure};
use aws_lc_rs::digest;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use taskyard_core::{Timestamp, text_stream};

const FORMAT: &str = "taskyard-archive";
pub(super) const VERSION: u32 = 3;

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u32,
    records: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub kind: String,
    pub key: String,
    pub live: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
    pub body: Box<RawValue>,
}

#[derive(Serialize, Deserialize)]
struct Trailer {
    /// Of the records' lines, without their line ends.
    sha256: String,
}

fn hex(digest: digest::Context) -> String {
    digest.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(super) struct ArchiveWriter<W: Write> {
    out: BufWriter<W>,
    digest: digest::Context,
}

impl<W: Write> ArchiveWriter<W> {
    pub(crate) fn new(out: W, records: u64) -> anyhow::Result<Self> {
        let mut out = BufWriter::new(out);
        writeln!(out, "{}", serde_json::to_string(&Header { format: FORMAT.into(), version: VERSION, records })?)?;
        Ok(Self { out, digest: digest::Context::new(&digest::SHA256) })
    }

    pub(crate) fn write(&mut self, entry: &Entry) -> anyhow::Result<()> {
        let line = serde_json::to_string(entry)?;
        self.digest.update(line.as_bytes());
        Ok(writeln!(self.out, "{line}")?)
    }

    pub(crate) fn finish(mut self) -> anyhow::Result<()> {
        writeln!(self.out, "{}", serde_json::to_string(&Trailer { sha256: hex(self.digest) })?)?;
        Ok(self.out.flush()?)
    }
}

pub(super) struct ArchiveReader {
    lines: std::io::Lines<Box<dyn BufRead>>,
    /// The number of the line read last.
    pub line: u64,
    pub version: u32,
    pub records: u64,
    pub read: u64,
    digest: digest::Context,
}

impl ArchiveReader {
    /// Takes a BOM, UTF-16 and CRLF, which a shell's redirection may have added.
    pub(crate) fn new(input: impl Read + 'static) -> anyhow::Result<Self> {
        let lines = (Box::new(BufReader::new(text_stream(input))) as Box<dyn BufRead>).lines();
        let mut reader =
            Self { lines, line: 0, version: 0, records: 0, read: 0, digest: digest::Context::new(&digest::SHA256) };
        let header = reader.next_line()?.and_then(|line| serde_json::from_str::<Header>(&line).ok());
        let Some(header) = header.filter(|header| header.format == FORMAT) else {
            bail!("line 1 is not an archive's header. Give the output of `taskyard export archive`, unchanged.");
        };
        ensure!(header.version <= VERSION, "the archive has format version {}. Use a newer taskyard.", header.version);
        (reader.version, reader.records) = (header.version, header.records);
        Ok(reader)
    }

    fn next_line(&mut self) -> anyhow::Result<Option<String>> {
        for line in &mut self.lines {
            self.line += 1;
            let line = line.with_context(|| format!("line {} cannot be read", self.line))?;
            if !line.trim().is_empty() {
                return Ok(Some(line.trim().to_owned()));
            }
        }
        Ok(None)
    }

    fn required_line(&mut self) -> anyhow::Result<String> {
        self.next_line()?
            .with_context(|| format!("the archive is cut short after line {}. Export it again.", self.line))
    }

    /// Up to `most` more records. None are left when it returns none.
    pub(crate) fn next_entries(&mut self, most: usize) -> anyhow::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        while entries.len() < most && self.read < self.records {
            let line = self.required_line()?;
            self.digest.update(line.as_bytes());
            entries.push(serde_json::from_str(&line).with_context(|| format!("line {} is not a record", self.line))?);
            self.read += 1;
        }
        Ok(entries)
    }

    pub(crate) fn finish(mut self) -> anyhow::Result<()> {
        let line = self.required_line()?;
        let trailer: Trailer =
            serde_json::from_str(&line).with_context(|| format!("line {} is not the archive's trailer", self.line))?;
        ensure!(self.next_line()?.is_none(), "line {} comes after the archive's end. Import one at a time.", self.line);
        ensure!(trailer.sha256 == hex(self.digest), "the archive's checksum is wrong: it was changed after export.");
        Ok(())
    }
}
