//! Operators and casts. Both operands have one type; whether that type has the operator is checked at the end.

use super::*;
use crate::check::needs::Need;

impl<'a> BodyChecker<'_, 'a> {
    pub(super) fn unary(&mut self, op: UnaryOp, operand: &'a ast::Expr, span: Span) -> Expr {
        let operand = self.infer(operand);
        self.oblige(Obligation::Unary(op), operand.ty, span);
        Expr { ty: operand.ty, kind: ExprKind::Unary(op, Box::new(operand)), span }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, left: &'a ast::Expr, right: &'a ast::Expr, span: Span) -> Expr {
        use BinaryOp::*;
        let is_lazy = matches!(op, And | Or);
        let left = self.expr(left, is_lazy.then_some(Ty::BOOL));
        let left_diverges = self.current.diverges;
        let right = self.expect(right, left.ty);
        let (obligation, ty) = match op {
            And | Or => (None, Ty::BOOL),
            Eq | Ne => (Some(Obligation::Meets(Need::Equality)), Ty::BOOL),
            Lt | Le | Gt | Ge => (Some(Obligation::Meets(Need::Order)), Ty::BOOL),
            _ => (Some(Obligation::Binary(op)), left.ty),
        };
        match obligation {
            Some(obligation) => self.oblige(obligation, left.ty, span),
            None => self.current.diverges = left_diverges,
        }
        let ty = if right.ty == Ty::ERROR { Ty::ERROR } else { ty };
        Expr { kind: ExprKind::Binary(op, Box::new(left), Box::new(right)), ty, span }
    }

    pub(super) fn cast(&mut self, value: &'a ast::Expr, target: &'a ast::Type, span: Span) -> Expr {
        let (value, ty) = (self.infer(value), self.written_type(target));
        self.oblige(Obligation::Cast(ty), value.ty, span);
        Expr { kind: ExprKind::Cast(Box::new(value)), ty, span }
    }

    pub(super) fn check_unary(&mut self, op: UnaryOp, ty: Ty, span: Span) {
        if !matches!((op, ty), (_, Ty::INT) | (UnaryOp::Negate, Ty::FLOAT) | (UnaryOp::Not, Ty::BOOL)) {
            self.report_operator(op.symbol(), ty, span);
        }
    }

    pub(super) fn check_binary(&mut self, op: BinaryOp, ty: Ty, span: Span) {
        use BinaryOp::*;
        let fits = matches!(
            (op, self.checker.types.kind(ty)),
            (_, TyKind::Int)
                | (Add | Sub | Mul | Div | Rem, TyKind::Float)
                | (BitAnd | BitOr | BitXor, TyKind::Bool)
                | (Add, TyKind::Str | TyKind::Array(_))
        );
        if !fits {
            self.report_operator(op.symbol(), ty, span);
        }
    }

    fn report_operator(&mut self, symbol: &str, ty: Ty, span: Span) {
        let help = match self.kind(ty) {
            TyKind::Byte => Some("a `byte` supports comparison and `as` only; convert it with `as int`"),
            TyKind::Param(_) => {
                Some("a generic value can be copied, compared with `==` and printed; pass a function for the rest")
            }
            _ => None,
        };
        let shown = self.show(ty);
        let misfit = error(format!("`{symbol}` does not work on `{shown}`"), span, format!("used on `{shown}` here"));
        self.report(Diagnostic { help: help.map(str::to_owned), ..misfit });
    }

    pub(super) fn check_cast(&mut self, from: Ty, to: Ty, span: Span) {
        let help = match (from, to) {
            (Ty::INT, Ty::FLOAT | Ty::BYTE) | (Ty::FLOAT | Ty::BYTE | Ty::BOOL, Ty::INT) | (_, Ty::ERROR) => return,
            (Ty::INT | Ty::FLOAT | Ty::BYTE, _) if from == to => return,
            (Ty::INT, Ty::BOOL) => "compare it, as in `n != 0`",
            (_, Ty::STR) => "make a string by insertion, as in \"{x}\"",
            (Ty::STR, Ty::INT | Ty::FLOAT) => "use `parse_int()` or `parse_float()`",
            _ => "`as` converts `int` to and from `float` and `byte`, and `bool` to `int`",
        };
        let title = format!("cannot convert `{}` to `{}`", self.show(from), self.show(to));
        self.report(error(title, span, "no such conversion").help(help));
    }
}
