//! The source parser and the checker.

#![no_main]

libfuzzer_sys::fuzz_target!(|source: &[u8]| fermata::fuzzing::check_source(source));
