//! The IR's parser, verifier and printer.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| fermata::fuzzing::read_ir(text));
