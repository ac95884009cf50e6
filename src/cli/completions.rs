//! `taskyard completions`

use anyhow::Result;
use clap::{CommandFactory, builder::PossibleValuesParser};
use clap_complete::Shell;
use taskyard_service::tools::Registry;

use super::Cli;
use crate::cli::screen;

#[derive(clap::Args)]
pub(crate) struct Args {
    shell: Shell,
}

pub(crate) fn run(Args { shell }: Args) -> Result<()> {
    // Only here, since no other start should have to build the tools to read its arguments.
    let tools = PossibleValuesParser::new(Registry::standard().iter().map(|tool| tool.name));
    let mut command =
        Cli::command().mut_subcommand("call", |call| call.mut_arg("tool", |tool| tool.value_parser(tools)));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "taskyard", &mut script);
    screen::print(&script)
}
