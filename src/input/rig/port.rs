//! Opens and reads the serial port of a rig or a CAN adapter, with workarounds for particular boards and drivers.

use std::io::{self, ErrorKind};
use std::time::Duration;

use serialport::SerialPort;

/// How long a read or a write may wait.
pub const TIMEOUT: Duration = Duration::from_millis(50);
/// How long a polling read sleeps when no data has arrived.
const POLL_INTERVAL: Duration = Duration::from_micros(500);

pub fn open(path: &str, baud: u32) -> serialport::Result<Box<dyn SerialPort>> {
    // Boards with native USB send nothing until DTR is on, and on Windows it starts off.
    let port = serialport::new(path, baud).timeout(TIMEOUT).dtr_on_open(true).open_native()?;
    #[cfg(target_os = "linux")]
    {
        request_low_latency(&port);
        make_non_blocking(&port)?;
    }
    Ok(Box::new(port))
}

/// Why a port cannot be opened, and what to do about it.
pub fn advice(error: &serialport::Error) -> String {
    if error.kind == serialport::ErrorKind::Io(ErrorKind::PermissionDenied) {
        format!("{error}; join the group that owns it, which is usually `dialout` or `uucp`")
    } else {
        format!("{error}; `grouser devices` lists the ports")
    }
}

/// The port's timeout covers only the wait for some room in its output queue. This keeps a write that needs more
/// room from blocking.
#[cfg(target_os = "linux")]
fn make_non_blocking(port: &impl std::os::fd::AsRawFd) -> io::Result<()> {
    // SAFETY: the descriptor is open, and this request takes a plain integer.
    let status = unsafe { libc::fcntl(port.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) };
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Sets the port's low-latency flag, without which an FTDI chip buffers received data for up to 16 ms. Other
/// ports reject or ignore the request.
#[cfg(target_os = "linux")]
fn request_low_latency(port: &impl std::os::fd::AsRawFd) {
    /// `struct serial_struct` of linux/serial.h, with room for the fields that follow `flags`.
    #[derive(Default)]
    #[repr(C)]
    struct SerialStruct {
        before: [libc::c_int; 4],
        flags: libc::c_int,
        after: [u64; 8],
    }
    const ASYNC_LOW_LATENCY: libc::c_int = 1 << 13;

    let mut settings = SerialStruct::default();
    // SAFETY: both requests take a `serial_struct`, and `settings` is at least as large and outlives them.
    unsafe {
        if libc::ioctl(port.as_raw_fd(), libc::TIOCGSERIAL, &raw mut settings) == 0 {
            settings.flags |= ASYNC_LOW_LATENCY;
            libc::ioctl(port.as_raw_fd(), libc::TIOCSSERIAL, &raw const settings);
        }
    }
}

/// Reads the available bytes. If none arrive within a short wait, it fails with `TimedOut`.
pub fn read(port: &mut dyn SerialPort, buffer: &mut [u8]) -> io::Result<usize> {
    // On Windows a port and its clone share one lock, so a waiting read would hold up every write.
    if cfg!(windows) { poll_read(port, buffer) } else { port.read(buffer) }
}

/// Reads only bytes that have already arrived. If there are none, it sleeps outside the port's lock.
fn poll_read(port: &mut dyn SerialPort, buffer: &mut [u8]) -> io::Result<usize> {
    let waiting = (port.bytes_to_read()? as usize).min(buffer.len());
    if waiting == 0 {
        std::thread::sleep(POLL_INTERVAL);
        return Err(ErrorKind::TimedOut.into());
    }
    port.read(&mut buffer[..waiting])
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn the_polling_read_for_windows_never_blocks_in_the_port() {
        let (mut rig, mut host) = serialport::TTYPort::pair().unwrap();
        // A read that went into the port would wait for this message, and return it.
        host.set_timeout(Duration::from_secs(60)).unwrap();
        let (go, wait) = crossbeam_channel::bounded::<()>(0);
        let writer = std::thread::spawn(move || {
            wait.recv_timeout(Duration::from_secs(10)).ok();
            rig.write_all(b"brake=1\n").map(|()| rig)
        });
        let mut buffer = [0; 64];
        assert_eq!(poll_read(&mut host, &mut buffer).unwrap_err().kind(), ErrorKind::TimedOut);
        drop(go);
        let _rig = writer.join().unwrap().unwrap();
        let count = std::iter::repeat_with(|| poll_read(&mut host, &mut buffer)).find_map(Result::ok);
        assert_eq!(&buffer[..count.unwrap()], b"brake=1\n");
    }
}

/// Lists the serial ports without opening them, since opening one resets an Arduino connected to it.
pub fn port_names() -> Vec<String> {
    // The serialport crate panics in a container that lacks this folder.
    if cfg!(target_os = "linux") && !std::path::Path::new("/sys/class/tty").is_dir() {
        return Vec::new();
    }
    serialport::available_ports().unwrap_or_default().into_iter().map(|port| port.port_name).collect()
}
