//! The reader of suspend tables in objects and executables.

#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| fermata::fuzzing::inspect(file));
