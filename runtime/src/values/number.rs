//! Arithmetic that neither target has an instruction for.

#[unsafe(no_mangle)]
extern "C" fn fm_float_remainder(a: f64, b: f64) -> f64 {
    a % b
}
