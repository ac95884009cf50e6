//! `taskyard import zones` and `taskyard export csv`.

use std::collections::HashMap;

use serde_json::{Value, json};
use taskyard_fleet::{ZoneFile, ZoneInput};
use tempfile::NamedTempFile;

use crate::{
    fleet::helpers::*,
    support::{Client, Server},
};

const CLEAN: &str = "zone_id,name,building_id,is_active\n007,\"Café, east\",tower,true\nlobby,1F大堂,,false\n";

fn zones_in(bytes: impl AsRef<[u8]>) -> Result<Value, String> {
    let unsized_zone = |zone| ZoneInput { area_m2: None, floor: None, ..zone };
    ZoneFile::read(bytes.as_ref()).map(|file| json!(Vec::from_iter(file.zones.into_iter().map(unsized_zone))))
}

#[test]
fn a_file_as_people_save_it_gives_the_same_zones_as_a_clean_one() {
    let expected = json!([
        {"zone_id": "007", "name": "Café, east", "building_id": "tower", "is_active": true},
        {"zone_id": "lobby", "name": "1F大堂", "building_id": null, "is_active": false},
    ]);
    let items = r#"{"id": "007", "zoneName": "Café, east", "Building": "tower", "active": 1},
                   {"id": "lobby", "zoneName": "1F大堂", "Building": null, "active": "No", "floor": [1]}"#;
    for text in [
        CLEAN,
        &CLEAN.replace('\n', "\r\n"),
        &CLEAN.replace('\n', "\r"),
        &CLEAN.replace('é', "e\u{301}"),
        &format!("Zones, \"March\n\n,,,\n{CLEAN},,,\n\n# checked, by facilities\nTotal,2\n\u{1a}"),
        &format!("[Draft] zones\n{CLEAN}{CLEAN}"),
        "sep=;\nZone ID;Zone Name;Building;Active?\n007;Café, east;tower;WAHR\nlobby;1F大堂;;FALSCH",
        "区域编号\t区域名称\t楼宇\t是否启用\n007\tCafé, east\ttower\t是\nlobby\t1F大堂\t\t否\n",
        ",Active (Y/N),Zone,Floor,Code,Building,\n,Y,\"Café,\neast\",2,=\"007\",tower,\n,n,1F大堂,1,lobby\n",
        "zone_id, name, building_id, is_active\n007 , \"Café, east\", tower\u{a0}, 1.0\nlobby, 1F大堂, , 0\n",
        &format!("```csv\n{CLEAN}```\n"),
        &format!("```json\n[{items}]\n```"),
        &format!("[{items}]"),
        &format!("// exported\n{{\"success\": true, \"data\": {{\"zones\": [{items},]}}}}"),
        &items.replace("},", "}"),
    ] {
        let wide: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), format!("\u{feff}{text}").as_bytes(), &wide] {
            assert_eq!(zones_in(bytes).as_ref(), Ok(&expected), "{text}");
        }
    }
}

