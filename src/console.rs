//! Messages for the user, on stderr.

use std::fmt::Arguments;
use std::io::Write;
use std::sync::Arc;

/// Gives the user a message from a background thread. The flag is true for a warning.
pub type Notifier = Arc<dyn Fn(String, bool) + Send + Sync>;

/// Writes one line to stderr. A closed or full stream loses the line and nothing else, where
/// `eprintln!` would panic and take its thread with it.
pub fn write_line(text: Arguments) {
    std::io::stderr().write_all(format!("{text}\n").as_bytes()).ok();
}

/// Prints a line on stderr, with the arguments of `format!`. It never panics.
macro_rules! say {
    ($($argument:tt)*) => {
        $crate::console::write_line(format_args!($($argument)*))
    };
}
pub(crate) use say;

/// A notifier for work whose failure is reported when the work ends.
pub fn silent() -> Notifier {
    Arc::new(|_, _| {})
}
