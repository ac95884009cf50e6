//! Long-running calls and subscriptions, kept durable: types and pure rules.

mod job;
mod question;
mod rules;
mod state;
mod subscriptions;

pub use job::{Condition, Job, Owner, Progress, Stage, Topic};
pub use question::{Answer, Answers, Question, Questions};
pub use rules::{JobError, Order, answer, begin, expire, finish, note};
pub use state::State;
pub use subscriptions::{Subscriptions, change_subscriptions};
