use std::{collections::BTreeSet, io::Write};

use taskyard_service::config::Settings;

use crate::support::Server;

fn load(toml: &str, variables: &[(&str, &str)], flags: &[(&str, &str)]) -> Result<Settings, String> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(toml.as_bytes()).unwrap();
    let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string()));
    taskyard::settings::load(Some(file.path()), variables, flags).map_err(|error| format!("{error:#}"))
}

#[test]
fn flags_beat_variables_which_beat_the_file_which_beats_the_defaults() {
    let file = "[limits]\npage_size = 1\nzones = 1\nschedules = 1";
    let variables = [("TASKYARD_LIMITS_ZONES", "2"), ("TASKYARD_LIMITS__SCHEDULES", "2")];
    let limits = load(file, &variables, &[("limits.schedules", "3")]).unwrap().limits;
    assert_eq!((limits.json_depth, limits.page_size, limits.zones, limits.schedules), (64, 1, 2, 3));
}

#[test]
fn an_unknown_key_is_named_with_the_nearest_known_one() {
    let error = load("[limits]\npagesize = 5", &[], &[]).unwrap_err();
    assert!(error.contains(r#""limits.pagesize" is not a setting. Did you mean limits.page_size?"#), "{error}");
    let error = load("", &[("TASKYARD_TIME_ZONE", "UTC")], &[]).unwrap_err();
    assert_eq!(error, "TASKYARD_TIME_ZONE is not a setting. Did you mean TASKYARD_TIMEZONE?");
}

#[test]
fn a_slip_in_a_variable_is_refused() {
    for (name, meant) in [("DB_URL", "DATABASE_URL"), ("DATABSE_URL", "DATABASE_URL"), ("JWT_SECRETS", "JWT_SECRET")] {
        let error = load("", &[(&format!("TASKYARD_{name}"), "x")], &[]).unwrap_err();
        assert!(error.ends_with(&format!("Did you mean TASKYARD_{meant}?")), "{error}");
    }
}

#[tokio::test]
async fn an_unrelated_variable_gets_a_warning_that_keeps_its_value_out() {
    let server = Server::with(&[("api_key", "hunter2"), ("database_password", "hunter2")]).await;

    for name in ["TASKYARD_API_KEY", "TASKYARD_DATABASE_PASSWORD"] {
        let warning = server.logged(|line| line["message"].as_str().is_some_and(|text| text.contains(name))).await;
        assert_eq!(warning["level"], "WARN");
    }
    assert!(!server.log().contains("hunter2"));
}

#[test]
fn a_container_listens_on_its_platforms_port_unless_told_otherwise() {
    let (inside, port) = (("TASKYARD_IN_CONTAINER", "1"), ("PORT", "10000"));
    let listen = |file, variables: &[_]| load(file, variables, &[]).map(|settings| settings.listen.to_string());
    assert!(include_str!("../../Dockerfile").contains("ENV TASKYARD_IN_CONTAINER=1"));

    assert_eq!(listen("", &[inside]).unwrap(), "0.0.0.0:8080");
    assert_eq!(listen("", &[port, inside]).unwrap(), "0.0.0.0:10000");
    assert_eq!(listen(include_str!("../../config/default.toml"), &[port, inside]).unwrap(), "0.0.0.0:10000");
    assert_eq!(listen("listen = '0.0.0.0:1'", &[port, inside]).unwrap(), "0.0.0.0:1");
    assert_eq!(listen("", &[("TASKYARD_LISTEN", "0.0.0.0:2"), port, inside]).unwrap(), "0.0.0.0:2");
    assert_eq!(listen("", &[port]).unwrap(), "127.0.0.1:8080", "a shell's PORT is meant for another program");
    assert!(listen("", &[("PORT", "http"), inside]).unwrap_err().starts_with("PORT"));
}

#[test]
fn a_bad_value_is_named() {
    for (name, value) in [
        ("TASKYARD_LISTEN", "8080"),
        ("TASKYARD_TIMEZONE", "Mars/Olympus"),
        ("TASKYARD_RATE_LIMIT", "on"),
        ("TASKYARD_RETENTION_DAYS", "-1"),
        ("TASKYARD_LIMITS_PAGE_SIZE", "0"),
        ("TASKYARD_PUBLIC_URL", "tasks.example.com"),
        ("TASKYARD_ALLOWED_ORIGINS", "app.example.com"),
        ("TASKYARD_ALLOWED_HOSTS", "https://tasks.example.com/"),
        ("TASKYARD_DATABASE_URL", "mysql://localhost/tasks"),
        ("TASKYARD_JWT_SECRET", "short"),
        ("TASKYARD_OIDC_ISSUER", "login"),
        ("TASKYARD_LOG_LEVEL", "loud"),
        ("TASKYARD_LOG_FORMAT", "xml"),
    ] {
        let error = load("", &[(name, value)], &[]).unwrap_err();
        assert!(error.contains(name), "{name}: {error}");
    }
}

#[test]
fn values_are_read_as_people_write_them() {
    let variables = [
        ("TASKYARD_TIMEZONE", " asia/shanghai "),
        ("TASKYARD_LISTEN", "localhost:9000"),
        ("TASKYARD_RATE_LIMIT", "10_000"),
        ("TASKYARD_ALLOWED_ORIGINS", "https://A.example:443/, http://b.example:3000"),
        ("TASKYARD_LIMITS_PAGE_SIZE", ""),
    ];
    let settings = load("\u{feff}data_dir = '~/yard'", &variables, &[]).unwrap();
    assert_eq!(settings.timezone, "Asia/Shanghai");
    assert_eq!(settings.listen.to_string(), "127.0.0.1:9000");
    assert_eq!(settings.rate_limit, Some(10_000));
    assert_eq!(settings.allowed_origins, ["https://a.example", "http://b.example:3000"]);
    assert_eq!(settings.limits.page_size, 1000);
    assert!(settings.data_dir.is_absolute() && settings.data_dir.ends_with("yard"));
}

#[test]
fn no_variable_that_the_manual_names_stops_the_start_by_its_name() {
    let pages = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap();
    let manual: String = pages.filter_map(|page| std::fs::read_to_string(page.unwrap().path()).ok()).collect();
    let words = manual.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let names = words.filter(|word| word.starts_with("TASKYARD_") && !word.ends_with('_'));
    let unknown = |name: &&str| load("", &[(name, "1")], &[]).is_err_and(|error| error.contains("is not a setting"));

    // The manual's example of a misspelt one.
    assert_eq!(BTreeSet::from_iter(names.filter(unknown)), BTreeSet::from(["TASKYARD_TIME_ZONE"]));
}

#[test]
fn the_variables_that_kubernetes_adds_do_not_stop_the_start() {
    let variables = [
        ("TASKYARD_SERVICE_HOST", "10.0.0.1"),
        ("TASKYARD_SERVICE_PORT_HTTP", "80"),
        ("TASKYARD_PORT", "tcp://10.0.0.1:80"),
        ("TASKYARD_PORT_80_TCP_ADDR", "10.0.0.1"),
        ("TASKYARD_DB_PORT", "tcp://10.0.0.2:5432"),
    ];
    load("", &variables, &[]).unwrap();
    assert!(load("", &[("TASKYARD_PORT", "9000")], &[]).unwrap_err().contains("TASKYARD_LISTEN"));
}

#[test]
fn a_secret_comes_from_a_file_and_is_never_shown() {
    let (secret, mut file) = ("hunter2-".repeat(4), tempfile::NamedTempFile::new().unwrap());
    writeln!(file, "{secret}").unwrap();
    let from_file = ("TASKYARD_JWT_SECRET_FILE", file.path().to_str().unwrap());
    let settings = load("database_url = 'postgres://me:hunter2@db/tasks'", &[from_file], &[]).unwrap();
    assert_eq!(settings.jwt_secret.as_ref().unwrap().expose(), secret);

    for shown in [
        format!("{settings:?} {:?}", settings.jwt_secret),
        load("jwt_secret = hunter2", &[], &[]).unwrap_err(),
        load("jwt_secret = 'hunter2'", &[], &[]).unwrap_err(),
        load("database_url = 'mysql://me:hunter2@db'", &[], &[]).unwrap_err(),
        load("", &[from_file, ("TASKYARD_JWT_SECRET", &secret)], &[]).unwrap_err(),
    ] {
        assert!(!shown.contains("hunter2"), "{shown}");
    }
}

#[test]
fn a_bad_setting_stops_the_binary() {
    let folder = tempfile::tempdir().unwrap();
    for (name, value, named) in [
        ("TASKYARD_LISTN", "127.0.0.1:0", "TASKYARD_LISTEN"),
        ("TASKYARD_JWT_SECRET", "0123456789012345678901234567890", "at least 32"),
        ("TASKYARD_DATABASE_URL", "postgres:///tasks", "TASKYARD_JWT_SECRET"),
    ] {
        let mut command = Server::binary();
        let output =
            command.args(["--listen", "127.0.0.1:0", "--data-dir"]).arg(folder.path()).env(name, value).output();
        let output = output.unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(named), "{name}: {said}");
    }
}

#[test]
fn the_manual_lists_every_setting() {
    let (manual, mut table) = (include_str!("../../docs/configuration.md"), String::new());
    for line in include_str!("../../config/default.toml").lines().filter(|line| !line.starts_with('#')) {
        if let Some(name) = line.strip_prefix('[') {
            table = name.replace(']', ".");
        } else if let Some((key, _)) = line.split_once(" = ") {
            assert!(manual.contains(&format!("`{table}{key}`")), "docs/configuration.md lacks {table}{key}");
        }
    }
}
