//! The connection to a bus: an SLCAN adapter on a serial port, or a SocketCAN interface.

use std::io::{self, ErrorKind};

use serialport::SerialPort;
#[cfg(target_os = "linux")]
use socketcan::{CanFrame, CanSocket, EmbeddedFrame, ExtendedId, Id, Socket, SocketOptions, StandardId};

use super::frame::Frame;
use super::slcan::{self, Arrival, Decoder};
use crate::input::rig::port;

/// Where a bus is, and how to open it.
#[derive(Clone)]
pub struct Address {
    /// A serial port's path, or the name of a network interface.
    pub name: String,
    pub bitrate: u32,
    pub baud: u32,
}

pub enum Bus {
    Serial(Box<dyn SerialPort>, Decoder),
    #[cfg(target_os = "linux")]
    Socket(std::sync::Arc<CanSocket>),
}

impl Address {
    pub fn is_serial(&self) -> bool {
        !cfg!(target_os = "linux") || self.name.contains('/') || std::path::Path::new(&self.name).is_symlink()
    }

    /// The error gives the cause and what to do about it.
    pub fn open(&self) -> Result<Bus, String> {
        #[cfg(target_os = "linux")]
        if !self.is_serial() {
            let open = || {
                let socket = CanSocket::open(&self.name)?;
                socket.set_read_timeout(port::TIMEOUT)?;
                socket.set_write_timeout(port::TIMEOUT)?;
                // An interface that is down can be bound, and only leaves an error pending.
                socket.as_raw_socket().take_error()?.map_or(Ok(()), Err)?;
                socket.set_error_filter_accept_all().map(|()| socket)
            };
            let hint = "`ip link show type can` lists the interfaces, which must be up; a serial port needs its whole path";
            return open()
                .map(|socket| Bus::Socket(socket.into()))
                .map_err(|error: io::Error| format!("{error}; {hint}"));
        }
        let commands = slcan::open_commands(self.bitrate).ok_or_else(|| {
            format!("the bit rate of an SLCAN adapter must be one of {:?}", slcan::BITRATES)
        })?;
        let mut port = port::open(&self.name, self.baud).map_err(|error| port::advice(&error))?;
        port.write_all(commands.as_bytes()).map_err(|error| error.to_string())?;
        Ok(Bus::Serial(port, Decoder::default()))
    }
}

/// Whether an error only means that there was nothing to read, or no room to write.
pub fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

impl Bus {
    /// A second handle, for writing.
    pub fn try_clone(&self) -> io::Result<Self> {
        match self {
            Self::Serial(port, _) => Ok(Self::Serial(port.try_clone()?, Decoder::default())),
            #[cfg(target_os = "linux")]
            Self::Socket(socket) => Ok(Self::Socket(socket.clone())),
        }
    }

    /// Waits briefly, and calls `visit` with all that has arrived.
    pub fn read(&mut self, mut visit: impl FnMut(Arrival)) -> io::Result<()> {
        match self {
            Self::Serial(serial, decoder) => {
                let mut buffer = [0; 4096];
                let count = port::read(&mut **serial, &mut buffer)?;
                buffer[..count].iter().filter_map(|&byte| decoder.push(byte)).for_each(&mut visit);
                if count == 0 { Err(ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
            }
            #[cfg(target_os = "linux")]
            Self::Socket(socket) => {
                match socket.read_frame()? {
                    CanFrame::Data(frame) => {
                        let number = match frame.id() {
                            Id::Standard(id) => id.as_raw().into(),
                            Id::Extended(id) => id.as_raw(),
                        };
                        let id = super::frame::FrameId { number, is_extended: frame.is_extended() };
                        visit(Frame::new(id, frame.data()).map_or(Arrival::Damage, Arrival::Frame));
                    }
                    CanFrame::Remote(_) => {}
                    CanFrame::Error(_) => visit(Arrival::Damage),
                }
                Ok(())
            }
        }
    }

    /// Writes `frames`, and returns how many went. `unsent` keeps the rest of a line that a full port has cut short.
    pub fn write(&mut self, frames: &[Frame], unsent: &mut Vec<u8>) -> usize {
        match self {
            Self::Serial(port, _) => {
                let is_resuming = !unsent.is_empty();
                frames.iter().for_each(|frame| slcan::encode(frame, unsent));
                let mut written = 0;
                while let Some(count) = port.write(&unsent[written..]).ok().filter(|&count| count > 0) {
                    written += count;
                    if written == unsent.len() {
                        break;
                    }
                }
                // Whole lines that did not fit are dropped, since they would be stale by the time that they did.
                let is_within_line = written.checked_sub(1).map_or(is_resuming, |last| unsent[last] != b'\r');
                let rest = unsent[written..]
                    .iter()
                    .position(|&byte| byte == b'\r')
                    .filter(|_| is_within_line)
                    .map_or(0, |end| end + 1);
                let dropped = unsent.drain(written + rest..).filter(|&byte| byte == b'\r').count();
                unsent.drain(..written);
                frames.len() - dropped
            }
            #[cfg(target_os = "linux")]
            Self::Socket(socket) => {
                let convert = |frame: &Frame| match frame.id.is_extended {
                    true => CanFrame::new(ExtendedId::new(frame.id.number)?, frame.bytes()),
                    false => CanFrame::new(StandardId::new(frame.id.number as u16)?, frame.bytes()),
                };
                // An interface queues only ten frames by default, and fails rather than waits when that is full.
                let send_by = |frame: &CanFrame, deadline: std::time::Instant| loop {
                    match socket.write_frame(frame) {
                        Err(error)
                            if error.raw_os_error() == Some(libc::ENOBUFS)
                                && std::time::Instant::now() < deadline =>
                        {
                            std::thread::sleep(std::time::Duration::from_micros(200))
                        }
                        outcome => break outcome.is_ok(),
                    }
                };
                frames
                    .iter()
                    .filter_map(convert)
                    .take_while(|frame| send_by(frame, std::time::Instant::now() + port::TIMEOUT / 2))
                    .count()
            }
        }
    }

    /// Takes an adapter off the bus.
    pub fn close(self, unsent: &[u8]) {
        if let Self::Serial(mut port, _) = self {
            port.write_all(&[unsent, slcan::CLOSE].concat()).ok();
        }
    }
}
