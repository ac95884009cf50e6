//! At a real pseudo-terminal.

use std::{
    fs::File,
    io::{BufRead, BufReader, Write},
    process::Command,
    thread,
};

use console::{measure_text_width, strip_ansi_codes};
use nix::pty::{Winsize, openpty};

use crate::{support::assert_says, terminal::desk::Desk};

const SHRIMP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/shrimp/fixtures/tasks.json");
const COLUMNS: u16 = 80;

/// All that a command, which must succeed, sends to a terminal that has its three streams.
pub fn at_terminal(mut command: Command) -> String {
    // Another test's child may have inherited the terminal, so its closing cannot mark the end.
    const END: &str = "-- the command has ended --";
    let pty = openpty(&Winsize { ws_row: 24, ws_col: COLUMNS, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
    let (screen, mut terminal) = (BufReader::new(File::from(pty.master)), File::from(pty.slave));
    let lines = screen.lines().map(Result::unwrap).take_while(|line| line != END);
    let reader = thread::spawn(move || lines.collect::<Vec<_>>().join("\n"));
    let stream = || terminal.try_clone().unwrap();
    let status = command.env("TERM", "xterm").stdin(stream()).stdout(stream()).stderr(stream()).status().unwrap();
    terminal.write_all(format!("\n{END}\n").as_bytes()).unwrap();
    let shown = reader.join().unwrap();
    assert!(status.success(), "{command:?}: {shown}");
    shown
}

fn list_claim_and_finish(desk: &Desk, holder: &str) {
    let typed = |line: &str| strip_ansi_codes(&at_terminal(desk.command(line))).into_owned();

    let list = typed("plan list --all");
    let rows: Vec<_> = list.lines().collect();
    let expected = [
        "KEY  STATE    PRI  NAME                   NOTES",
        "T-1  done     5    Model the café's menu",
        "T-2  ready    2    点餐接口",
        "T-3  blocked  5    Take payment           needs T-2",
    ];
    assert_eq!(rows[..4], expected);
    assert_says(rows[4], &["Project shop", "1 ready, 1 blocked, 1 done."]);
    assert_eq!(rows.len(), 5, "{list}");

    assert_says(&typed("plan claim"), &["You hold T-2 点餐接口", holder, "注文を受ける"]);
    assert_says(&typed("plan list"), &[&format!("T-2  running  2    点餐接口      {holder}")]);
    assert_eq!(typed("plan done T-2 -m 'Orders are taken, and stored with their dishes.'"), "Finished T-2 点餐接口\n");
    assert_says(&typed("plan ready"), &["T-3  ready  5    Take payment", "1 ready, 2 done."]);
    assert_eq!(desk.task("T-2")["summary"], "Orders are taken, and stored with their dishes.");
}

#[tokio::test]
async fn a_person_imports_lists_claims_and_finishes_on_the_local_database() {
    let desk = Desk::local().await;

    let summary = at_terminal(desk.command(&format!("import shrimp '{SHRIMP}'")));
    assert_says(&summary, &["Added 3 tasks", "shop-"]);
    assert!(!summary.contains("plan changed"), "{summary}");

    list_claim_and_finish(&desk, "command-line/terminal");
}

#[tokio::test]
async fn a_person_imports_lists_claims_and_finishes_against_a_server() {
    let desk = Desk::remote().await;
    let mut import = desk.server.as_ref().unwrap().command();
    import.args(["import", "shrimp", SHRIMP, "--tenant", "acme", "--project", "shop"]);

    assert_says(&at_terminal(import), &["Added 3 tasks"]);

    list_claim_and_finish(&desk, "tester/terminal");
    assert_eq!(desk.database.data_dir().read_dir().unwrap().count(), 0, "the local database was opened");
}

#[tokio::test]
async fn only_a_terminal_gets_colour_and_rows_cut_to_its_width() {
    let (desk, name) = (Desk::local().await, "宽".repeat(90));
    desk.ok(&format!("plan add {name} --tag backend"));

    let shown = at_terminal(desk.command("plan ready"));
    assert_says(&shown, &["\x1b[32mready\x1b[0m", "宽…", "#backend"]);
    assert!(shown.lines().all(|row| measure_text_width(row) <= COLUMNS.into()), "{shown}");

    assert!(!at_terminal(desk.with("NO_COLOR", "1").command("plan ready")).contains('\x1b'));
    assert!(!at_terminal(desk.command("plan ready --json")).contains('\x1b'));
    let piped = desk.with("TERM", "xterm").ok("plan ready");
    assert!(piped.contains(&name) && !piped.contains('\x1b'), "{piped}");
}
