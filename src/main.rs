use std::process::ExitCode;

use mimalloc::MiMalloc;
use taskyard_core::effort::Counting;

#[global_allocator]
static ALLOCATOR: Counting<MiMalloc> = Counting(MiMalloc);

fn main() -> ExitCode {
    taskyard::cli::main()
}
