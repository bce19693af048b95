//! `export`: the functions that C sees.
//!
//! An exported generator is handed out as the frame that `std::coroutine_handle` expects, in the switch ABI's order:
//! the resume function, which is null once it is done, the destroy function, and the yielded value as the promise.
//! The generator itself comes after those, so it can delegate and can have any ABI.

use super::builder::Builder;
use super::function::{helper, plain_helper};
use super::ownership::{Operand, Owner};
use super::{Item, Lowerer};
use crate::hir::{FnId, Instance};
use crate::ir::{Condition, Function, Memory, Role, Signature, Type, Value};

const RESUME: i64 = 0;
const DESTROY: i64 = 8;
const PROMISE: u32 = 16;
const GENERATOR: u32 = 24;
const FRAME_SIZE: u32 = 32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Part {
    Entry,
    Resume,
    Destroy,
}

impl Lowerer<'_> {
    pub(super) fn declare_export(&mut self, part: Part, function: FnId) -> Function {
        let source = &self.program.functions[function];
        let name = &source.name;
        let called_from_c = |function| Function { role: Some(Role::CalledFromC), ..function };
        match part {
            Part::Entry => {
                let interface = self.interface(&Instance::only(function));
                let entry = helper(format!("{name}.export"), self.signature(&interface, &[]));
                Function { export: source.attributes.export.clone(), ..entry }
            }
            Part::Resume => {
                let signature = Signature { params: vec![Type::I64], results: Vec::new(), throws: true };
                called_from_c(helper(format!("{name}.export.resume"), signature))
            }
            Part::Destroy => called_from_c(plain_helper(format!("{name}.export.destroy"), &[Type::I64], &[])),
        }
    }
}

impl Builder<'_, '_> {
    pub fn define_export(&mut self, part: Part, function: FnId, mut params: &[Value]) {
        let interface = self.lowerer.interface(&Instance::only(function));
        if part == Part::Entry {
            let args = self.param_operands(&mut params, &interface);
            let mut result = self.call_borrowing(&Instance::only(function), args);
            if self.lowerer.generator_type(result.ty).is_some() {
                result.values[0] = self.c_frame(function, &result);
            }
            return self.return_value(result);
        }
        let frame = params[0];
        let generator = self.load(frame, GENERATOR, interface.result, Memory::Any, Owner::Lasting);
        if part == Part::Resume {
            self.resume_c_frame(frame, &generator);
        } else {
            self.release(&generator);
            self.free(frame, FRAME_SIZE);
        }
        self.return_scalars(&[]);
    }

    fn c_frame(&mut self, function: FnId, generator: &Operand) -> Value {
        let size = self.int(FRAME_SIZE.into());
        let frame = self.call_library("allocate", &[size])[0];
        for (offset, part) in [(RESUME, Part::Resume), (DESTROY, Part::Destroy)] {
            let func = self.lowerer.request(Item::Export(part, function));
            let code = self.function_address(func);
            self.store_scalar(frame, offset, Memory::Any, code);
        }
        self.store(frame, GENERATOR, generator, Memory::Any);
        frame
    }

    fn resume_c_frame(&mut self, frame: Value, generator: &Operand) {
        let yields = self.lowerer.generator_of(generator.ty).yields;
        let option = self.lowerer.library_type("Option", &[yields]);
        let item = self.next(generator, None, option, None);
        let has_ended = self.compare_to(Condition::Eq, item.value(), 0);
        self.branch(
            has_ended,
            |b| {
                let null = b.int(0);
                b.store_scalar(frame, RESUME, Memory::Any, null);
            },
            |b| {
                let value = b.fields(&item, 1).swap_remove(0);
                b.store(frame, PROMISE, &value, Memory::Any);
            },
        );
    }
}
