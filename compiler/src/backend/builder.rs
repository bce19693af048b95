//! Writes one Cranelift function: its blocks, and its calls of and references to [`Symbol`]s.
//!
//! Our IR is in SSA form already, so nothing of `cranelift-frontend` is needed.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::types::{F64, I8, I32, I64};
use cranelift_codegen::ir::{self as clif, AbiParam, InstBuilder};
use cranelift_codegen::isa::CallConv;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::symbol::{Glue, Runtime, Symbol, is_imported};
use crate::ir::{Func, Module, Signature, Type};

pub type Values = SmallVec<[clif::Value; 6]>;

pub struct Builder<'a> {
    pub module: &'a Module,
    pub cursor: FuncCursor<'a>,
    /// In the order of the function's `UserExternalNameRef`s.
    symbols: IndexMap<Symbol, Reference, FxBuildHasher>,
    /// The copy of the pinned register that has been made since the start of the block and its last call.
    worker: Option<clif::Value>,
}

#[derive(Clone, Copy)]
enum Reference {
    Code(clif::FuncRef),
    Data(clif::GlobalValue),
}

impl<'a> Builder<'a> {
    /// Starts the function `symbol` in its entry block, and gives its parameters.
    pub fn new(module: &'a Module, symbol: Symbol, function: &'a mut clif::Function) -> (Builder<'a>, Values) {
        function.signature = signature_of(module, symbol);
        // Cranelift stores locations relative to the first that it is given, and would take -1 for "none".
        function.params.ensure_base_srcloc(clif::SourceLoc::new(0));
        let types: Vec<_> = function.signature.params.iter().map(|param| param.value_type).collect();
        let mut builder =
            Builder { module, cursor: FuncCursor::new(function), symbols: IndexMap::default(), worker: None };
        let entry = builder.new_block(false);
        builder.start_block(entry);
        let params = types.into_iter().map(|ty| builder.cursor.func.dfg.append_block_param(entry, ty)).collect();
        (builder, params)
    }

    /// The symbols that the function names, by the index that its relocations use.
    pub fn finish(self) -> Vec<Symbol> {
        self.symbols.into_keys().collect()
    }

    pub fn ins(&mut self) -> clif::InsertBuilder<'_, &mut FuncCursor<'a>> {
        self.cursor.ins()
    }

    pub fn new_block(&mut self, is_cold: bool) -> clif::Block {
        let block = self.cursor.func.dfg.make_block();
        if is_cold {
            self.cursor.func.layout.set_cold(block);
        }
        block
    }

    pub fn start_block(&mut self, block: clif::Block) {
        self.cursor.func.layout.append_block(block);
        self.cursor.goto_bottom(block);
        self.worker = None;
    }

    pub fn is_in_cold_block(&self) -> bool {
        self.cursor.current_block().is_some_and(|block| self.cursor.func.layout.is_cold(block))
    }

    pub fn new_slot(&mut self, size: u32) -> clif::StackSlot {
        self.cursor.func.create_sized_stack_slot(clif::StackSlotData::new(clif::StackSlotKind::ExplicitSlot, size, 3))
    }

    pub fn constant(&mut self, ty: Type, bits: i64) -> clif::Value {
        match ty {
            Type::F64 => self.ins().f64const(clif::immediates::Ieee64::with_bits(bits as u64)),
            _ => self.ins().iconst(machine_type(ty), bits),
        }
    }

    /// Cranelift can use the pinned register only through a copy. Short-lived copies tie up no register for long.
    pub fn worker(&mut self) -> clif::Value {
        *self.worker.get_or_insert_with(|| self.cursor.ins().get_pinned_reg(I64))
    }

    pub fn address(&mut self, symbol: Symbol) -> clif::Value {
        match self.reference(symbol) {
            Reference::Code(function) => self.ins().func_addr(I64, function),
            Reference::Data(data) => self.ins().symbol_value(I64, data),
        }
    }

    pub fn call(&mut self, callee: Symbol, args: &[clif::Value]) -> Values {
        let callee = self.callee(callee);
        let call = self.ins().call(callee, args);
        self.after_call(call)
    }

    /// Follows every call, and gives its results.
    pub fn after_call(&mut self, call: clif::Inst) -> Values {
        self.worker = None;
        self.cursor.func.dfg.inst_results(call).into()
    }

