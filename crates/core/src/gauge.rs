//! What JSON will cost in memory as a reply.

use std::io;

use super::room::{Room, UNIT};

/// A reply's text is copied into a tree, into the text that repeats it, and twice into a buffer that grows.
const COST_OF_A_BYTE: usize = 5;
const COST_OF_A_VALUE: usize = 192;

/// Adds up what JSON will cost as a reply, and makes a room grow to fit.
#[derive(Default)]
pub struct Gauge {
    room: Option<Room>,
    cost: usize,
    /// The cost at which the room is next asked.
    asked_for: usize,
    in_text: bool,
    escaped: bool,
    /// The cost that did not fit.
    pub refused: Option<usize>,
}

impl Gauge {
    pub fn new(room: Option<Room>) -> Self {
        Self { room, ..Self::default() }
    }

    /// The cost of a reply of so many bytes whose shape is not known.
    pub fn cost_of(bytes: usize) -> usize {
        bytes.saturating_mul(COST_OF_A_BYTE)
    }

    pub fn cost(&self) -> usize {
        self.cost
    }

    /// Takes in a stored record, and says whether it fits. Only to hold one costs a fraction of replying with it.
    pub fn hold(&mut self, json: &str) -> bool {
        self.room.is_none() || self.add(json.as_bytes(), 1, COST_OF_A_VALUE / 2)
    }

    fn add(&mut self, json: &[u8], cost_of_a_byte: usize, cost_of_a_value: usize) -> bool {
        let mut values = 0;
        // Most of a large reply is long runs of plain text.
        if !self.in_text || self.escaped || json.contains(&b'"') || json.contains(&b'\\') {
            for byte in json {
                match byte {
                    _ if self.escaped => self.escaped = false,
                    b'"' => self.in_text = !self.in_text,
                    b'\\' => self.escaped = true,
                    b',' if !self.in_text => values += 1,
                    b'[' | b'{' if !self.in_text => values += 2,
                    _ => {}
                }
            }
        }
        self.cost += json.len() * cost_of_a_byte + values * cost_of_a_value;
        if self.cost > self.asked_for {
            self.asked_for = self.cost + UNIT;
            if self.room.as_ref().is_some_and(|room| !room.try_fit(self.asked_for)) {
                self.refused = Some(self.asked_for);
            }
        }
        self.refused.is_none()
    }
}

/// For serializing a reply into. It fails once the reply does not fit.
impl io::Write for Gauge {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        if self.add(json, COST_OF_A_BYTE, COST_OF_A_VALUE) {
            Ok(json.len())
        } else {
            Err(io::ErrorKind::OutOfMemory.into())
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_in_text_cost_no_more_than_letters() {
        let cost = |value: serde_json::Value| {
            let mut gauge = Gauge::default();
            serde_json::to_writer(&mut gauge, &value).unwrap();
            gauge.cost()
        };
        assert_eq!(cost("\"[1,2]".into()), Gauge::cost_of(9));
        assert_eq!(cost([1, 2].into()), Gauge::cost_of(5) + 3 * COST_OF_A_VALUE);
    }
}
