//! Long-running calls and subscriptions, kept durable: types and pure rules.

mod events;
mod job;
mod offer;
mod question;
mod rules;
mod state;
mod subscriptions;
mod ticket;

pub use events::JobEvent;
pub use job::{Condition, Job, Owner, Progress, Stage, Topic};
pub use offer::{Mark, Offer, OfferedTask};
pub use question::{Answer, Answers, Question, Questions};
pub use rules::{JobError, Order, answer, begin, change_subscriptions, expire, finish, lapse_subscriptions, note};
pub use state::{KINDS, State};
pub use subscriptions::Subscriptions;
pub use ticket::{Route, Routed, Ticket};
