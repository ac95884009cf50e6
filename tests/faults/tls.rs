//! `sslmode` means what it means to libpq.

use std::{fs, process::Command};

use crate::{
    cluster::{self, Cluster, succeed},
    support::{Server, sample::create_task},
};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's server programs and openssl"]
async fn each_sslmode_checks_as_much_as_it_promises() {
    let database = Cluster::create();
    let data = database.data();
    let certify = |name: &str, more: &str| {
        let request =
            format!("req -x509 -nodes -newkey rsa:2048 -subj /CN={name} -keyout {name}.key -out {name}.crt {more}");
        succeed(Command::new("openssl").args(request.split_whitespace()).current_dir(&data));
    };
    certify("ours", "");
    certify("theirs", "");
    certify(
        "server",
        "-CA ours.crt -CAkey ours.key -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE",
    );
    database.hand_over(&data.join("server.key"));
    database.hand_over(&data.join("server.crt"));
    database.configure("ssl = on");
    fs::write(data.join("pg_hba.conf"), "hostssl all all 127.0.0.1/32 trust\n").unwrap();
    database.start();
    let url = |host: &str, mode: &str, root: &str| {
        let root = if root.is_empty() { String::new() } else { format!("&sslrootcert={}/{root}.crt", data.display()) };
        format!("postgres://taskyard:hunter2@{host}:{}/postgres?sslmode={mode}{root}", database.port)
    };

    for (host, mode, root, refusal) in [
        ("localhost", "verify-full", "ours", None),
        ("127.0.0.1", "verify-ca", "ours", None),
        ("127.0.0.1", "require", "", None),
        ("127.0.0.1", "prefer", "", None),
        ("127.0.0.1", "verify-full", "ours", Some("not valid for name")),
        ("localhost", "verify-full", "theirs", Some("UnknownIssuer")),
        ("localhost", "verify-ca", "theirs", Some("UnknownIssuer")),
        ("localhost", "require", "theirs", Some("UnknownIssuer")),
        ("localhost", "disable", "", Some("no encryption")),
        ("localhost", "verify", "", Some("Use disable, prefer")),
    ] {
        let url = url(host, mode, root);
        let Some(refusal) = refusal else {
            create_task(&cluster::replica(&url).await.client("acme", "admin").await, "lobby").await;
            continue;
        };
        let mut command = Server::binary();
        let output = command.args(["export", "archive", "--tenant", "acme", "--database-url", &url]).output().unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && complaint.contains(refusal), "{url}: {complaint}");
        assert!(!complaint.contains("hunter2"), "{complaint}");
    }
}
