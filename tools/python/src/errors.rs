//! Turns grouser's errors into the exceptions of `grouser/errors.py`.

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

pyo3::import_exception!(grouser.errors, InputError);
pyo3::import_exception!(grouser.errors, UnknownNameError);
pyo3::import_exception!(grouser.errors, DivergenceError);

/// The exception for `error`, with `prefix` before its message.
pub fn exception(prefix: &str, error: &grouser::Error) -> PyErr {
    let message = format!("{prefix}{error}");
    match error {
        grouser::Error::Diverged(_) => DivergenceError::new_err(message),
        grouser::Error::Input(error) if error.kind() == grouser::InputErrorKind::UnknownName => {
            UnknownNameError::new_err(message)
        }
        _ => InputError::new_err(message),
    }
}

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T, E: Into<grouser::Error>> OrRaise<T> for Result<T, E> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| exception("", &error.into()))
    }
}

/// A pool of `threads`, or of one for each core. Rayon's global pool would not survive a fork.
pub fn thread_pool(threads: Option<i64>) -> PyResult<rayon::ThreadPool> {
    let threads = threads.map_or(Ok(0), |threads| count_within("threads", threads, 1, 1024))?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map_err(|error| PyRuntimeError::new_err(format!("cannot start the threads: {error}")))
}

/// Checks the whole-number argument `name`.
pub fn count_within(name: &str, count: i64, min: i64, max: i64) -> PyResult<usize> {
    if (min..=max).contains(&count) {
        Ok(count as usize)
    } else {
        Err(InputError::new_err(format!("`{name}` must be from {min} to {max}, but is {count}")))
    }
}
