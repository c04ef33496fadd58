//! Stands in for the `libudev-sys` crate, whose build needs libudev's development package.
//! `.cargo/config.toml` gets round that too, but `cargo install --git` does not read it.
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
type Search = *mut udev_enumerate;
type Text = *const c_char;

#[link(name = "libudev.so.1", modifiers = "+verbatim")]
unsafe extern "C" {
    pub fn udev_new() -> *mut udev;
    pub fn udev_ref(udev: *mut udev) -> *mut udev;
    pub fn udev_unref(udev: *mut udev) -> *mut udev;
    pub fn udev_list_entry_get_name(entry: Entry) -> Text;
    pub fn udev_list_entry_get_next(entry: Entry) -> Entry;
    pub fn udev_list_entry_get_value(entry: Entry) -> Text;
    pub fn udev_device_new_from_syspath(udev: *mut udev, path: Text) -> Device;
    pub fn udev_device_ref(device: Device) -> Device;
    pub fn udev_device_unref(device: Device) -> Device;
    pub fn udev_device_get_action(device: Device) -> Text;
    pub fn udev_device_get_devnode(device: Device) -> Text;
    pub fn udev_device_get_properties_list_entry(device: Device) -> Entry;
    pub fn udev_device_get_property_value(device: Device, key: Text) -> Text;
    pub fn udev_device_get_syspath(device: Device) -> Text;
    pub fn udev_enumerate_new(udev: *mut udev) -> Search;
    pub fn udev_enumerate_unref(search: Search) -> Search;
    pub fn udev_enumerate_add_match_property(search: Search, key: Text, value: Text) -> c_int;
    pub fn udev_enumerate_add_match_subsystem(search: Search, subsystem: Text) -> c_int;
    pub fn udev_enumerate_get_list_entry(search: Search) -> Entry;
    pub fn udev_enumerate_scan_devices(search: Search) -> c_int;
    pub fn udev_monitor_new_from_netlink(udev: *mut udev, name: Text) -> Monitor;
    pub fn udev_monitor_unref(monitor: Monitor) -> Monitor;
    pub fn udev_monitor_enable_receiving(monitor: Monitor) -> c_int;
    pub fn udev_monitor_filter_add_match_subsystem_devtype(
        monitor: Monitor,
        subsystem: Text,
        kind: Text,
    ) -> c_int;
    pub fn udev_monitor_get_fd(monitor: Monitor) -> c_int;
    pub fn udev_monitor_receive_device(monitor: Monitor) -> Device;
}
