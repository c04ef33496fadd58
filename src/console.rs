//! Messages for the user, on stderr.

use std::fmt::Arguments;
use std::io::Write;
use std::sync::Arc;

/// A callback through which a background thread shows the user a message. The `bool` is true for a warning.
pub type Notifier = Arc<dyn Fn(String, bool) + Send + Sync>;

/// Writes one line to stderr. If the stream is closed or full the line is dropped, whereas `eprintln!` would
/// panic and end the calling thread.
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

/// A notifier that discards every message, for work that reports its failure when it ends.
pub fn silent() -> Notifier {
    Arc::new(|_, _| {})
}
