//! Pages of a list: their size, and the cursor that leads from one to the next.

use super::{Error, Limits, Result};

/// Some items of a list, and where the rest begin if there are more.
pub struct Page<T, C> {
    pub items: Vec<T>,
    pub next: Option<C>,
}

impl<T, C> Page<T, C> {
    /// The first `size` of `items`. Whoever fetches them asks for one more, which tells that there is a next page.
    pub fn of(mut items: Vec<T>, size: usize, cursor_after: impl FnOnce(&T) -> C) -> Self {
        let more = items.len() > size;
        items.truncate(size);
        Self { next: items.last().filter(|_| more).map(cursor_after), items }
    }
}

impl Limits {
    /// The size of a page: what the argument `name` asked for, or else `default`, within the limit.
    pub fn page(&self, name: &str, asked: Option<usize>, default: usize) -> Result<usize> {
        match asked {
            Some(asked) if asked > self.page_size => {
                Err(Error::limit("page_size", self.page_size, format_args!("{asked} is too many for one page."))
                    .about(name))
            }
            _ => Ok(asked.unwrap_or(default).min(self.page_size)),
        }
    }
}
