//! The built-in files are embedded, so a change to any of them must rebuild the crate.

fn main() {
    for folder in ["vehicles", "terrains", "config"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
