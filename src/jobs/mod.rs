//! Long-running calls and subscriptions, kept durable: types and pure rules.

mod events;
mod job;
mod offer;
mod question;
mod rules;
mod state;
mod subscriptions;
mod ticket;

pub(crate) use events::JobEvent;
pub use job::{Condition, Job, Owner, Progress, Stage, Topic};
pub(crate) use offer::{Mark, Offer, Prize};
pub use question::{Answer, Answers, Question, Questions};
pub use rules::{JobError, Order, answer, begin, expire, finish, note};
pub use state::State;
pub use subscriptions::{Subscriptions, change_subscriptions};
pub(crate) use ticket::{Route, Routed, Ticket};
