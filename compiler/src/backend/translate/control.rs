//! Calls and terminators.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, TrapCode};
use smallvec::SmallVec;

use super::{Heat, Translator};
use crate::backend::builder::{Values, machine_results, tail_signature};
use crate::backend::symbol::{Glue, Symbol, is_imported};
use crate::ir::{Block, Callee, Func, Invoke, Signature, Target, Terminator, Type};

/// Up to here, comparing is quicker than a jump through a table.
const MOST_TARGETS_COMPARED: usize = 4;

pub(super) struct Outcome {
    /// The error or 0, if the callee can throw.
    pub error: Option<clif::Value>,
    pub results: Values,
}

/// A block, and the values for its parameters.
type Edge = (clif::Block, SmallVec<[BlockArg; 6]>);

impl<'a> Translator<'a, '_> {
    pub(super) fn terminator(&mut self, terminator: &Terminator) {
        match terminator {
            Terminator::Jump(target) => self.jump(self.edge(target)),
            Terminator::Branch(condition, [yes, no]) => {
                self.branch(self.value(*condition), self.edge(yes), self.edge(no))
            }
            Terminator::Switch(index, targets) => self.switch(self.value(*index), targets),
            Terminator::Invoke(invoke) => self.invoke(invoke),
            Terminator::Return(results) => self.leave(Outcome { error: None, results: self.all(results) }),
            Terminator::Throw(error) => {
                let results = self.function.signature.results.iter().map(|&ty| self.out.constant(ty, 0)).collect();
                self.leave(Outcome { error: Some(self.value(*error)), results });
            }
            Terminator::TailCall(callee, args) => self.tail_call(callee, &self.all(args)),
            Terminator::Unreachable => {
                self.out.ins().trap(TrapCode::unwrap_user(1));
            }
            Terminator::Suspend(_) | Terminator::Destroyed => {
                unreachable!("`split` has left `{}` a coroutine", self.function.name)
            }
        }
    }

    fn edge(&self, target: &Target) -> Edge {
        self.edge_to(target.block, &self.all(&target.args))
    }

    fn edge_to(&self, block: Block, args: &[clif::Value]) -> Edge {
        (self.blocks[block].expect("nothing jumps to the entry"), args.iter().map(|&arg| arg.into()).collect())
    }

    fn jump(&mut self, (block, args): Edge) {
        self.out.ins().jump(block, &args);
    }

    fn branch(&mut self, condition: clif::Value, yes: Edge, no: Edge) {
        self.out.ins().brif(condition, yes.0, &yes.1, no.0, &no.1);
    }

    fn switch(&mut self, index: clif::Value, targets: &[Target]) {
        let (last, others) = targets.split_last().expect("the index is in range");
        if targets.len() <= MOST_TARGETS_COMPARED {
            for (number, target) in others.iter().enumerate() {
                let next = self.out.new_block(self.heat[self.block] == Heat::Cold);
                let is_chosen = self.out.ins().icmp_imm_s(IntCC::Equal, index, number as i64);
                self.branch(is_chosen, self.edge(target), (next, SmallVec::new()));
                self.out.start_block(next);
            }
            return self.jump(self.edge(last));
        }
        let mut entry = |target| {
            let (block, args) = self.edge(target);
            self.out.cursor.func.dfg.block_call(block, &args)
        };
        let table = clif::JumpTableData::new(entry(last), &others.iter().map(entry).collect::<Vec<_>>());
        let table = self.out.cursor.func.create_jump_table(table);
        let index = self.out.ins().ireduce(I32, index);
        self.out.ins().br_table(index, table);
    }

    fn invoke(&mut self, invoke: &Invoke) {
        let outcome = self.call(&invoke.callee, &self.all(&invoke.args));
        let normal = self.edge_to(invoke.normal, &outcome.results);
        match outcome.error.zip(invoke.error) {
            Some((error, block)) => self.branch(error, self.edge_to(block, &[error]), normal),
            None => self.jump(normal),
        }
    }

    fn leave(&mut self, Outcome { error, mut results }: Outcome) {
        if self.function.signature.throws {
            results.insert(0, error.unwrap_or_else(|| self.out.constant(Type::I64, 0)));
        }
        self.out.ins().return_(&results);
    }

    fn tail_call(&mut self, callee: &Callee, args: &[clif::Value]) {
        let is_c = matches!(*callee, Callee::Direct(func) if is_imported(self.out.module, func));
        // A jump needs the same convention and the same result registers on both sides.
        if is_c || self.signature(callee).throws != self.function.signature.throws {
            let outcome = self.call(callee, args);
            return self.leave(outcome);
        }
        match callee {
            &Callee::Direct(func) => {
                let callee = self.out.callee(Symbol::Function(func));
                self.out.ins().return_call(callee, args);
            }
            Callee::Indirect(signature) => {
                let signature = self.out.cursor.func.import_signature(tail_signature(signature));
                self.out.ins().return_call_indirect(signature, args[0], &args[1..]);
            }
        }
    }

    pub(super) fn call(&mut self, callee: &Callee, args: &[clif::Value]) -> Outcome {
        let mut results = match callee {
            &Callee::Direct(func) if self.out.module.functions[func].is_cold && self.keeps_registers() => {
                self.call_through_stub(func, args)
            }
            &Callee::Direct(func) => self.out.call(Symbol::Function(func), args),
            Callee::Indirect(signature) => {
                let signature = self.out.cursor.func.import_signature(tail_signature(signature));
                let call = self.out.ins().call_indirect(signature, args[0], &args[1..]);
                self.out.results(call)
            }
        };
        Outcome { error: self.signature(callee).throws.then(|| results.remove(0)), results }
    }

    /// Whether a slow path from this block should go through a stub that saves every register.
    ///
    /// Cranelift's register allocator does not know that a block is cold. An ordinary call there makes it keep values
    /// on the stack, or in registers that must be saved on entry, and the hot path pays for that.
    pub(super) fn keeps_registers(&self) -> bool {
        let never_returns = self.function.cfg().blocks[self.block].terminator == Terminator::Unreachable;
        self.compiler.options.optimize
            && !self.function.is_cold
            && !never_returns
            && self.heat[self.block] != Heat::Normal
    }

    fn call_through_stub(&mut self, func: Func, args: &[clif::Value]) -> Values {
        let stub = Symbol::Glue(Glue::Preserving(func));
        let types: Vec<_> = machine_results(&self.out.module.functions[func].signature).collect();
        if types.is_empty() {
            return self.out.call(stub, args);
        }
        let scratch = self.scratch(types.len());
        let place = self.out.ins().stack_addr(I64, scratch, 0);
        self.out.call(stub, &[args, &[place]].concat());
        let load = |(index, ty)| self.out.ins().stack_load(I64, ty, scratch, 8 * index as i32);
        types.into_iter().enumerate().map(load).collect()
    }

    fn signature<'c>(&self, callee: &'c Callee) -> &'c Signature
    where
        'a: 'c,
    {
        match callee {
            &Callee::Direct(func) => &self.compiler.module.functions[func].signature,
            Callee::Indirect(signature) => signature,
        }
    }
}
