//! The instructions that an ABI needs in order to keep its state in a frame's header.

use super::Piece;
use crate::ir::Type::I64;
use crate::ir::{Func, Op, Value};

impl Piece<'_> {
    /// The function that is being written.
    pub fn func(&self) -> Func {
        self.func
    }

    /// Whether that is the ramp, which runs when the coroutine is called.
    pub fn is_ramp(&self) -> bool {
        self.is_ramp
    }

    /// The parameters: the frame, and for a continuation the signal and then the words that were sent.
    pub fn params(&self) -> Vec<Value> {
        self.params.clone()
    }

    pub fn int(&mut self, number: i64) -> Value {
        self.out.int(number)
    }

    pub fn add(&mut self, a: Value, b: Value) -> Value {
        self.out.add(a, b)
    }

    pub fn address_of(&mut self, func: Func) -> Value {
        self.out.word(Op::FunctionAddress(func), &[])
    }

    /// Reads the word at `offset` in the frame.
    pub fn load(&mut self, offset: u32) -> Value {
        self.out.load(I64, self.frame, offset.into())
    }

    pub fn store(&mut self, offset: u32, value: Value) {
        self.out.store_control(self.frame, offset.into(), value);
    }

    /// Calls a function from [`Split::import`](super::Split::import).
    pub fn call(&mut self, func: Func, args: &[Value]) {
        self.out.call(func, args, &[]);
    }

    /// Goes on in the case at `index`. `case` writes each, and must end it.
    pub fn switch(&mut self, index: Value, cases: usize, mut case: impl FnMut(&mut Self, usize)) {
        for (number, block) in self.out.switch(index, cases).into_iter().enumerate() {
            self.out.block = block;
            case(self, number);
        }
    }
}
