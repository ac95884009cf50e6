//! The only way to the terminal. Whatever text comes through here, the terminal shows it and does not obey it.

use std::{
    fmt::Write as _,
    io::{self, Write as _},
};

use anyhow::{Context, Result};
use console::Style;
use serde_json::Value;

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dim();

/// Control characters, and those that reorder or break the text around them.
fn is_obeyed(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A text on one line, with such characters spelled out.
pub(crate) fn inert(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\t' | '\n' | '\r' => shown.push(' '),
            c if is_obeyed(c) => shown.extend(c.escape_unicode()),
            c => shown.push(c),
        }
    }
    shown
}

/// What a command prints.
#[derive(Default)]
pub(crate) struct Page(String);

impl Page {
    pub(crate) fn of(text: impl AsRef<str>) -> Self {
        let mut page = Self::default();
        page.text("", text.as_ref());
        page
    }

    /// A JSON reader gets the very same value from it.
    pub(crate) fn json(value: &Value) -> Self {
        let mut json = String::new();
        // Only the line breaks of the layout are outside a string.
        for c in format!("{value:#}\n").chars() {
            match c != '\n' && is_obeyed(c) {
                true => drop(write!(json, "\\u{:04x}", u32::from(c))),
                false => json.push(c),
            }
        }
        Self(json)
    }

    /// One line, whatever its parts hold. They have their styles only at a terminal.
    pub(crate) fn spans<T: AsRef<str>>(&mut self, spans: impl IntoIterator<Item = (Style, T)>) {
        for (style, text) in spans.into_iter().filter(|(_, text)| !text.as_ref().is_empty()) {
            let _ = write!(self.0, "{}", style.apply_to(inert(text.as_ref())));
        }
        self.0.truncate(self.0.trim_end_matches(' ').len());
        self.0.push('\n');
    }

    pub(crate) fn line(&mut self, style: Style, text: impl AsRef<str>) {
        self.spans([(style, text)]);
    }

    pub(crate) fn text(&mut self, indent: &str, text: &str) {
        text.trim_end().lines().for_each(|line| self.line(PLAIN, format!("{indent}{}", line.replace('\t', "    "))));
    }

    pub(crate) fn heading(&mut self, title: &str) {
        if !self.0.is_empty() {
            self.0.push('\n');
        }
        self.line(BOLD, title);
    }

    /// A text under its title, if there is any. It is indented, so that it cannot pass for the command's own words.
    pub(crate) fn section(&mut self, title: &str, text: &str) {
        if !text.trim().is_empty() {
            self.heading(title);
            self.text("  ", text);
        }
    }

    pub(crate) fn print(&self) -> Result<()> {
        print(self.0.as_bytes())
    }
}

/// Writes the program's own bytes. A reader that leaves early, such as `head`, is no failure.
pub(crate) fn print(bytes: &[u8]) -> Result<()> {
    match io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("Cannot write to standard output"),
    }
}

/// On standard error, which may be closed too.
pub(crate) fn remark(text: &str) {
    let _ = io::stderr().write_all(Page::of(text).0.as_bytes());
}

pub(crate) fn complain(problem: &str) {
    remark(&format!("error: {problem}"));
}
