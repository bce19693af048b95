//! To be written.

#[derive(Clone, Default)]
pub struct Abis;

impl Abis {
    pub fn names(&self) -> Vec<&str> {
        vec!["switch", "async", "retcon", "retcon_once"]
    }
}
