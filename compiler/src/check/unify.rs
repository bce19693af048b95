//! Type variables, and making two types equal by binding them.
//!
//! ```text
//! unify([?0], [int])   binds ?0 to int
//! ```

use crate::hir::{Ty, TyKind, Types};
use crate::source::Span;
use crate::syntax::limits::MAX_TYPE_PARTS;

/// The variables of one function and its closures.
#[derive(Default)]
pub struct Unifier {
    variables: Vec<Variable>,
    /// How many more nodes the current walk may visit. Bindings can make a type far larger than any that is stored.
    fuel: u32,
    /// A walk ran out of fuel. Whoever knows a place for the error takes this.
    pub has_overflowed: bool,
}

struct Variable {
    value: Option<Ty>,
    /// What needs the type, or `None` if it may as well be `()`.
    origin: Option<Span>,
}

impl Unifier {
    pub fn fresh(&mut self, types: &mut Types, origin: Option<Span>) -> Ty {
        self.variables.push(Variable { value: None, origin });
        types.intern(TyKind::Unknown(self.variables.len() as u32 - 1))
    }

    /// Follows bindings until the outermost part of `ty` is known or unbound.
    pub fn shallow(&mut self, types: &Types, ty: Ty) -> Ty {
        let mut end = ty;
        while let TyKind::Unknown(variable) = types.kind(end)
            && let Some(value) = self.variables[*variable as usize].value
        {
            end = value;
        }
        let mut step = ty;
        while let (TyKind::Unknown(variable), false) = (types.kind(step), step == end) {
            step = self.variables[*variable as usize].value.replace(end).unwrap_or(end);
        }
        end
    }

    /// Replaces every bound variable in `ty`.
    pub fn resolve(&mut self, types: &mut Types, ty: Ty) -> Ty {
        self.fuel = MAX_TYPE_PARTS;
        let resolved = self.resolve_within_fuel(types, ty);
        if self.fuel == 0 || types.summary(resolved).size > MAX_TYPE_PARTS {
            self.has_overflowed = true;
            return Ty::ERROR;
        }
        resolved
    }

    fn resolve_within_fuel(&mut self, types: &mut Types, ty: Ty) -> Ty {
        let ty = self.shallow(types, ty);
        if !types.summary(ty).has_unknown || !self.burn() {
            return ty;
        }
        let kind = types.kind(ty).clone().map(|child| self.resolve_within_fuel(types, child));
        types.intern(kind)
    }

    fn burn(&mut self) -> bool {
        self.fuel = self.fuel.saturating_sub(1);
        self.fuel > 0
    }

    /// Says whether the types could be made equal. If not, some variables may be bound all the same.
    pub fn unify(&mut self, types: &Types, a: Ty, b: Ty) -> bool {
        self.fuel = 4 * MAX_TYPE_PARTS;
        let are_equal = self.unify_within_fuel(types, a, b);
        self.has_overflowed |= self.fuel == 0;
        are_equal || self.fuel == 0
    }

    fn unify_within_fuel(&mut self, types: &Types, a: Ty, b: Ty) -> bool {
        let (a, b) = (self.shallow(types, a), self.shallow(types, b));
        if a == b {
            return true;
        }
        let (left, right) = (types.kind(a), types.kind(b));
        let is_same_shape = match (left, right) {
            (TyKind::Unknown(x), TyKind::Unknown(y)) => return self.bind(types, *x.max(y), if x < y { a } else { b }),
            (TyKind::Unknown(variable), _) => return self.bind(types, *variable, b),
            (_, TyKind::Unknown(variable)) => return self.bind(types, *variable, a),
            (TyKind::Error, _) | (_, TyKind::Error) => return true,
            (TyKind::Tuple(x), TyKind::Tuple(y)) => x.len() == y.len(),
            (TyKind::Array(_), TyKind::Array(_)) => true,
            (TyKind::FixedArray(_, x), TyKind::FixedArray(_, y)) => x == y,
            (TyKind::Adt(x, _), TyKind::Adt(y, _)) => x == y,
            (TyKind::Fn(x), TyKind::Fn(y)) => {
                x.is_async == y.is_async && x.params.iter().map(|it| it.1).eq(y.params.iter().map(|it| it.1))
            }
            _ => false,
        };
        is_same_shape
            && self.burn()
            && left.children().into_iter().zip(right.children()).all(|(a, b)| self.unify_within_fuel(types, a, b))
    }

    fn bind(&mut self, types: &Types, variable: u32, ty: Ty) -> bool {
        let is_finite = !self.may_occur(types, variable, ty);
        if is_finite {
            self.variables[variable as usize].value = Some(ty);
        }
        is_finite
    }

    fn may_occur(&mut self, types: &Types, variable: u32, ty: Ty) -> bool {
        let ty = self.shallow(types, ty);
        match types.kind(ty) {
            _ if !types.summary(ty).has_unknown => false,
            TyKind::Unknown(other) => *other == variable,
            kind => !self.burn() || kind.children().into_iter().any(|child| self.may_occur(types, variable, child)),
        }
    }

    /// Binds all that is left to `()`, and gives the place of the first variable that should have been known.
    pub fn settle(&mut self, types: &mut Types) -> Option<Span> {
        for index in 0..self.variables.len() {
            if self.variables[index].origin.is_none() {
                let ty = types.intern(TyKind::Unknown(index as u32));
                if let TyKind::Unknown(end) = *types.kind(self.shallow(types, ty)) {
                    self.variables[end as usize].value = Some(Ty::UNIT);
                }
            }
        }
        let mut first = None;
        for variable in self.variables.iter_mut().filter(|variable| variable.value.is_none()) {
            variable.value = Some(Ty::UNIT);
            first = first.or(variable.origin);
        }
        first
    }
}
