//! `taskyard setup`. `tests/clients/hosts` has real hosts read what it writes.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    protocol::projects::git,
    support::{Ran, Server},
};

const HOSTS: [(&str, &str); 6] = [
    ("claude", ".mcp.json"),
    ("codex", ".codex/config.toml"),
    ("cursor", ".cursor/mcp.json"),
    ("gemini", ".gemini/settings.json"),
    ("opencode", "opencode.json"),
    ("vscode", ".vscode/mcp.json"),
];
const TOKEN: &str = "eyJ.secret.token";

/// The repository `shop`.
struct Shop(TempDir);

impl Shop {
    fn new() -> Self {
        let shop = Self(TempDir::new().unwrap());
        fs::create_dir_all(shop.path("src")).unwrap();
        git(&shop.path(""), "init");
        shop
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join("shop").join(relative)
    }

    fn write(&self, file: &str, text: &str) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), text).unwrap();
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    /// Runs the command in a subfolder, and gives its output or its error.
    fn setup(&self, arguments: &str) -> Result<String, String> {
        let mut command = Server::binary();
        command.env("PATH", Path::new(env!("CARGO_BIN_EXE_taskyard")).parent().unwrap()).env("TASKYARD_TOKEN", TOKEN);
        Ran::of(command.current_dir(self.path("src")).arg("setup").args(arguments.split(' ')), "").said()
    }
}

fn parsed(text: &str) -> Value {
    jsonc_parser::parse_to_serde_value(text, &Default::default()).unwrap()
}

#[test]
fn it_writes_what_it_prints_at_the_root_and_never_a_token() {
    for flags in ["", " --url https://tasks.example.com/", " --url https://tasks.example.com/mcp --sign-in"] {
        let shop = Shop::new();
        for (host, file) in HOSTS {
            let printed = shop.setup(&format!("{host}{flags} --print")).unwrap();
            assert!(!shop.path(file).exists());
            assert!(shop.setup(&format!("{host}{flags}")).unwrap().contains("is now in"));
            assert!(shop.setup(&format!("{host}{flags}")).unwrap().contains("is already in"));
            assert_eq!(shop.read(file), printed);
            let url = "\"https://tasks.example.com/mcp?project=shop&profile=lean\"";
            assert!(printed.contains(if flags.is_empty() { "\"plans:plan plans:execute\"" } else { url }), "{printed}");
            assert_eq!(printed.to_lowercase().contains("bearer"), flags.ends_with('/'), "{printed}");
            assert!(!printed.contains(TOKEN));
        }
    }
}

#[test]
fn the_manual_shows_each_hosts_entry_as_it_is_written() {
    let (shop, manual) = (Shop::new(), include_str!("../../docs/hosts.md"));
    let bare = |text: &str| text.split_whitespace().collect::<String>();
    for (host, _) in HOSTS {
        let printed = shop.setup(&format!("{host} --url https://tasks.example.com --print")).unwrap();
        assert!(bare(manual).contains(&bare(&printed)), "docs/hosts.md lacks {printed}");
    }
}

#[test]
fn the_rest_of_a_json_file_stays_as_it_was_written() {
    let shop = Shop::new();
    let before = "{\r\n\t// Ours.\r\n\t\"inputs\": [{\"id\": \"key\"}],\r\n\t\"servers\": {\r\n\t\t\"wiki\": {\"url\": \"http://wiki\"}, /* slow */\r\n";
    shop.write(
        "shared.json",
        &format!("{before}\t\t\"taskyard\": {{\"command\": \"old\", \"dev\": {{}}}},\r\n\t}},\r\n}}\r\n"),
    );
    fs::set_permissions(shop.path("shared.json"), fs::Permissions::from_mode(0o600)).unwrap();
    fs::create_dir(shop.path(".vscode")).unwrap();
    symlink("../shared.json", shop.path(".vscode/mcp.json")).unwrap();

    shop.setup("vscode --project=-我的\"店\\").unwrap();
    assert!(shop.read("shared.json").starts_with(before));
    let arguments = ["stdio", "--profile", "lean", "--scope", "plans:plan plans:execute", "--project=-我的\"店\\"];
    let expected = json!({"type": "stdio", "command": "taskyard", "args": arguments, "dev": {}});
    assert_eq!(parsed(&shop.read("shared.json"))["servers"]["taskyard"], expected);

    shop.setup("vscode --url http://127.0.0.1:8080").unwrap();
    let file = parsed(&shop.read("shared.json"));
    assert_eq!((file["servers"]["taskyard"].get("command"), file["inputs"].as_array().unwrap().len()), (None, 2));
    assert_eq!(fs::metadata(shop.path("shared.json")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn the_rest_of_a_toml_file_stays_as_it_was_written() {
    let (shop, file) = (Shop::new(), ".codex/config.toml");
    for before in ["model = 'big'  # dear\n\n[mcp_servers.wiki]\ncommand = \"wiki\"\n", "mcp_servers = { wiki = {} }\n"]
    {
        shop.write(file, before);
        shop.setup("codex").unwrap();
        shop.setup("codex --url http://127.0.0.1:8080").unwrap();
        assert!(shop.read(file).starts_with(before.trim_end_matches(" }\n")), "{}", shop.read(file));
        let written: toml_edit::DocumentMut = shop.read(file).parse().unwrap();
        let fields = written["mcp_servers"]["taskyard"].as_table_like().unwrap().iter().map(|(name, _)| name);
        assert_eq!(fields.collect::<Vec<_>>(), ["url", "bearer_token_env_var"]);
    }
}

#[test]
fn what_it_cannot_do_safely_is_refused_and_changes_nothing() {
    let shop = Shop::new();
    for (arguments, file, text, cause) in [
        ("claude", ".mcp.json", "{\"mcpServers\": {", "not JSON"),
        ("claude", ".mcp.json", "{\"mcpServers\": []}", "not an object"),
        ("codex", ".codex/config.toml", "\nkey = \"hunter2", "line 2"),
        ("claude --url https://me:hunter2@tasks.example.com", ".mcp.json", "{}", "TASKYARD_TOKEN"),
        ("claude --url https://tasks.example.com/mcp?token=hunter2", ".mcp.json", "{}", "TASKYARD_TOKEN"),
        ("claude --url tasks.example.com", ".mcp.json", "{}", "Use the form"),
        ("claude --database-url postgres://me:hunter2@db/yard", ".mcp.json", "{}", "--config"),
    ] {
        shop.write(file, text);
        let refusal = shop.setup(arguments).unwrap_err();
        assert!(refusal.contains(cause) && !refusal.contains("hunter2"), "{refusal}");
        assert_eq!(shop.read(file), text);
    }
}
