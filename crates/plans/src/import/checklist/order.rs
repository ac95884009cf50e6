//! What each task of a list waits for.

use std::collections::HashSet;

use super::{Outline, Step, prose};
use crate::import::item::State;

/// For each step, the ids of its dependencies: those that its place implies, and those that the prose gives it.
pub(super) fn needs(outline: &Outline<'_>) -> Vec<Vec<String>> {
    let steps = &outline.steps;
    let ids: Vec<_> = steps.iter().map(|step| step.id).collect();
    let mut needs = vec![Vec::new(); steps.len()];
    for (step, needs) in steps.iter().zip(&mut needs) {
        let texts = [step.checkbox.title].into_iter().chain(step.body.iter().map(|line| line.text));
        needs.extend(texts.flat_map(|text| prose::awaited(text, &ids)));
    }
    for line in outline.parts.iter().flat_map(|part| &part.prose) {
        for (later, earlier) in prose::ordered(line.text, &ids) {
            ids.iter().position(|id| *id == later).into_iter().for_each(|n| needs[n].push(earlier.clone()));
        }
    }
    for (n, earlier) in implied(steps) {
        // What is said counts for more than the order of the lines.
        if !needs[earlier].iter().any(|id| id == ids[n]) {
            needs[n].push(ids[earlier].to_owned());
        }
    }
    for (needs, own) in needs.iter_mut().zip(ids) {
        let mut seen = HashSet::from([own.to_owned()]);
        needs.retain(|id| seen.insert(id.clone()));
    }
    needs
}

/// Pairs of a step and one that it comes after. Steps marked `[P]` that follow each other under one heading start
/// together. Parents are left out, since they end with their subtasks, and nothing waits for an optional step.
fn implied(steps: &[Step<'_>]) -> Vec<(usize, usize)> {
    let parents: HashSet<_> = steps.iter().filter_map(|step| step.parent).collect();
    let leaves: Vec<_> = (0..steps.len()).filter(|n| !parents.contains(n)).collect();
    let is_done = |n: &usize| steps[*n].checkbox.state() == Some(State::Done);
    let is_optional =
        |n: &usize| std::iter::successors(Some(*n), |n| steps[*n].parent).any(|n| steps[n].checkbox.is_optional);
    let together = |a: &usize, b: &usize| {
        let [a, b] = [&steps[*a], &steps[*b]];
        a.checkbox.is_parallel && b.checkbox.is_parallel && a.part == b.part
    };
    // The finished steps just before, and the last unfinished ones, however far back those are.
    let (mut pairs, mut done, mut open) = (Vec::new(), Vec::new(), Vec::new());
    for group in leaves.chunk_by(together) {
        for n in group {
            pairs.extend(done.iter().chain(open.iter().filter(|_| !is_done(n))).map(|earlier| (*n, *earlier)));
        }
        let (finished, unfinished): (Vec<usize>, Vec<_>) =
            group.iter().filter(|n| !is_optional(n)).partition(|n| is_done(n));
        if !finished.is_empty() || !unfinished.is_empty() {
            done = finished;
        }
        if !unfinished.is_empty() {
            open = unfinished;
        }
    }
    pairs
}
