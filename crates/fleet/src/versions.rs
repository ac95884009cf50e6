//! The versions of tasks, schedules and the settings. Each edit makes a new one, and a change of status does not.

use taskyard_core::{Diff, Draft, Record, Version};

use crate::{
    events::{Edited, FleetEvent, emit},
    state::State,
};

/// Gives the version of a record after an edit. If anything has changed, it keeps what that replaces and emits the
/// event.
pub(crate) fn note_edit<T>(
    draft: &mut Draft<State>,
    (record, old): (&impl Record, Version),
    changes: Diff,
    of: T,
    event: fn(Edited<T>) -> FleetEvent,
) -> Version {
    if changes.is_empty() {
        return old;
    }
    let version = old.next();
    draft.keep_edit(record, version, &draft.author(), changes.clone());
    emit(draft, event(Edited { of, version, changes }));
    version
}
