//! The connection to a rig: a serial port, or a UDP socket.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, UdpSocket};
use std::time::Duration;

use serialport::SerialPort;

use super::port;

pub enum Link {
    Serial(Box<dyn SerialPort>),
    /// A socket, and the sender of the last datagram that it read.
    Udp(UdpSocket, Option<SocketAddr>),
}

impl Link {
    /// Opens the serial port `name`, or for `udp://IP:PORT` listens on that address. The error gives the cause and
    /// what to do about it.
    pub fn open(name: &str, baud: u32) -> Result<Self, String> {
        if let Some(address) = name.strip_prefix("udp:") {
            let address: SocketAddr = (address.trim_start_matches('/').parse())
                .map_err(|_| "give an IP address of this computer and a port, as in udp://127.0.0.1:9000")?;
            let socket = UdpSocket::bind(address)
                .and_then(|socket| socket.set_read_timeout(Some(port::TIMEOUT)).map(|()| socket));
            return socket.map(|socket| Self::Udp(socket, None)).map_err(|error| error.to_string());
        }
        port::open(name, baud).map(Self::Serial).map_err(|error| port::advice(&error))
    }

    /// The address on which a socket listens.
    pub fn local_address(&self) -> Option<SocketAddr> {
        if let Self::Udp(socket, _) = self { socket.local_addr().ok() } else { None }
    }

    /// The address to which a socket replies.
    pub fn peer(&self) -> Option<SocketAddr> {
        if let Self::Udp(_, peer) = self { *peer } else { None }
    }

    /// Whether a clone can be made whose writes never wait.
    pub fn can_write_at_once(&self) -> bool {
        matches!(self, Self::Udp(..)) || cfg!(target_os = "linux")
    }

    /// A second handle, for writing. With `at_once`, its writes fail rather than wait, if the link allows that.
    pub fn try_clone(&self, at_once: bool) -> Option<Self> {
        match self {
            Self::Serial(port) => {
                let mut clone = port.try_clone().ok()?;
                if at_once && self.can_write_at_once() {
                    clone.set_timeout(Duration::ZERO).ok()?;
                }
                Some(Self::Serial(clone))
            }
            Self::Udp(socket, peer) => socket.try_clone().ok().map(|socket| Self::Udp(socket, *peer)),
        }
    }

    /// Reads the available bytes, or fails with `TimedOut` after a short wait. The end of a datagram ends a
    /// message, so `terminator` is added to each.
    pub fn read(&mut self, buffer: &mut [u8], terminator: u8) -> io::Result<usize> {
        let (socket, peer) = match self {
            Self::Serial(serial) => return port::read(&mut **serial, buffer),
            Self::Udp(socket, peer) => (socket, peer),
        };
        let room = buffer.len() - 1;
        match socket.recv_from(&mut buffer[..room]) {
            Ok((count, sender)) => {
                (buffer[count], *peer) = (terminator, Some(sender));
                Ok(count + 1)
            }
            // Windows reports here that an earlier reply found no listener.
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::ConnectionReset) => {
                Err(ErrorKind::TimedOut.into())
            }
            Err(error) => Err(error),
        }
    }

    /// Whether all that was written has left the output queue.
    pub fn is_idle(&self) -> bool {
        if let Self::Serial(port) = self { port.bytes_to_write().unwrap_or(0) == 0 } else { true }
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Serial(port) => port.write(bytes),
            Self::Udp(socket, peer) => socket.send_to(bytes, peer.ok_or(ErrorKind::NotConnected)?),
        }
    }
}
