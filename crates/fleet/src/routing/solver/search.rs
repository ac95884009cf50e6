//! Ruin and recreate: take a few runs of stops out of routes that are near in time and place, put them back where they
//! cost least, and keep the result unless it is much worse. "Much" shrinks to nothing as the effort is spent.

use std::cmp::Reverse;

use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus, seq::SliceRandom};

use super::{Problem, Visit, routes::Routes};
use crate::travel::MINUTE;

/// The search ends at whichever of these it reaches first, for each request.
const STEPS: u64 = 30_000;
const ROUNDS: u64 = 20;
/// How much worse a result may be at first.
const TOLERANCE: i64 = 8 * MINUTE;
/// The most routes that a round ruins, the most stops from each, and the most requests from outside that it tries.
const RUINED: usize = 4;
const RUN: usize = 6;
const RETRIED: usize = 3;

/// A route for each worker. A request that is in none does not fit. One that starts after its `latest` fits only so.
/// It spends at most `patience` steps on improving the first routes that it finds.
pub(crate) fn solve(problem: &Problem, patience: u64) -> Vec<Vec<Visit>> {
    let (requests, mut routes) = (&problem.requests, Routes::empty(problem));
    problem.former.iter().for_each(|&(request, worker)| routes.append(worker, request));
    let mut left = Vec::from_iter((0..requests.len()).filter(|request| routes.place_of(*request).is_none()));
    // Mending a plan takes less than making one.
    let effort = ((requests.len() + 3 * left.len()) / 4).max(requests.len().min(16)) as u64;
    let most_steps = STEPS * requests.len() as u64;

    left.sort_by_key(|&request| {
        (
            requests[request].after.len(),
            requests[request].latest - requests[request].release,
            Reverse(requests[request].penalty),
        )
    });
    left.retain(|&request| routes.steps.get() > 2 * most_steps || !routes.insert(request));
    routes.keep();
    let mut search = Search { problem, routes, left, dice: Xoshiro256PlusPlus::seed_from_u64(0) };
    search.improve(patience.min(STEPS * effort), ROUNDS * effort);

    let Search { mut routes, mut left, .. } = search;
    left.sort_by_key(|&request| (requests[request].after.len(), Reverse(requests[request].penalty), request));
    left.retain(|&request| routes.steps.get() > 3 * most_steps || !routes.insert(request));
    for request in left {
        if routes.steps.get() <= 3 * most_steps {
            routes.insert_late(request);
        }
    }
    routes.routes
}

struct Search<'a> {
    problem: &'a Problem,
    routes: Routes<'a>,
    /// The requests in no route.
    left: Vec<usize>,
    dice: Xoshiro256PlusPlus,
}

impl Search<'_> {
    fn improve(&mut self, steps: u64, rounds: u64) {
        let (began, mut least) = (self.routes.steps.get(), self.routes.cost);
        // The best routes, once the search has moved on to worse ones.
        let mut best = None;
        for round in 0..rounds {
            let done = (1000 * (self.routes.steps.get() - began) / steps).max(1000 * round / rounds) as i64;
            if done >= 1000 {
                break;
            }
            let (before, tolerance) = (self.routes.cost, TOLERANCE * (1000 - done) / 1000 * (1000 - done) / 1000);
            let (tried, unplaced) = self.ruin_and_recreate();
            if self.routes.cost > before + self.dice.random_range(0..=tolerance) {
                self.routes.undo();
                self.left.extend(tried);
                continue;
            }
            if self.routes.cost <= least {
                (least, best) = (self.routes.cost, None);
            } else if best.is_none() {
                best = Some(self.routes.as_kept());
            }
            self.routes.keep();
            self.left.extend(unplaced);
        }
        if let Some(best) = best {
            self.routes.restore(best);
            self.left =
                (0..self.problem.requests.len()).filter(|request| self.routes.place_of(*request).is_none()).collect();
        }
    }

    /// Gives the requests that it took from `left`, and those that it could not place.
    fn ruin_and_recreate(&mut self) -> (Vec<usize>, Vec<usize>) {
        let (requests, count) = (&self.problem.requests, RETRIED.min(self.left.len()));
        let tried =
            Vec::from_iter((0..count).map(|_| self.left.swap_remove(self.dice.random_range(0..self.left.len()))));
        let centre = match tried.iter().max_by_key(|request| requests[**request].penalty) {
            Some(request) if self.dice.random_ratio(1, 2) => *request,
            _ => self.dice.random_range(0..requests.len()),
        };
        let mut out = self.ruin(centre);
        out.extend(&tried);
        out.shuffle(&mut self.dice);
        match self.dice.random_range(0..6) {
            0 => out.sort_by_key(|&request| Reverse(requests[request].penalty)),
            1 => out.sort_by_key(|&request| Reverse(requests[request].duration)),
            2 | 3 => out.sort_by_key(|&request| requests[request].latest - requests[request].release),
            _ => {}
        }
        out.sort_by_key(|&request| requests[request].after.len());
        out.retain(|&request| !self.routes.insert(request));
        (tried, out)
    }

    fn ruin(&mut self, centre: usize) -> Vec<usize> {
        let request = &self.problem.requests[centre];
        let crew = Vec::from_iter(self.problem.crews[request.crew].iter());
        self.routes.spend(crew.len() / 64);
        let (mut out, own) = (Vec::new(), self.routes.place_of(centre));
        let at = own.map_or_else(
            || self.dice.random_range(request.release..=request.latest.max(request.release)),
            |(_, at)| at,
        );
        for turn in 0..if crew.is_empty() { 0 } else { self.dice.random_range(1..=RUINED) } {
            let near = |route: &[Visit]| route.partition_point(|visit| visit.end <= at).min(route.len().max(1) - 1);
            // Of a few workers, one that is on the request's floor at the time.
            let draws =
                (0..self.dice.random_range(1..=crew.len())).map(|_| crew[self.dice.random_range(0..crew.len())]);
            let mut drawn = crew[0];
            for worker in draws {
                let route = &self.routes.routes[worker];
                drawn = worker;
                if route.get(near(route)).is_some_and(|visit| visit.floor == request.floor) {
                    break;
                }
            }
            let worker = own.filter(|_| turn == 0).map_or(drawn, |(worker, _)| worker);
            let route = &self.routes.routes[worker];
            if !route.is_empty() {
                let length = self.dice.random_range(1..=RUN.min(route.len()));
                let first = near(route).saturating_sub(self.dice.random_range(0..length)).min(route.len() - length);
                self.routes.remove(worker, first..first + length, &mut out);
            }
        }
        out
    }
}
