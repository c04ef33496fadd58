//! Real-time priority, core pinning and processor time for the calling thread.

use std::io;

/// The `SCHED_FIFO` priority: above ordinary threads, but below the kernel's interrupt threads at 50, which
/// deliver device input.
#[cfg(target_os = "linux")]
const PRIORITY: i32 = 40;

#[cfg(target_os = "linux")]
pub fn raise_priority() -> io::Result<()> {
    // SAFETY: the parameters are plain integers, for which zero is valid, and outlive the call.
    let code = unsafe {
        let mut parameters: libc::sched_param = std::mem::zeroed();
        parameters.sched_priority = PRIORITY;
        libc::pthread_setschedparam(libc::pthread_self(), libc::SCHED_FIFO, &parameters)
    };
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
}

#[cfg(target_os = "linux")]
pub fn pin_to_core(core: u16) -> io::Result<()> {
    if usize::from(core) >= 8 * size_of::<libc::cpu_set_t>() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    // SAFETY: the set is a plain bit mask, which has that bit and outlives the call.
    let code = unsafe {
        let mut cores: libc::cpu_set_t = std::mem::zeroed();
        libc::CPU_SET(core.into(), &mut cores);
        libc::sched_setaffinity(0, size_of_val(&cores), &cores)
    };
    if code == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

#[cfg(not(target_os = "linux"))]
pub fn raise_priority() -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(not(target_os = "linux"))]
pub fn pin_to_core(_: u16) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// The processor time that the calling thread has used. `None` where that is not known.
#[cfg(feature = "view")]
pub fn thread_cpu_time() -> Option<std::time::Duration> {
    #[cfg(target_os = "linux")]
    {
        // SAFETY: a `timespec` holds plain integers, for which zero is valid, and this one outlives the call.
        let (code, time) = unsafe {
            let mut time: libc::timespec = std::mem::zeroed();
            (libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time), time)
        };
        (code == 0).then(|| std::time::Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
    }
    #[cfg(not(target_os = "linux"))]
    None
}