    /// Has the runtime take one from any count, and drop the object at zero.
    pub fn call_release(&mut self, object: clif::Value, drop: Func) {
        let args = [self.worker(), object, self.address(Symbol::address_of(self.module, drop))];
        self.call(Symbol::Runtime(Runtime::Release), &args);
    }

    pub fn callee(&mut self, symbol: Symbol) -> clif::FuncRef {
        match self.reference(symbol) {
            Reference::Code(function) => function,
            Reference::Data(_) => unreachable!("data is never called"),
        }
    }

    fn reference(&mut self, symbol: Symbol) -> Reference {
        let index = self.symbols.len() as u32;
        let function = &mut *self.cursor.func;
        *self.symbols.entry(symbol).or_insert_with(|| {
            let name = function.declare_imported_user_function(clif::UserExternalName::new(0, index));
            let name = clif::ExternalName::user(name);
            if let Symbol::Data(_) | Symbol::Program = symbol {
                let data = clif::GlobalValueData::Symbol { name, offset: 0.into(), colocated: true, tls: false };
                return Reference::Data(function.create_global_value(data));
            }
            let signature = function.import_signature(signature_of(self.module, symbol));
            let callee = clif::ExtFuncData { name, signature, colocated: true, patchable: false };
            Reference::Code(function.import_function(callee))
        })
    }
}

pub fn machine_type(ty: Type) -> clif::Type {
    match ty {
        Type::I8 => I8,
        Type::I64 => I64,
        Type::F64 => F64,
    }
}

/// The types that a call gives in machine code: first the error, if it can throw.
pub fn machine_results(signature: &Signature) -> impl Iterator<Item = clif::Type> {
    signature.throws.then_some(I64).into_iter().chain(machine_types(&signature.results))
}

fn machine_types(types: &[Type]) -> impl Iterator<Item = clif::Type> {
    types.iter().map(|&ty| machine_type(ty))
}

/// How compiled functions call each other.
pub fn tail_signature(signature: &Signature) -> clif::Signature {
    new_signature(CallConv::Tail, machine_types(&signature.params), machine_results(signature))
}

fn signature_of(module: &Module, symbol: Symbol) -> clif::Signature {
    // On AArch64, Cranelift takes this to mean that architecture's own standard.
    const C: CallConv = CallConv::SystemV;
    let of = |func: Func| &module.functions[func].signature;
    let in_c = |func| new_signature(C, machine_types(&of(func).params), machine_types(&of(func).results));
    match symbol {
        Symbol::Function(func) if is_imported(module, func) => in_c(func),
        Symbol::Function(func) | Symbol::Glue(Glue::ToC(func)) => tail_signature(of(func)),
        Symbol::Glue(Glue::FromC(func)) => in_c(func),
        Symbol::Glue(Glue::Release(_)) => new_signature(CallConv::Tail, [I64], []),
        Symbol::Glue(Glue::Main) => new_signature(C, [I32, I64], [I32]),
        Symbol::Glue(Glue::Preserving(func)) => {
            let place_for_results = machine_results(of(func)).next().map(|_| I64);
            new_signature(CallConv::PreserveAll, machine_types(&of(func).params).chain(place_for_results), [])
        }
        Symbol::Glue(Glue::PreservingRetain | Glue::PreservingRelease(_)) => {
            new_signature(CallConv::PreserveAll, [I64], [])
        }
        Symbol::Runtime(Runtime::Main) => new_signature(C, [I32, I64, I64], [I32]),
        Symbol::Runtime(Runtime::Enter) => new_signature(C, [I64], [I64]),
        Symbol::Runtime(Runtime::Leave) => new_signature(C, [I64, I64], []),
        Symbol::Runtime(Runtime::Retain) => new_signature(C, [I64], []),
        Symbol::Runtime(Runtime::Release | Runtime::Memmove) => new_signature(C, [I64, I64, I64], []),
        Symbol::Data(_) | Symbol::Program => unreachable!("data has no signature"),
    }
}

fn new_signature(
    call_conv: CallConv,
    params: impl IntoIterator<Item = clif::Type>,
    results: impl IntoIterator<Item = clif::Type>,
) -> clif::Signature {
    // C compilers rely on a `bool` or a byte being widened.
    let param =
        |ty| if ty == I8 && call_conv == CallConv::SystemV { AbiParam::new(ty).uext() } else { AbiParam::new(ty) };
    clif::Signature {
        params: params.into_iter().map(param).collect(),
        returns: results.into_iter().map(param).collect(),
        call_conv,
    }
}
