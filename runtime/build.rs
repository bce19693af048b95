//! Tells the compiler's build script where this crate's source is, so that it can build an optimised copy to embed.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::metadata=source={}", std::env::var("CARGO_MANIFEST_DIR").expect("cargo sets it"));
}
