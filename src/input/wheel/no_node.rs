//! The stand-in for `node.rs` on systems without evdev. It finds no devices, and its types are uninhabited.

use std::io;
use std::path::{Path, PathBuf};

use super::{DeviceInfo, Event};

pub fn paths() -> Vec<PathBuf> {
    Vec::new()
}

pub enum Node {}
pub enum Motor {}

impl Node {
    pub fn open(_: &Path) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn describe(&self) -> Option<DeviceInfo> {
        match *self {}
    }

    pub fn read(&mut self) -> io::Result<Vec<Event>> {
        match *self {}
    }

    pub fn into_motor(self, _: f64) -> io::Result<Motor> {
        match self {}
    }
}

impl Motor {
    pub fn set_level(&mut self, _: i16) -> io::Result<()> {
        match *self {}
    }

    pub fn play(&mut self) -> io::Result<()> {
        match *self {}
    }
}
