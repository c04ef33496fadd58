//! Keeps the library in memory once it is loaded. Its worker threads outlive every instance, and would crash in a library
//! that the importer had unloaded.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
}
