//! A feature of 25 tasks, written as briefly as a planner writes them.

use serde_json::{Value, json};

pub const SUMMARY: &str = "Built it as the guide says, and added tests for the empty and the failing case. All pass.";

/// Five layers of five parts. Each task waits for the layer below it.
pub fn tasks() -> Vec<Value> {
    let layers = ["schema", "store", "endpoint", "page", "alerts"];
    let mut tasks = Vec::new();
    for part in ["order", "invoice", "refund", "coupon", "parcel"] {
        let name = |layer: usize| format!("Add the {part} {}", layers[layer]);
        tasks.extend(layers.iter().enumerate().map(|(place, layer)| {
            json!({
                "name": name(place),
                "description": format!("Customers need a {part} {layer} that keeps working when a request is repeated or arrives late."),
                "implementationGuide": format!("Follow the account {layer}: check the input first, write in one transaction, and log each {part} by its id."),
                "verificationCriteria": format!("The {part} {layer} tests pass, with one for a repeated request."),
                "relatedFiles": [{"path": format!("src/{part}/{layer}.ts"), "type": "CREATE"}],
                "dependencies": Vec::from_iter(place.checked_sub(1).map(name)),
            })
        }));
    }
    tasks
}
