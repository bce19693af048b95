//! `await`.
//!
//! Awaiting a call is just a call that is marked. Awaiting an awaiter puts its methods into the regions of an `Await`:
//!
//! ```text
//! await timer       await {
//!                     ready { timer.ready() }
//!                     suspend { timer.suspend(me) }
//!                     resume { timer.resume() }
//!                     cancel { timer.cancel() }
//!                   }
//! ```

use super::builder::Builder;
use super::ownership::{Operand, Owner};
use crate::hir::{Awaited, AwaiterMethods, Instance, Meta, ParamMode, Ty};
use crate::ir::{Await, Op, Slot, Stmt, SuspendKind, Type, Value, Values};
use crate::source::Span;

/// A struct that stays at one address while its methods are called.
#[derive(Clone, Copy)]
pub(super) struct Pinned {
    pub slot: Slot,
    pub ty: Ty,
}

impl Builder<'_, '_> {
    pub fn suspend(&mut self, kind: SuspendKind, args: &[Value], receives: &[Type], meta: &Meta) -> Values {
        let (results, site) = (self.new_values(receives), self.site_with(meta));
        self.region.push(Stmt::Suspend { results: results.clone(), kind, args: args.into(), site });
        results
    }

    pub fn await_expr(&mut self, awaited: &Awaited, meta: &Meta, span: Span) -> Operand {
        match awaited {
            Awaited::Call(call) => self.call(call, span, meta),
            Awaited::Awaiter(awaiter, methods) => {
                let awaiter = self.value(awaiter);
                self.scoped(|b| {
                    let pinned = Pinned { slot: b.settle(&awaiter), ty: awaiter.ty };
                    if b.repr(pinned.ty).holds_counts {
                        b.hold(pinned.slot, pinned.ty, Vec::new());
                    }
                    b.await_awaiter(pinned, methods, meta)
                })
            }
        }
    }

    fn await_awaiter(&mut self, awaiter: Pinned, methods: &AwaiterMethods, meta: &Meta) -> Operand {
        let [ready, suspend, resume] = [&methods.ready, &methods.suspend, &methods.resume].map(|m| self.instance(m));
        let cancel = methods.cancel.as_ref().map(|method| self.instance(method));
        // The prelude's awaiters talk to the executor themselves, and need no waker.
        let takes_waker = self.lowerer.interface(&suspend).params.len() == 2;

        let (ready, is_ready) = self.nested(|b| b.call_pinned(awaiter, &ready, &[]).value());
        let (suspend, proceeds) = self.nested(|b| {
            if takes_waker {
                b.suspend_with_waker(awaiter, &suspend)
            } else {
                b.call_pinned(awaiter, &suspend, &[]).values.pop()
            }
        });
        let (resume, result) = self.nested(|b| {
            b.touch(awaiter.slot);
            b.call_pinned(awaiter, &resume, &[])
        });
        let (cancel, ()) = self.nested(|b| {
            b.touch(awaiter.slot);
            let woken = takes_waker.then(|| Operand::owned(&b.call_library("cancel_suspend", &[]), Ty::BOOL));
            if let Some(cancel) = cancel {
                let wanted = b.lowerer.interface(&cancel).params.len() - 1;
                b.must_not_throw(|b| {
                    let unused = b.call_pinned(awaiter, &cancel, &woken.as_slice()[..wanted]);
                    b.release(&unused);
                });
            }
        });
        let site = self.site_with(meta);
        self.region.push(Stmt::Await(Box::new(Await { ready, is_ready, suspend, proceeds, resume, cancel, site })));
        result
    }

    /// Calls one of the three forms of `suspend`, and gives the value that can veto the suspension, if it has one.
    fn suspend_with_waker(&mut self, awaiter: Pinned, suspend: &Instance) -> Option<Value> {
        self.scoped(|b| {
            let me = b.call_instance(&b.lowerer.library_instance("begin_suspend", &[]), &[], None);
            let me = b.temporary(me);
            let veto_on_error = b.cleanup(|b| _ = b.call_library("veto_suspend", &[]));
            let answer = b.call_pinned(awaiter, suspend, &[me]);
            b.forget(vec![veto_on_error]);
            match answer.ty {
                Ty::UNIT => None,
                Ty::BOOL => {
                    b.branch(answer.value(), |_| {}, |b| _ = b.call_library("veto_suspend", &[]));
                    Some(answer.value())
                }
                _ => {
                    let next = b.temporary(answer);
                    b.call_library_borrowing("transfer_to", &[], vec![next]);
                    None
                }
            }
        })
    }

    /// Calls a method that takes `self` or `inout self`.
    pub fn call_pinned(&mut self, pinned: Pinned, method: &Instance, args: &[Operand]) -> Operand {
        let receiver = match self.lowerer.interface(method).params[0].1 {
            ParamMode::Inout => Operand::owned(&[self.address(pinned.slot)], Ty::INT),
            _ => self.read_slot(pinned.slot, pinned.ty, Owner::Lasting),
        };
        self.call_borrowing(method, [receiver].into_iter().chain(args.iter().cloned()).collect())
    }

    /// Keeps a slot alive up to here, since somebody else may have its address.
    pub fn touch(&mut self, slot: Slot) {
        let address = self.address(slot);
        self.effect(Op::Touch, &[address]);
    }
}
