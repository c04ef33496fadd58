//! Unattended runs and their analysis: tests, standard manoeuvres, parameter sweeps, comparisons with logs,
//! fitting and benchmarks.

pub mod bench;
pub mod compare;
mod expectation;
pub mod figure_expectation;
pub mod fit;
pub mod library;
pub mod log;
pub mod measure;
pub mod plot;
pub mod report;
mod series;
pub mod suite;
pub mod sweep;
pub mod test_car_list;
mod trial;
pub mod variation;

/// Runs `job` in a thread pool of its own, with one thread.
///
/// It is for jobs that run in parallel with each other. In a shared pool, a simulation that waits for a
/// parallel part of its own step could steal another whole job, and stall until that job ends.
pub fn run_single_threaded<T: Send>(job: impl FnOnce() -> T + Send) -> T {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    // Wait on a plain thread: a rayon worker would steal other jobs while it waited in `install`.
    let run = || match pool {
        Ok(pool) => pool.install(job),
        Err(_) => job(),
    };
    std::thread::scope(|scope| scope.spawn(run).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
