//! No input is known to make the library panic, so this test supplies the panic itself.
#![allow(unused)]

#[path = "../src/boundary.rs"]
mod boundary;
#[path = "../src/model.rs"]
mod model;

#[test]
fn a_panic_is_logged_and_does_not_reach_the_importer() {
    let (sender, log) = std::sync::mpsc::channel();
    let logger = Box::new(move |message: &std::ffi::CStr| sender.send(message.to_owned()).unwrap());
    assert!(boundary::instantiate(logger, c"", || panic!("broken")).is_null());
    assert_eq!(log.try_recv().unwrap(), c"grouser has an internal error: broken".to_owned());
}
