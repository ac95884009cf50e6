//! Counts the work of a thread, and cuts it short at a budget.
//!
//! Work is counted in *steps* of about 25 ns. No rule has to count its own: every use of the state's [maps](crate::OrdMap)
//! and every write to a draft spends some. Memory is counted by the allocator. Work that passes its budget is unwound,
//! which is safe since a read changes nothing and a command has a savepoint.

use std::{
    alloc::{GlobalAlloc, Layout},
    cell::{Cell, RefCell},
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    time::{Duration, Instant},
};

/// A budget is looked at after this many steps.
const CHECK_EVERY: u64 = 256;

thread_local! {
    static STEPS: Cell<u64> = const { Cell::new(0) };
    static NEXT_CHECK: Cell<u64> = const { Cell::new(u64::MAX) };
    static ALLOCATED: Cell<isize> = const { Cell::new(0) };
    static SCOPE: RefCell<Option<Scope>> = const { RefCell::new(None) };
}

/// What some work has taken.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spent {
    pub steps: u64,
    /// What it has allocated, less what it has freed.
    pub bytes: isize,
    /// The most of that at any check.
    pub peak: usize,
    /// Counted from its first check, so that short work never reads the clock.
    pub time: Duration,
}

/// Says whether work that has taken so much may go on.
pub type Budget = Box<dyn FnMut(Spent) -> bool>;

struct Scope {
    budget: Budget,
    steps: u64,
    allocated: isize,
    peak: usize,
    first_check: Option<Instant>,
}

impl Scope {
    fn spent(&self) -> Spent {
        let bytes = ALLOCATED.get().wrapping_sub(self.allocated);
        Spent {
            steps: STEPS.get() - self.steps,
            bytes,
            peak: self.peak.max(bytes.max(0).unsigned_abs()),
            time: self.first_check.map_or(Duration::ZERO, |it| it.elapsed()),
        }
    }
}

struct Overrun;

/// Counts work that touches no map, such as a loop over dates or over a text.
#[inline]
pub fn spend(steps: usize) {
    let total = STEPS.get() + steps as u64;
    STEPS.set(total);
    if total >= NEXT_CHECK.get() {
        check();
    }
}

/// A count that rises with each step of this thread, for work that ends a pass by itself.
pub fn steps() -> u64 {
    STEPS.get()
}

#[cold]
fn check() {
    NEXT_CHECK.set(STEPS.get() + CHECK_EVERY);
    let may_go_on = SCOPE.with_borrow_mut(|scope| {
        scope.as_mut().is_none_or(|scope| {
            scope.first_check.get_or_insert_with(Instant::now);
            let spent = scope.spent();
            scope.peak = spent.peak;
            (scope.budget)(spent)
        })
    });
    if !may_go_on && !std::thread::panicking() {
        resume_unwind(Box::new(Overrun));
    }
}

/// Runs `work`, and gives `None` if `budget` has cut it short. Work inside it that has a budget of its own is not charged
/// to this one.
pub fn within<T>(budget: Budget, work: impl FnOnce() -> T) -> (Option<T>, Spent) {
    let (mut work, mut value) = (Some(work), None);
    let spent = run(budget, &mut || value = work.take().map(|work| work()));
    (value, spent)
}

fn run(budget: Budget, work: &mut dyn FnMut()) -> Spent {
    let steps = STEPS.get();
    let outer = SCOPE.replace(Some(Scope { budget, steps, allocated: ALLOCATED.get(), peak: 0, first_check: None }));
    let outer_check = NEXT_CHECK.replace(steps + CHECK_EVERY);
    let outcome = catch_unwind(AssertUnwindSafe(work));
    let spent = SCOPE.replace(outer).map(|scope| scope.spent()).unwrap_or_default();
    STEPS.set(steps);
    NEXT_CHECK.set(outer_check);
    match outcome {
        Err(panic) if !panic.is::<Overrun>() => resume_unwind(panic),
        _ => spent,
    }
}

/// Lets the rest of the work that this thread is doing take as long as it needs.
pub fn lift() {
    SCOPE.with_borrow_mut(|scope| scope.iter_mut().for_each(|scope| scope.budget = Box::new(|_| true)));
}

/// Whether this thread is working [`within`] a budget.
pub(crate) fn has_budget() -> bool {
    NEXT_CHECK.get() != u64::MAX
}

/// An allocator that tells each thread's budget what that thread holds.
pub struct Counting<A>(pub A);

fn note(change: isize) {
    ALLOCATED.set(ALLOCATED.get().wrapping_add(change));
}

#[allow(unsafe_code, reason = "each method passes its caller's promises on to the allocator that it wraps")]
unsafe impl<A: GlobalAlloc> GlobalAlloc for Counting<A> {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        note(layout.size().cast_signed());
        unsafe { self.0.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        note(layout.size().cast_signed());
        unsafe { self.0.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        note(size.cast_signed() - layout.size().cast_signed());
        unsafe { self.0.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        note(-layout.size().cast_signed());
        unsafe { self.0.dealloc(block, layout) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at_most(steps: u64) -> Budget {
        Box::new(move |spent| spent.steps <= steps)
    }

    #[test]
    fn endless_work_is_cut_short_and_the_work_around_it_is_not_charged() {
        let (inner, spent) = within(at_most(1000), || {
            spend(600);
            let inner = within(at_most(5000), || (0..u64::MAX).for_each(|_| spend(1)));
            spend(300);
            inner
        });

        let (finished, inner) = inner.unwrap();
        assert_eq!((finished, inner.steps, spent.steps), (None, 20 * CHECK_EVERY, 900));
        assert!(!has_budget());
    }

    #[test]
    fn a_panic_is_not_taken_for_an_overrun() {
        assert!(catch_unwind(|| within(at_most(1), || panic!("a fault"))).is_err());
        assert!(!has_budget());
    }
}
