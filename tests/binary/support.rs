//! Shared test helpers: a temporary working folder, child processes, and polling for results.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_grouser");

/// One telemetry row or rig reply: values by column or field name.
pub type Row = BTreeMap<String, f64>;

/// A temporary working folder in which commands run, with no display and none of the user's configuration.
pub struct TestDir(tempfile::TempDir);

impl TestDir {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Creates the temporary folder inside `folder`.
    pub fn new_in(folder: &str) -> Self {
        Self(tempfile::tempdir_in(folder).unwrap())
    }

    /// Creates a temporary folder that holds copies of the files in `tests/cases/<name>`.
    pub fn with_case(name: &str) -> Self {
        let dir = Self::new();
        for entry in std::fs::read_dir(repo_path("tests/cases").join(name)).unwrap().map(Result::unwrap) {
            std::fs::copy(entry.path(), dir.0.path().join(entry.file_name())).unwrap();
        }
        dir
    }

    /// Compiles the mock kernel drivers in drivers.c, for use as `LD_PRELOAD=./drivers.so`.
    pub fn build_mock_drivers(&self) {
        self.write("drivers.c", include_str!("drivers.c"));
        assert!(self.command("cc", "-shared -fPIC -o drivers.so drivers.c -ldl").status().unwrap().success());
    }

    /// The requests that the mock drivers have logged so far, as (time in seconds, name, value).
    pub fn driver_requests(&self) -> Vec<(f64, String, i32)> {
        let text = std::fs::read_to_string(self.path("commands")).unwrap_or_default();
        let parse = |line: &str| {
            let [time, name, value] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
            Some((time.parse().ok()?, name.into(), value.parse().ok()?))
        };
        text.lines().filter_map(parse).collect()
    }

    /// The values of the logged driver requests called `name`, oldest first.
    pub fn driver_values(&self, name: &str) -> Vec<i32> {
        self.driver_requests()
            .into_iter()
            .filter(|request| request.1 == name)
            .map(|request| request.2)
            .collect()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    /// Prepares `program` to run in this folder, with its output piped. `arguments` are split at whitespace.
    pub fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(arguments.split_whitespace())
            .current_dir(self.0.path())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
            .env("XDG_CONFIG_HOME", self.path("config"))
            .env("XDG_DATA_HOME", self.path("data"))
            .env("ALSA_CONFIG_PATH", self.path("alsa.conf"))
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY");
        command
    }

    /// Runs grouser to completion.
    pub fn grouser(&self, arguments: &str) -> Output {
        self.command(BINARY, arguments).output().unwrap()
    }

    /// Runs grouser with `--json`, asserts that it succeeds, and returns the parsed result.
    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        json_result(&self.grouser(&format!("{arguments} --json")))
    }

    /// Runs grouser, and asserts that it exits with `code` and prints every one of `fragments`. Returns
    /// stdout followed by stderr.
    #[track_caller]
    pub fn assert_exit(&self, arguments: &str, code: i32, fragments: &[&str]) -> String {
        let output = self.grouser(arguments);
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(
            output.status.code() == Some(code) && fragments.iter().all(|fragment| text.contains(fragment)),
            "{arguments}: {text}"
        );
        text
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Waits until the file `name` contains `fragment`, and returns its text.
    #[track_caller]
    pub fn wait_for_text(&self, name: &str, fragment: &str) -> String {
        let read = || std::fs::read_to_string(self.path(name)).ok().filter(|text| text.contains(fragment));
        wait_for(&format!("`{fragment}` in {name}"), read)
    }

    /// Copies the repository's file `source` into this folder as `name`.
    pub fn copy(&self, source: &str, name: &str) {
        self.write(name, std::fs::read(repo_path(source)).unwrap());
    }

    /// The complete rows of a telemetry file, which may be missing or still being written.
    pub fn telemetry(&self, name: &str) -> Vec<Row> {
        let text = std::fs::read_to_string(self.path(name)).unwrap_or_default();
        let complete = &text[..text.rfind('\n').unwrap_or(0)];
        csv::Reader::from_reader(complete.as_bytes()).deserialize().map(Result::unwrap).collect()
    }

    /// Waits until the newest row of `out.csv` satisfies `predicate`, and returns that row. `what` names the
    /// event in the timeout message.
    #[track_caller]
    pub fn wait_for_row(&self, what: &str, predicate: impl Fn(&Row) -> bool) -> Row {
        wait_for(what, || self.telemetry("out.csv").pop().filter(&predicate))
    }
}

/// Rounds a control's position to 0.00001 of its travel, as grouser does with input from a live device.
pub fn quantise_live_input(travel: f64) -> f64 {
    (travel * 1e5).round() / 1e5
}

/// The absolute form of a path that is relative to the repository's root.
pub fn repo_path(path: &str) -> PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Asserts that a process succeeded, and parses its stdout as JSON.
#[track_caller]
pub fn json_result(output: &Output) -> Value {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// Polls `probe` until it returns a value. Tests wait for events and not for fixed times, so that a slow
/// machine does not fail them; the timeout only ends a test that has already failed.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(90), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(30));
    }
}

/// A child process that is sent SIGTERM on drop, so that it cannot outlive its test. Holds `None` once the
/// process has been waited for.
pub struct TestProcess(pub Option<Child>);

impl TestProcess {
    pub fn start(command: &mut Command) -> Self {
        Self(Some(
            command.spawn().unwrap_or_else(|error| {
                panic!("{command:?}: {error}; tools/test installs what the tests need")
            }),
        ))
    }

    /// Waits for the process to exit by itself.
    pub fn finish(mut self) -> Output {
        wait_for("the process to end", || self.0.as_mut().unwrap().try_wait().unwrap());
        self.0.take().unwrap().wait_with_output().unwrap()
    }

    /// Sends SIGINT, as Ctrl-C does, and waits for the process to exit.
    pub fn interrupt(self) -> Output {
        self.signal("INT");
        self.finish()
    }

    /// Sends the signal that `kill` calls `name`, such as `TERM`.
    pub fn signal(&self, name: &str) {
        if let Some(child) = &self.0 {
            Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).status().unwrap();
        }
    }
}

impl Drop for TestProcess {
    fn drop(&mut self) {
        self.signal("TERM");
    }
}

/// Asserts that `found` is within the relative `tolerance` of `expected`.
#[track_caller]
pub fn assert_within(found: &Value, expected: f64, tolerance: f64) {
    assert!(
        (found.as_f64().unwrap() / expected - 1.0).abs() < tolerance,
        "{found} is not within {tolerance} of {expected}"
    );
}
