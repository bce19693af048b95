//! What can be changed: assignment, and the rules for `inout` arguments.

use super::*;

/// A place, as far as it can be told apart from others without running the program.
pub struct Reach {
    root: LocalId,
    /// The fields that lead from the root to the first index.
    fields: Vec<usize>,
    span: Span,
}

impl<'a> BodyChecker<'_, 'a> {
    pub(super) fn assign(
        &mut self,
        op: Option<BinaryOp>,
        place: &'a ast::Expr,
        value: &'a ast::Expr,
        span: Span,
    ) -> Expr {
        let place = self.infer(place);
        self.change(&place);
        let value = self.expect(value, place.ty);
        if let Some(op) = op {
            self.oblige(Obligation::Binary(op), place.ty, span);
        }
        Expr { kind: ExprKind::Assign { place: Box::new(place), op, value: Box::new(value) }, ty: Ty::UNIT, span }
    }

    /// Checks that `place` may be changed, and records that it is. Gives `None` for raw memory and after an error.
    pub(super) fn change(&mut self, place: &Expr) -> Option<Reach> {
        let (mut part, mut fields) = (place, Vec::new());
        let root = loop {
            part = match &part.kind {
                _ if part.ty == Ty::ERROR => return None,
                ExprKind::Local(root) => break *root,
                ExprKind::Field(base, position) => {
                    fields.push(*position);
                    base
                }
                ExprKind::Index(base, _) if matches!(self.as_library_type(base.ty), Some(("Ptr", _))) => return None,
                ExprKind::Index(base, _) => {
                    fields.clear();
                    base
                }
                _ => {
                    let temporary =
                        error("this cannot be changed", part.span, "a value, and not a place in a variable");
                    self.report(temporary.help("put it in a `var` first; for what is in a `Cell`, use `update`"));
                    return None;
                }
            };
        };
        if !self.current.locals[root].is_mutable {
            self.report_immutable(root, place.span);
            return None;
        }
        self.current.locals[root].changed_at.push(part.span.start);
        fields.reverse();
        Some(Reach { root, fields, span: place.span })
    }

    fn report_immutable(&mut self, root: LocalId, span: Span) {
        let Local { name, span: declared, .. } = &self.current.locals[root];
        let (label, help) = if self.current.captures.values().any(|&copy| copy == root) {
            (
                "a closure or `spawn` block has only a copy of it",
                "share it in a `Cell`, or copy it into a `var` inside".to_owned(),
            )
        } else if self.current.let_bound.contains(&root) {
            ("it is bound for good", "declare it with `var` instead of `let`".to_owned())
        } else if name == "self" {
            ("a parameter is like `let`", "take `inout self`".to_owned())
        } else {
            (
                "it is bound for good, like a `let`",
                format!("copy it with `var {name} = {name};`, or make a parameter `inout`"),
            )
        };
        self.report(error(format!("cannot change `{name}`"), span, label).label(*declared, "declared here").help(help));
    }

    /// Two `inout` arguments must start at different variables, or reach different fields before any index.
    pub(super) fn check_disjoint(&mut self, mut places: Vec<Reach>) {
        // After sorting, a place is directly followed by one that it contains, if there is any.
        places.sort_by(|a, b| (a.root, &a.fields).cmp(&(b.root, &b.fields)));
        for [outer, inner] in places.array_windows() {
            if outer.root == inner.root && inner.fields.starts_with(&outer.fields) {
                let [first, second] = if outer.span.start < inner.span.start { [outer, inner] } else { [inner, outer] };
                let overlap = error("two `inout` arguments may overlap", second.span, "this place")
                    .label(first.span, "and this one");
                self.report(
                    overlap.help("copy one into a `var` and assign it back; for two elements there is `xs.swap(i, j)`"),
                );
            }
        }
    }
}