#[test]
fn a_file_that_could_be_misread_is_refused_with_the_place_and_the_cause() {
    let cases: [(&[u8], &str); 17] = [
        (b"", "it is empty"),
        (b"id,name\n", "no zones"),
        (b"PK\x03\x04", "Save the sheet as CSV"),
        (b"lobby,Lobby\n", "no row has the headers zone_id and name"),
        (b"id,name,Name\na,A,B\n", "line 1: two columns"),
        (b"id,name\na,Caf\xe9\n", "line 2 is not valid UTF-8"),
        (b"Title\r\nid,name\r\n\r\na,A\r\n\r\nb,\r\n", "line 6: \"b\" has no name"),
        (b"id,name\n,Lobby\n", "line 2: zone_id is empty"),
        (b"id,name\na,Hall, east\n", "line 2: it has more cells"),
        (b"id,name\na,\"Hall\nb,Gym\n", "line 2: a quote is not closed"),
        (b"id,name\na,\"Hall\nb,Gym\nc,Pipe 3\"\n", "line 2: a quote is not closed"),
        (b"id,name\na,Hall\na,Gym\n", "line 3: the zone \"a\" is also at line 2"),
        (b"id,name,site\na,A,tower\nb,B,Tower.\n", "line 3: the building \"Tower.\" is spelt \"tower\" at line 2"),
        (b"id,name\n1.23457E+11,Hall\n", "a spreadsheet has rounded"),
        (b"id,name,active\na,Hall,maybe\n", "line 2: is_active is \"maybe\""),
        (br#"[{"id": "a", "name": "A"}, {"name": "B"}]"#, "item 2: it has no zone_id"),
        (b"[{\"id\": \"a\",\n\"name\": ", "not valid JSON"),
    ];
    for (bytes, words) in cases {
        let outcome = zones_in(bytes);
        assert!(outcome.as_ref().is_err_and(|message| message.contains(words)), "wanted {words}: {outcome:?}");
    }
}

/// Whether it succeeded, and all that it printed.
async fn import(server: &Server, text: &str, flags: &[&str]) -> (bool, String) {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let mut command = tokio::process::Command::from(server.command());
    let output =
        command.args(["import", "zones", "--tenant", "acme"]).arg(file.path()).args(flags).output().await.unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

async fn names(client: &Client) -> Value {
    each(&client.ok("task_list_zones", json!({})).await["zones"], "name")
}

#[tokio::test]
async fn an_imported_area_is_stored_and_stays_when_a_later_file_leaves_it_out() {
    let server = Server::with(&[]).await;
    let acme = server.client("acme", "fleet:read").await;
    for (text, words, areas) in [
        ("id;name;Area (m²)\na;A;1.200,5\nb;B;80 m²\n", "Added 2 zones", json!([1200.5, 80.0])),
        ("id,name,sqm\na,A,\nb,B,85.5\n", "changed 1; 1 were", json!([1200.5, 85.5])),
        ("id,name\na,A\nb,B\n", "changed 0; 2 were", json!([1200.5, 85.5])),
    ] {
        let (succeeded, printed) = import(&server, text, &[]).await;
        assert!(succeeded && printed.contains(words), "{printed}");
        assert_eq!(each(&acme.ok("task_list_zones", json!({})).await["zones"], "area_m2"), areas);
    }
}

#[tokio::test]
async fn an_imported_floor_is_read_as_signs_write_it_and_one_that_is_unclear_is_named() {
    let server = Server::start().await;
    let acme = server.client("acme", "fleet:read").await;
    for (text, words, floors) in [
        ("id,name,Floor\na,A,B1\nb,B,3F\nc,C,Mezzanine\n", r#"the floor "Mezzanine" of "c""#, json!([-1, 3, null])),
        ("id;name;Floor (m²)\na;A;120\nc;C;80\n", "changed 2", json!([-1, 3, null])),
        (
            r#"[{"id": "a", "name": "A", "level": null}, {"id": "c", "name": "C", "level": 0}]"#,
            "changed 1",
            json!([-1, 3, 0]),
        ),
    ] {
        let (succeeded, said) = import(&server, text, &[]).await;
        assert!(succeeded && said.contains(words), "{said}");
        assert_eq!(each(&acme.ok("task_list_zones", json!({})).await["zones"], "floor"), floors);
    }
}

#[tokio::test]
async fn an_import_is_all_or_nothing_and_a_second_run_adds_nothing() {
    let server = Server::with(&[("limits.zones", "3")]).await;
    let acme = server.client("acme", "fleet:read").await;
    let too_many = format!("{CLEAN}gym,Gym\nhall,Hall\n");
    for (text, flags, succeeds, words) in [
        (CLEAN, &["--dry-run"][..], true, "Would add 2 zones"),
        (&*format!("{CLEAN}gym,\n"), &[][..], false, "line 4"),
        (&*too_many, &[][..], false, "limits.zones"),
        (&*too_many, &["--dry-run"][..], false, "limits.zones"),
    ] {
        let (succeeded, printed) = import(&server, text, flags).await;
        assert!(succeeded == succeeds && printed.contains(words), "{printed}");
        assert_eq!(names(&acme).await, json!([]));
    }
    for (text, words) in [
        (CLEAN, "Added 2 zones and changed 0; 0 were"),
        (CLEAN, "Added 0 zones and changed 0; 2 were"),
        ("id,name,wing\n007,Café,2\n", "changed 1; 0 were there already.\nIgnored the column \"wing\""),
    ] {
        let (succeeded, printed) = import(&server, text, &[]).await;
        assert!(succeeded && printed.contains(words), "{printed}");
    }
    assert_eq!(names(&acme).await, json!(["Café", "1F大堂"]));
    assert_eq!(acme.ok("task_list_zones", json!({"building_id": "tower"})).await["total"], 1);
}

fn rows(sheet: &str) -> Vec<HashMap<String, String>> {
    let table = sheet.strip_prefix('\u{feff}').expect("a byte order mark");
    csv::Reader::from_reader(table.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[tokio::test]
async fn an_export_has_each_of_the_tenants_tasks_once_in_local_time() {
    let server = Server::with(&[("limits.page_size", "2")]).await;
    let acme = server.client("acme", "fleet:manage").await;
    server.client("other", "fleet:manage").await.add_task("lobby", json!({})).await;
    acme.configure(json!({"timezone": "Asia/Shanghai"})).await;
    acme.ok("task_put_zones", json!({"zones": [{"zone_id": "lobby", "name": "1F大堂", "building_id": "a"}]})).await;
    let (mut ids, notes) = (Vec::new(), "wet, \"very\"\nmind the step");
    for day in 1..=5 {
        ids.push(
            acme.add_task("lobby", json!({"scheduled_start": format!("2026-03-0{day}T16:30:00.5Z"), "notes": notes}))
                .await,
        );
    }
    acme.set_status(&ids[0], "assigned in_progress failed").await;

    let all = rows(&server.run(&["export", "csv", "--tenant", "acme"]).await);
    let some =
        rows(&server.run(&["export", "csv", "--tenant", "acme", "--from", "2026-03-03", "--to", "2026-03-04"]).await);

    assert_eq!(each(&json!(all), "task_id"), json!(ids));
    assert_eq!(each(&json!(some), "task_id"), json!(ids[1..3]));
    let first = json!({
        "zone_name": "1F大堂", "building_id": "a", "outcome": "failed", "failure_reason": "brush jammed", "robot_id": "r1",
        "scheduled_start": "2026-03-02 00:30:00", "timezone": "Asia/Shanghai", "scheduled_end": "", "notes": notes,
    });
    assert_has(&json!(all[0]), first);
}

#[tokio::test]
async fn no_cell_becomes_a_formula_under_any_delimiter() {
    let (yard, acme) = fleet().await;
    let texts = [
        "=1+1", "+1+1", "-1+1", "@SUM(1)", "＝1+1", "\t=1+1", " =1+1", "a;=1+1", "a;\"=1+1", "a\n=1+1", "a\r=1+1",
        "a,=1",
    ];
    for text in texts {
        acme.ok("task_put_zones", json!({"zones": [{"zone_id": text, "name": text, "building_id": text}]})).await;
        let id = acme.add_task(text, json!({"notes": text, "created_by": text, "metadata": {text: text}})).await;
        acme.ok(
            "task_update_status",
            json!({"task_id": id, "status": "assigned", "robot_id": text, "robot_name": text}),
        )
        .await;
        acme.ok("task_update_status", json!({"task_id": id, "status": "cancelled", "failure_reason": text})).await;
    }
    acme.add_task("=1+1", json!({"notes": "a=".repeat(30_000)})).await;

    let mut sheet = Vec::new();
    yard.service().export_csv(&acme.caller(), (None, None), &mut sheet).await.unwrap();

    let rows = rows(str::from_utf8(&sheet).unwrap());
    assert_eq!((rows.len(), &*rows[0]["notes"]), (texts.len() + 1, "'=1+1"));
    assert!(rows[texts.len()]["notes"].chars().count() < 32_767);
    for delimiter in *b",;\t" {
        let mut reader = csv::ReaderBuilder::new().delimiter(delimiter).flexible(true).from_reader(&sheet[..]);
        for cell in reader.records().flat_map(|row| row.unwrap().iter().map(str::to_owned).collect::<Vec<_>>()) {
            assert!(!cell.trim_start().starts_with(['=', '+', '-', '@', '＝']), "{cell:?}");
        }
    }
}
