//! Replaces the `libudev-sys` crate, whose build needs libudev's development package. It declares only the
//! functions that gilrs calls, and links against the run-time library. `.cargo/config.toml` avoids the
//! development package too, but `cargo install --git` does not read that file.
#![allow(non_camel_case_types)]

use std::ffi::{c_char, c_int, c_void};

pub type udev = c_void;
pub type udev_device = c_void;
pub type udev_enumerate = c_void;
pub type udev_list_entry = c_void;
pub type udev_monitor = c_void;

type Device = *mut udev_device;
type Entry = *mut udev_list_entry;
type Monitor = *mut udev_monitor;
type Enumerator = *mut udev_enumerate;
type CStrPtr = *const c_char;

#[cfg_attr(not(feature = "unlinked"), link(name = "libudev.so.1", modifiers = "+verbatim"))]
unsafe extern "C" {
    pub fn udev_new() -> *mut udev;
    pub fn udev_ref(udev: *mut udev) -> *mut udev;
    pub fn udev_unref(udev: *mut udev) -> *mut udev;
    pub fn udev_list_entry_get_name(entry: Entry) -> CStrPtr;
    pub fn udev_list_entry_get_next(entry: Entry) -> Entry;
    pub fn udev_list_entry_get_value(entry: Entry) -> CStrPtr;
    pub fn udev_device_new_from_syspath(udev: *mut udev, path: CStrPtr) -> Device;
    pub fn udev_device_ref(device: Device) -> Device;
    pub fn udev_device_unref(device: Device) -> Device;
    pub fn udev_device_get_action(device: Device) -> CStrPtr;
    pub fn udev_device_get_devnode(device: Device) -> CStrPtr;
    pub fn udev_device_get_properties_list_entry(device: Device) -> Entry;
    pub fn udev_device_get_property_value(device: Device, key: CStrPtr) -> CStrPtr;
    pub fn udev_device_get_syspath(device: Device) -> CStrPtr;
    pub fn udev_enumerate_new(udev: *mut udev) -> Enumerator;
    pub fn udev_enumerate_unref(enumerator: Enumerator) -> Enumerator;
    pub fn udev_enumerate_add_match_property(enumerator: Enumerator, key: CStrPtr, value: CStrPtr) -> c_int;
    pub fn udev_enumerate_add_match_subsystem(enumerator: Enumerator, subsystem: CStrPtr) -> c_int;
    pub fn udev_enumerate_get_list_entry(enumerator: Enumerator) -> Entry;
    pub fn udev_enumerate_scan_devices(enumerator: Enumerator) -> c_int;
    pub fn udev_monitor_new_from_netlink(udev: *mut udev, name: CStrPtr) -> Monitor;
    pub fn udev_monitor_unref(monitor: Monitor) -> Monitor;
    pub fn udev_monitor_enable_receiving(monitor: Monitor) -> c_int;
    pub fn udev_monitor_filter_add_match_subsystem_devtype(
        monitor: Monitor,
        subsystem: CStrPtr,
        kind: CStrPtr,
    ) -> c_int;
    pub fn udev_monitor_get_fd(monitor: Monitor) -> c_int;
    pub fn udev_monitor_receive_device(monitor: Monitor) -> Device;
}
