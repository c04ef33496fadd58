use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_grouser");

pub type Row = BTreeMap<String, f64>;

/// An empty folder to work in, with no display.
pub struct Desk(tempfile::TempDir);

impl Desk {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn under(folder: &str) -> Self {
        Self(tempfile::tempdir_in(folder).unwrap())
    }

    /// With the files of a folder of tests/cases.
    pub fn with_case(name: &str) -> Self {
        let desk = Self::new();
        for entry in std::fs::read_dir(repository("tests/cases").join(name)).unwrap().map(Result::unwrap) {
            std::fs::copy(entry.path(), desk.0.path().join(entry.file_name())).unwrap();
        }
        desk
    }

    /// Builds the stand-in for the kernel's drivers, for `LD_PRELOAD=./drivers.so`.
    pub fn build_drivers(&self) {
        self.write("drivers.c", include_str!("drivers.c"));
        assert!(self.command("cc", "-shared -fPIC -o drivers.so drivers.c -ldl").status().unwrap().success());
    }

    /// The time in seconds, the name and the value of each request that it has had.
    pub fn driver_commands(&self) -> Vec<(f64, String, i32)> {
        let text = std::fs::read_to_string(self.path("commands")).unwrap_or_default();
        let parse = |line: &str| {
            let [time, name, value] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
            Some((time.parse().ok()?, name.into(), value.parse().ok()?))
        };
        text.lines().filter_map(parse).collect()
    }

    /// The values of the requests that have this name.
    pub fn driver_values(&self, name: &str) -> Vec<i32> {
        self.driver_commands()
            .into_iter()
            .filter(|command| command.1 == name)
            .map(|command| command.2)
            .collect()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    /// `arguments` are split at spaces.
    pub fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(arguments.split_whitespace())
            .current_dir(self.0.path())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
            .env("XDG_CONFIG_HOME", self.path("config"))
            .env("ALSA_CONFIG_PATH", self.path("alsa.conf"))
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY");
        command
    }

    pub fn grouser(&self, arguments: &str) -> Output {
        self.command(BINARY, arguments).output().unwrap()
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        result_of(&self.grouser(&format!("{arguments} --json")))
    }

    /// Returns all that it printed.
    #[track_caller]
    pub fn fails(&self, arguments: &str, code: i32, words: &[&str]) -> String {
        let output = self.grouser(arguments);
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(
            output.status.code() == Some(code) && words.iter().all(|word| text.contains(word)),
            "{arguments}: {text}"
        );
        text
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Of a file in the repository.
    pub fn copy(&self, source: &str, name: &str) {
        self.write(name, std::fs::read(repository(source)).unwrap());
    }

    /// The whole rows that the file has so far.
    pub fn telemetry(&self, name: &str) -> Vec<Row> {
        let text = std::fs::read_to_string(self.path(name)).unwrap_or_default();
        let whole = &text[..text.rfind('\n').unwrap_or(0)];
        csv::Reader::from_reader(whole.as_bytes()).deserialize().map(Result::unwrap).collect()
    }

    /// Waits until the newest row of `out.csv` passes `test`, and returns it.
    #[track_caller]
    pub fn watch(&self, what: &str, test: impl Fn(&Row) -> bool) -> Row {
        wait_for(what, || self.telemetry("out.csv").pop().filter(&test))
    }
}

/// A live device is rounded to 0.00001 of its travel.
pub fn as_read_live(travel: f64) -> f64 {
    (travel * 1e5).round() / 1e5
}

pub fn repository(path: &str) -> PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[track_caller]
pub fn result_of(output: &Output) -> Value {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// Tests wait for events, not for times. The limit only ends a test that has failed.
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

/// A process that does not outlive its test.
pub struct Running(pub Option<Child>);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(Some(
            command.spawn().unwrap_or_else(|error| {
                panic!("{command:?}: {error}; tools/test installs what the tests need")
            }),
        ))
    }

    pub fn finish(mut self) -> Output {
        wait_for("the process to end", || self.0.as_mut().unwrap().try_wait().unwrap());
        self.0.take().unwrap().wait_with_output().unwrap()
    }

    /// As Ctrl-C does.
    pub fn interrupt(self) -> Output {
        self.signal("INT");
        self.finish()
    }

    pub fn signal(&self, name: &str) {
        if let Some(child) = &self.0 {
            Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).status().unwrap();
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.signal("TERM");
    }
}
