//! A child that exchanges lines of JSON.

use std::{
    io::{BufRead, BufReader, Write},
    process::{ChildStdin, Command, Stdio},
    sync::mpsc::{Receiver, channel},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{Bench, http::INITIALIZE, load::PATIENCE, process::Process};

pub struct Pipe {
    input: ChildStdin,
    lines: Receiver<String>,
    id: u64,
    pub process: Process,
}

impl Pipe {
    pub fn start(bench: &Bench, command: &mut Command) -> Result<Self> {
        let mut process = Process::start(bench, command.stdin(Stdio::piped()).stdout(Stdio::piped()))?;
        let (input, output) = process.child.stdin.take().zip(process.child.stdout.take()).context("No pipes")?;
        let (send, lines) = channel();
        // A thread of its own, so that a wait for a line can time out.
        std::thread::spawn(move || BufReader::new(output).lines().map_while(Result::ok).try_for_each(|l| send.send(l)));
        Ok(Self { input, lines, id: 0, process })
    }

    /// Starts an MCP server and shakes hands with it.
    pub fn mcp(bench: &Bench, command: &mut Command) -> Result<Self> {
        let mut pipe = Self::start(bench, command)?;
        pipe.rpc("initialize", serde_json::from_str(INITIALIZE)?)?;
        pipe.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        Ok(pipe)
    }

    pub fn send(&mut self, message: &Value) -> Result<()> {
        Ok(self.input.write_all(format!("{message}\n").as_bytes())?)
    }

    pub fn receive(&mut self) -> Result<Value> {
        let line = self.lines.recv_timeout(PATIENCE).with_context(|| format!("No answer: {}", self.process.log()))?;
        serde_json::from_str(&line).with_context(|| format!("Not JSON: {line:.600}"))
    }

    /// Calls a tool, whose text must have `expected` in it.
    pub fn call(&mut self, tool: &str, arguments: Value, expected: &str) -> Result<Value> {
        let result = self.rpc("tools/call", json!({"name": tool, "arguments": arguments}))?;
        let text = result["content"][0]["text"].as_str().unwrap_or_default();
        ensure!(result["isError"] != true && text.contains(expected), "{tool}: expected {expected}, got {text:.600}");
        Ok(result)
    }

    pub fn rpc(&mut self, method: &str, params: Value) -> Result<Value> {
        self.id += 1;
        self.send(&json!({"jsonrpc": "2.0", "id": self.id, "method": method, "params": params}))?;
        loop {
            let mut message = self.receive()?;
            // Shrimp asks on every read of its file, whether or not the client has roots.
            if message["method"] == "roots/list" {
                self.send(&json!({"jsonrpc": "2.0", "id": message["id"], "result": {"roots": []}}))?;
            } else if message["method"].is_null() {
                ensure!(message["id"] == self.id && message["error"].is_null(), "{method}: {message}");
                return Ok(message["result"].take());
            }
        }
    }
}
