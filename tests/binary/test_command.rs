//! The `grouser test` command: expectations, JUnit reports and golden replays.

use crate::support::*;

/// A scenario in which a ball falls from 20 m. Its height is z = 20 - g t² / 2, so it passes 15 m at 1.010 s.
const FALL: &str =
    "duration = 1.5\n[[body]]\nname = 'ball'\nsphere = { radius = 0.1 }\nmass = 1\nposition = [0, 0, 20]\n";

/// `FALL` with one expectation on the ball's height. In `expectation`, `; ` separates the TOML lines.
fn fall(expectation: &str) -> String {
    format!("{FALL}[[expect]]\nchannel = 'body_ball_z'\n{}\n", expectation.replace("; ", "\n"))
}

#[test]
fn the_regression_drives_pass() {
    let output = TestDir::new().command(BINARY, "test").arg(repo_path("tests/drives")).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    // After a change of the physics, raise replay::ENGINE and run `grouser test tests/drives --update`.
    assert!(output.status.success() && report.contains(".mcap") && report.contains(".toml"), "{report}");
}

#[test]
fn each_kind_of_expectation_passes_when_true_and_says_why_when_not() {
    let dir = TestDir::new();
    for (index, (passing, failing, message)) in [
        ("at = 1; min = 15.08; max = 15.1", "at = 1; min = 15.2", "at least 15.2 m, but is 15.09"),
        ("min = 8.9; max = 20", "min = 15", "first out of bounds at 1.010 s"),
        ("from = 0.5; to = 1; max = 18.78", "to = 2; max = 99", "the run ends at 1.500 s, before 2 s"),
        ("reaches = 15; min = 1.005; max = 1.015", "reaches = 15; max = 1", "takes 1.009 s"),
        ("reaches = 15; from = 0.5; max = 0.52", "reaches = 5; max = 9", "never reaches 5"),
    ]
    .into_iter()
    .enumerate()
    {
        dir.write(&format!("good/{index}.toml"), fall(passing));
        dir.write("bad.toml", fall(failing));
        dir.assert_exit("test bad.toml", 1, &[message, "bad.toml:7:1"]);
    }
    dir.copy("vehicles/sedan.toml", "good/not-a-test.toml");
    dir.write("<&>.toml", fall("name = '<b>&'; max = 1"));
    dir.assert_exit("test good <&>.toml --junit report.xml", 1, &["5 passed, 1 failed"]);
    let report = dir.read("report.xml");
    assert!(
        report.contains(r#"tests="6""#)
            && report.contains(r#"failures="1""#)
            && report.contains("&lt;b&gt;&amp;"),
        "{report}"
    );

    dir.write("bad.toml", fall("max = 1").replace("ball_z", "bal_z"));
    dir.assert_exit("test bad.toml", 2, &["did you mean `body_ball_z`"]);
    dir.write("bad.toml", FALL);
    dir.assert_exit("test bad.toml", 2, &["tests nothing"]);
    dir.write("good/typo.toml", fall("max = 1").replace("[[expect]]", "[[expects]]"));
    dir.assert_exit("test good", 2, &["did you mean `expect`"]);
}

#[test]
fn update_records_only_replays_that_are_missing_or_out_of_date() {
    let dir = TestDir::new();
    let scenario = |gravity| {
        format!("gravity = [0, 0, {gravity}]\n{}", fall("replay = 'golden/fall.mcap'; tolerance = 0.01"))
    };
    dir.write("t/fall.toml", scenario(-9.8));
    dir.assert_exit("test t", 2, &["no such file", "--update"]);
    dir.assert_exit("test t --update", 0, &["recorded", "1 passed"]);
    dir.write("t/fall.toml", scenario(-9.805));
    assert!(!dir.assert_exit("test t --update", 0, &["1 passed"]).contains("recorded"));
    // Gravity differs from the recording's by 0.2 m/s², so the heights differ by 0.2 t² / 2.
    dir.write("t/fall.toml", scenario(-10.0));
    dir.assert_exit("test t", 1, &["is 0.225", "first strays at 0.350 s"]);
    dir.assert_exit("test t --update", 0, &["recorded"]);
    dir.assert_exit("test t t/golden/fall.mcap", 0, &["2 passed"]);
}

#[test]
fn check_refuses_an_expectation_of_an_unknown_signal() {
    let dir = TestDir::new();
    dir.write("a.toml", "vehicle = 'sedan'\nduration = 1\n[[expect]]\nchannel = 'sideslip'\nmax = 1");
    dir.assert_exit("check a.toml", 2, &["a.toml:3", "`side_slip`"]);
}
