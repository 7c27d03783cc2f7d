//! Devices with the same name, no name, or a hostile one.

use super::*;

#[test]
fn twin_devices_are_told_apart() {
    let driver = Simulated::new(&["name=Twin"]);
    let measure = |selector: &str, exit_code| {
        let stored = Stored::new();
        let mut command = stored.run(driver.binary(), TWO_WIDTHS);
        let ran =
            command.args(["--device", selector]).env("POCL_DEVICES", "pthread pthread").exits(exit_code);
        (stored, ran)
    };
    for (selector, label) in [("0", "Twin"), ("1", "Twin #2"), ("twin #2", "Twin #2")] {
        assert_eq!(measure(selector, 0).0.column("device"), [label; 3]);
    }
    assert_has(&measure("twin", 2).1.stderr, "2 devices match");
    let (both, _) = measure("all", 0);
    assert_eq!(entries(both.path()), ["twin", "twin-2"].map(|name| both.path().join(name)));
}

#[test]
fn a_device_with_no_name_gets_one() {
    for name in ["", r" \0\0"] {
        let driver = Simulated::new(&[&format!("name={name}"), &format!("platform={name}")]);
        let (stored, _) = run(&driver, &format!("{TWO_WIDTHS} --device unnamed"), 0);
        assert_eq!(stored.folder(), stored.path().join("device"));
        assert_eq!(stored.column("device"), ["unnamed device"; 3]);
    }
}

#[test]
fn a_hostile_name_is_only_ever_text() {
    let given = r#"=1+1,"a"\0../..:/<script>x</script> & 'b'|[c](d)\e[2J"#;
    let shown = r#"=1+1,"a" ../..:/<script>x</script> & 'b'|[c](d) [2J"#;
    let driver = ["name", "platform", "driver"].map(|rule| format!("{rule}={given}"));
    let (driver, stored) = (Simulated::new(&driver.each_ref().map(String::as_str)), Stored::new());
    assert_eq!(driver.binary().args(["devices", "--json"]).exits(0).json()[0]["name"], shown);
    let ran = stored.run(driver.binary(), TWO_WIDTHS).args(["--device", shown]).exits(0);
    assert!(ran.stdout.contains(shown) && !(ran.stdout + &ran.stderr).contains(['\0', '\x1b']));
    assert_eq!(stored.folder(), stored.path().join("1-1-a-script-x-script-b-c-d-2j"));

    // The apostrophe keeps a spreadsheet from taking it for a formula.
    for column in ["device", "driver"] {
        assert_eq!(stored.cases()[0][column], format!("'{shown}"));
    }
    assert_eq!(stored.findings()[0]["device"], format!("'{shown}"));
    let (page, markdown) = (stored.text("index.html"), stored.text("report.md"));
    assert!(page.contains("&lt;script&gt;x") && !page.contains("<script>x"));
    assert!(markdown.contains("script"));
    for markup in ["<script>x", "'|[", "[c](d)"] {
        assert!(!markdown.contains(markup), "{markup} is in:\n{markdown}");
    }
    let mut texts = String::new();
    for svg in stored.charts() {
        let chart = roxmltree::Document::parse(&svg).unwrap();
        assert!(!chart.descendants().any(|node| node.has_tag_name("script")));
        texts.extend(chart.descendants().filter(|node| node.is_text()).filter_map(|node| node.text()));
    }
    assert_has(&texts, "<script>x");
}
