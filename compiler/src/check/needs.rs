//! What a type must be like to be compared, printed, used as a key or handed to another task.
//!
//! There are no traits, so a generic function's needs are inferred from its body and checked at each use:
//!
//! ```text
//! fn same<T>(a: T) -> bool { a == a }    // `same` needs `==` of its T
//! same(main)                             // so the error is here
//! ```

use std::collections::VecDeque;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::load::ModuleId;
use super::{Checker, error};
use crate::hir::{AdtKind, FnId, Ty, TyKind};
use crate::source::Span;
use crate::syntax::limits::MAX_INSTANCES;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Need {
    Equality,
    Printing,
    Order,
    Key,
    /// It holds no `Gen` or `Stream`, so it may reach another task.
    Send,
    /// It is `str`.
    Str,
}

impl Need {
    /// The need for a word of the prelude's `#[needs(..)]`.
    pub fn named(word: &str) -> Option<Need> {
        let all = [
            ("eq", Need::Equality),
            ("ord", Need::Order),
            ("key", Need::Key),
            ("send", Need::Send),
            ("str", Need::Str),
        ];
        all.into_iter().find(|&(name, _)| name == word).map(|(_, need)| need)
    }

    /// What a type without it cannot do, and the rule.
    fn explanation(self) -> (&'static str, &'static str) {
        match self {
            Need::Equality => ("cannot be compared with `==`", "`==` works on types that hold no handle or function"),
            Need::Printing => ("cannot be printed", "printing works on types that hold no handle or function"),
            Need::Order => {
                ("has no order", "`<` and `sort()` work on `int`, `float`, `byte`, `str` and tuples of them")
            }
            Need::Key => ("cannot be a map key", "a key holds no float, handle or function"),
            Need::Send => (
                "must stay in the task that made it",
                "a `Gen` or `Stream` cannot be captured, passed to or returned from `spawn`, \
                 or put in a `Chan` or `Cell`",
            ),
            Need::Str => ("is not `str`", "this works only on `[str]`; make strings by insertion, as in \"{x}\""),
        }
    }
}

/// A place where a type must meet a need.
#[derive(Clone, Copy)]
pub struct Demand {
    pub ty: Ty,
    need: Need,
    span: Span,
    /// The function whose generic parameters may appear in `ty`.
    function: Option<FnId>,
    /// The place in a generic function where the need arises.
    cause: Option<Span>,
}

impl Demand {
    pub fn new(ty: Ty, need: Need, span: Span, function: Option<FnId>) -> Demand {
        Demand { ty, need, span, function, cause: None }
    }
}

#[derive(Default)]
pub struct Needs {
    waiting: VecDeque<Demand>,
    /// Types without generic parameters that are known to meet a need.
    met: FxHashSet<(Ty, Need)>,
}

impl Needs {
    pub fn demand(&mut self, demand: Demand) {
        self.waiting.push_back(demand);
    }
}

impl Checker<'_> {
    /// Checks every demand. One that falls on a generic parameter passes to each use of that function.
    pub(super) fn check_generic_uses(&mut self) {
        let mut uses_of = SecondaryMap::<FnId, Vec<(FnId, usize)>>::new();
        for (caller, uses) in self.generic_uses.iter() {
            for (index, it) in uses.iter().enumerate() {
                uses_of[it.instance.function].push((caller, index));
                for &(position, need) in &self.signatures[it.instance.function].declared_needs {
                    self.needs.demand(Demand::new(it.instance.args[position as usize], need, it.span, Some(caller)));
                }
            }
        }
        let (mut inferred, mut refused) = (FxHashSet::default(), FxHashSet::default());
        while let Some(demand) = self.needs.waiting.pop_front().filter(|_| !self.has_too_many_errors()) {
            let positions = self.parameters_needed(demand.ty, demand.need).unwrap_or_else(|part| {
                // One bad `Map` or `Chan` would otherwise be reported at each of its methods.
                if refused.insert((demand.function, demand.ty, demand.need, demand.cause)) {
                    self.report_unmet(demand, part);
                }
                Vec::new()
            });
            let Some(function) = demand.function else { continue };
            for position in positions.into_iter().filter(|&position| inferred.insert((function, position, demand.need)))
            {
                for &(caller, index) in &uses_of[function] {
                    let it = &self.generic_uses[caller][index];
                    let passed = Demand::new(it.instance.args[position as usize], demand.need, it.span, Some(caller));
                    self.needs.demand(Demand { cause: demand.cause.or(Some(demand.span)), ..passed });
                }
            }
        }
    }

    /// The generic parameters that must meet `need` for `ty` to meet it, or the part of `ty` that does not.
    fn parameters_needed(&mut self, ty: Ty, need: Need) -> Result<Vec<u32>, Ty> {
        let (mut positions, mut seen, mut stack) = (Vec::new(), FxHashSet::default(), vec![ty]);
        // Past the limit, the program is refused for its expansion.
        while let Some(part) = stack.pop().filter(|_| seen.len() <= MAX_INSTANCES) {
            if self.needs.met.contains(&(part, need)) || !seen.insert(part) {
                continue;
            }
            match (self.types.kind(part), need) {
                (TyKind::Error | TyKind::Str, _) => {}
                (_, Need::Str) | (TyKind::Float, Need::Key) => return Err(part),
                (TyKind::Int | TyKind::Float | TyKind::Byte, _) => {}
                (TyKind::Tuple(parts), _) => stack.extend(parts),
                (_, Need::Order) => return Err(part),
                (TyKind::Bool | TyKind::Nothing | TyKind::Unknown(_), _) | (TyKind::Fn(_), Need::Send) => {}
                (TyKind::Fn(_), _) => return Err(part),
                (TyKind::Param(position), _) => positions.push(*position),
                (TyKind::Array(element) | TyKind::FixedArray(element, _), _) => stack.push(*element),
                (TyKind::Adt(adt, args), _) => {
                    let info = &self.adts[*adt];
                    let is_generator = info.module == ModuleId::PRELUDE && matches!(&*info.name.text, "Gen" | "Stream");
                    if is_generator || (info.is_handle && need != Need::Send) {
                        return Err(part);
                    } else if self.program.adts[*adt].kind == AdtKind::Counted {
                        stack.extend(args);
                    } else {
                        stack.extend(self.field_types(part));
                    }
                }
            }
        }
        let closed = seen.into_iter().filter(|&part| !self.types.summary(part).has_param);
        self.needs.met.extend(closed.map(|part| (part, need)));
        Ok(positions)
    }

    fn report_unmet(&mut self, demand: Demand, part: Ty) {
        let generics = demand.function.map_or(&[][..], |function| &self.signatures[function].generics);
        let (problem, rule) = demand.need.explanation();
        let verb = if part == demand.ty { "is" } else { "holds" };
        let title = format!("`{}` {problem}", self.show_type(demand.ty, generics));
        let mut unmet = error(title, demand.span, format!("the type here {verb} `{}`", self.show_type(part, generics)));
        unmet.labels.extend(demand.cause.map(|cause| (cause, "the generic function needs that here".to_owned())));
        self.report(unmet.help(rule));
    }
}
