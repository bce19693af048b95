//! ABIs: the ways in which a coroutine can be cut into functions.
//!
//! An ABI decides how a suspended coroutine remembers where it is, and so which functions it becomes. What callers
//! see is the same under all of them (`split/protocol.rs`), which is why they mix freely.
//!
//! The `abi` pass gives each coroutine its ABI, and lets that verify it.

mod switch;
mod continuations;
mod async_;
mod retcon;
mod retcon_once;

use std::sync::Arc;

pub use super::split::{Exit, Piece, Split};
use super::table;
use crate::diagnostic::Diagnostic;
use crate::ir::{
    BinaryOp, Coroutine, CoroutineKind, Func, HeaderField, Inst, Module, Op, SuspendKind, Terminator, Type, UnaryOp,
};
use crate::pipeline::Options;
pub use async_::Async;
pub use retcon::Retcon;
pub use retcon_once::RetconOnce;
pub use switch::Switch;

pub trait Abi: Send + Sync {
    /// What `#[abi(..)]` calls it.
    fn name(&self) -> &str;

    /// What `--abi` calls it.
    fn family(&self) -> &str {
        self.name()
    }

    fn fits(&self, kind: CoroutineKind) -> bool;

    /// Step 1: checks that a coroutine of a kind that fits has the shape that this ABI needs.
    fn verify(&self, module: &Module, coroutine: Func) -> Result<(), String> {
        verify_suspends(module, coroutine)
    }

    /// Whether it is better to compute this pure instruction again than to keep its result in the frame.
    fn is_cheap(&self, inst: &Inst) -> bool {
        match inst.op {
            Op::Binary(op) => op != BinaryOp::Mul,
            Op::Unary(op) => matches!(op, UnaryOp::Extend | UnaryOp::Truncate | UnaryOp::Bitcast | UnaryOp::Negate),
            _ => true,
        }
    }

    /// Step 2: the fields with which the frame starts, for a coroutine with that many suspend points, at least one.
    fn header(&self, coroutine: &Coroutine, points: usize) -> Vec<HeaderField>;

    /// Step 3: writes the ramp and the functions that continue a coroutine which has suspend points.
    fn split(&self, split: &mut Split);
}

/// The ABIs that a compilation can choose from.
#[derive(Clone)]
pub struct Abis {
    /// `auto` takes the first that fits, so they are listed fastest first.
    all: Vec<Arc<dyn Abi>>,
}

impl Default for Abis {
    fn default() -> Abis {
        Abis { all: vec![Arc::new(Async), Arc::new(Retcon), Arc::new(RetconOnce), Arc::new(Switch)] }
    }
}

impl Abis {
    /// Adds an ABI, or replaces the one with its name.
    pub fn register(&mut self, abi: impl Abi + 'static) {
        match self.all.iter().position(|known| known.name() == abi.name()) {
            Some(index) => self.all[index] = Arc::new(abi),
            None => self.all.push(Arc::new(abi)),
        }
    }

    pub fn names(&self) -> Vec<&str> {
        self.all.iter().map(|abi| abi.name()).collect()
    }

    fn find(&self, is_wanted: impl Fn(&dyn Abi) -> bool) -> Option<&dyn Abi> {
        self.all.iter().map(|abi| &**abi).find(|&abi| is_wanted(abi))
    }

    /// The named family wherever it fits, and `switch` elsewhere.
    fn choose(&self, family: Option<&str>, kind: CoroutineKind) -> &str {
        let is_named = |abi: &dyn Abi| family.is_none_or(|family| abi.family() == family || abi.name() == family);
        self.find(|abi| abi.fits(kind) && is_named(abi)).unwrap_or(&Switch).name()
    }

    /// The ABI of a coroutine.
    pub(super) fn of(&self, module: &Module, func: Func) -> Result<&dyn Abi, Diagnostic> {
        let coroutine = module.functions[func].coroutine.as_ref().expect("only a coroutine has an ABI");
        let name = coroutine.abi.as_deref().unwrap_or_else(|| self.choose(None, coroutine.kind));
        let abi = self.find(|abi| abi.name() == name).ok_or_else(|| {
            let error = table::problem(module, func, &format!("asks for the unknown ABI `{name}`"));
            error.help(format!("the ABIs are {}", self.names().join(", ")))
        })?;
        if !abi.fits(coroutine.kind) {
            return Err(table::problem(
                module,
                func,
                &format!("is a kind of coroutine that the ABI `{name}` does not fit"),
            ));
        }
        Ok(abi)
    }
}

pub(crate) fn pass(module: &mut Module, options: &Options) -> Result<(), Diagnostic> {
    for func in module.functions.keys() {
        let function = &mut module.functions[func];
        let is_flat = function.is_flat();
        let Some(coroutine) = function.coroutine.as_mut().filter(|_| is_flat) else { continue };
        coroutine.abi.get_or_insert_with(|| options.abis.choose(options.abi.as_deref(), coroutine.kind).to_string());
        let abi = options.abis.of(module, func)?;
        abi.verify(module, func)
            .map_err(|why| table::problem(module, func, &format!("does not fit the ABI `{}`: {why}", abi.name())))?;
    }
    Ok(())
}

/// Checks that each `yield` gives and takes what the coroutine's signature says.
fn verify_suspends(module: &Module, func: Func) -> Result<(), String> {
    let function = &module.functions[func];
    let coroutine = function.coroutine.as_ref().expect("only a coroutine has an ABI");
    for (block, data) in &function.cfg().blocks {
        let Terminator::Suspend(suspend) = &data.terminator else { continue };
        let expect = |verb: &str, values: &[_], expected: &[Type]| {
            let (found, place) = (function.types_of(values), table::place(module, data.site));
            if found == expected {
                return Ok(());
            }
            let [found, expected] = [&found[..], expected].map(|types| format!("{types:?}").to_lowercase());
            Err(format!("the suspend in {block}{place} {verb} {found}, but its continuation has {expected}"))
        };
        if suspend.kind == SuspendKind::Yield {
            expect("yields", &suspend.args, &coroutine.yields)?;
        }
        if matches!(suspend.kind, SuspendKind::Start | SuspendKind::Yield) {
            expect("is resumed with", &function.cfg().blocks[suspend.resume].params, &coroutine.receives)?;
        }
    }
    Ok(())
}

fn header_field(name: &str, offset: u32, size: u32) -> HeaderField {
    HeaderField { name: name.to_string(), offset, size }
}
