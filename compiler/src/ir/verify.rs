//! The verifier.

use super::Module;

pub fn verify(_module: &Module) -> Result<(), String> {
    todo!()
}
