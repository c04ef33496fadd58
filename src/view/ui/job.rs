//! Work that the interface hands to another thread, so that it never stalls on a file.

use std::collections::BTreeMap;
use std::thread::JoinHandle;

/// The results of a slow function, by its argument. One is worked out at a time.
pub struct Lookup<T> {
    results: BTreeMap<String, Result<T, String>>,
    running: Option<(String, JoinHandle<Result<T, String>>)>,
}

impl<T> Default for Lookup<T> {
    fn default() -> Self {
        Self { results: BTreeMap::new(), running: None }
    }
}

impl<T: Send + 'static> Lookup<T> {
    /// The result for `key`, whose error is a message for the user. While there is none it returns `None`, and starts
    /// `work` as soon as no other is running. Call it again in each frame.
    pub fn get(
        &mut self,
        key: &str,
        work: impl FnOnce(&str) -> Result<T, String> + Send + 'static,
    ) -> Option<&Result<T, String>> {
        if let Some((finished, thread)) = self.running.take_if(|(_, thread)| thread.is_finished()) {
            let result = thread.join().unwrap_or_else(|_| Err(format!("cannot read {finished}")));
            self.results.insert(finished, result);
        }
        if self.running.is_none() && !self.results.contains_key(key) {
            let argument = key.to_owned();
            self.running = Some((key.into(), std::thread::spawn(move || work(&argument))));
        }
        self.results.get(key)
    }

    /// The result for `key`, if it is known already.
    pub fn known(&self, key: &str) -> Option<&Result<T, String>> {
        self.results.get(key)
    }

    /// Takes the result for `key` out.
    pub fn remove(&mut self, key: &str) -> Option<Result<T, String>> {
        self.results.remove(key)
    }
}
