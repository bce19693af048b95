//! Types, interned so that comparing two is comparing two numbers.

use cranelift_entity::{EntityRef, entity_impl};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::AdtId;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Ty(u32);
entity_impl!(Ty, "ty");

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TyKind {
    Int,
    Float,
    Bool,
    Byte,
    Str,
    /// `()` is the empty tuple.
    Tuple(Vec<Ty>),
    Array(Ty),
    FixedArray(Ty, u64),
    /// A struct or an enum. `Option`, `Map`, `Error` and the handles are declared in the prelude.
    Adt(AdtId, Vec<Ty>),
    Fn(FnType),
    /// The n-th generic parameter of the enclosing item. Those of an `impl` come before those of its method.
    Param(u32),
    /// Not inferred yet. A checked program has none.
    Unknown(u32),
    /// Stands in for a type that was reported as wrong. A checked program has none.
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FnType {
    pub is_async: bool,
    /// Each parameter's type, and whether it is `inout`.
    pub params: Vec<(Ty, bool)>,
    pub result: Ty,
}

pub struct Types {
    kinds: IndexSet<TyKind, FxBuildHasher>,
}

impl Ty {
    pub const INT: Ty = Ty(0);
    pub const FLOAT: Ty = Ty(1);
    pub const BOOL: Ty = Ty(2);
    pub const BYTE: Ty = Ty(3);
    pub const STR: Ty = Ty(4);
    pub const UNIT: Ty = Ty(5);
    pub const ERROR: Ty = Ty(6);
}

impl Default for Types {
    fn default() -> Types {
        use TyKind::*;
        Types { kinds: [Int, Float, Bool, Byte, Str, Tuple(Vec::new()), Error].into_iter().collect() }
    }
}

impl Types {
    pub fn intern(&mut self, kind: TyKind) -> Ty {
        Ty::new(self.kinds.insert_full(kind).0)
    }

    pub fn kind(&self, ty: Ty) -> &TyKind {
        &self.kinds[ty.index()]
    }

    /// Replaces each generic parameter in `ty` by its argument.
    pub fn substitute(&mut self, ty: Ty, args: &[Ty]) -> Ty {
        if args.is_empty() {
            return ty;
        }
        let kind = match self.kind(ty).clone() {
            TyKind::Param(index) => return args[index as usize],
            TyKind::Tuple(parts) => TyKind::Tuple(self.substitute_all(&parts, args)),
            TyKind::Array(element) => TyKind::Array(self.substitute(element, args)),
            TyKind::FixedArray(element, length) => TyKind::FixedArray(self.substitute(element, args), length),
            TyKind::Adt(adt, own) => TyKind::Adt(adt, self.substitute_all(&own, args)),
            TyKind::Fn(FnType { is_async, params, result }) => TyKind::Fn(FnType {
                is_async,
                params: params.iter().map(|&(param, inout)| (self.substitute(param, args), inout)).collect(),
                result: self.substitute(result, args),
            }),
            _ => return ty,
        };
        self.intern(kind)
    }

    pub fn substitute_all(&mut self, types: &[Ty], args: &[Ty]) -> Vec<Ty> {
        types.iter().map(|&ty| self.substitute(ty, args)).collect()
    }
}
