//! Evaluates `const` items and the lengths of fixed arrays, with the arithmetic of the running program.

use std::cmp::Ordering;

use rustc_hash::FxHashMap;

use super::declare::Value;
use super::load::ModuleId;
use super::written_types::TypeScope;
use super::{Checker, error};
use crate::diagnostic::Diagnostic;
use crate::hir::{BinaryOp, Literal, Ty, UnaryOp};
use crate::source::Span;
use crate::syntax::ast::{self, ExprKind};
use crate::syntax::limits::{MAX_CONSTANT_BYTES, MAX_NESTING};

pub enum Constant<'a> {
    Waiting(ModuleId, &'a ast::Const),
    UnderWay,
    /// `None` after an error.
    Known(Option<Literal>),
}

/// Where a constant expression stands.
#[derive(Clone, Copy)]
struct Context<'c> {
    module: ModuleId,
    is_variable: &'c dyn Fn(&str) -> bool,
    /// False in the operand that `&&` or `||` skips, which is only checked for its type.
    is_reached: bool,
    /// How many constants are waiting for this one.
    depth: u32,
}

pub fn literal_type(literal: &Literal) -> Ty {
    match literal {
        Literal::Int(_) => Ty::INT,
        Literal::Float(_) => Ty::FLOAT,
        Literal::Bool(_) => Ty::BOOL,
        Literal::Byte(_) => Ty::BYTE,
        Literal::Str(_) => Ty::STR,
    }
}

impl<'a> Checker<'a> {
    /// `mention` is the place in another constant that asks, with that one's depth.
    pub(super) fn constant_value(&mut self, index: usize, mention: Option<(Span, u32)>) -> Option<Literal> {
        let (module, constant) = match (&self.constants[index], mention) {
            (Constant::Known(value), _) => return value.clone(),
            (Constant::Waiting(..), Some((span, MAX_NESTING))) => {
                let label = format!("the limit is {MAX_NESTING} that each need a later one");
                return self.refuse(error("constants are nested too deeply", span, label));
            }
            (Constant::Waiting(module, constant), _) => (*module, *constant),
            (Constant::UnderWay, _) => {
                return self.refuse(error("this constant depends on itself", mention?.0, "here"));
            }
        };
        self.constants[index] = Constant::UnderWay;
        let ty = self.written_type(TypeScope { module, generics: &FxHashMap::default(), function: None }, &constant.ty);
        let depth = mention.map_or(0, |(_, depth)| depth + 1);
        let value = match ty {
            Ty::INT | Ty::FLOAT | Ty::BOOL | Ty::BYTE | Ty::STR => self.evaluate_as(
                ty,
                &constant.value,
                Context { module, is_variable: &|_| false, is_reached: true, depth },
            ),
            Ty::ERROR => None,
            _ => self.refuse(
                error(
                    "a constant cannot have this type",
                    constant.ty.span,
                    "not `int`, `float`, `bool`, `byte` or `str`",
                )
                .help("write a function that returns the value"),
            ),
        };
        self.constants[index] = Constant::Known(value.clone());
        value
    }

    pub(super) fn array_length(
        &mut self,
        module: ModuleId,
        length: &'a ast::Expr,
        is_variable: &dyn Fn(&str) -> bool,
    ) -> Option<u64> {
        match self.evaluate_as(Ty::INT, length, Context { module, is_variable, is_reached: true, depth: 0 })? {
            Literal::Int(value) if value >= 0 => Some(value as u64),
            _ => self.refuse(error("the length of an array cannot be negative", length.span, "below zero")),
        }
    }

    fn refuse<T>(&mut self, error: Diagnostic) -> Option<T> {
        self.report(error);
        None
    }

    fn evaluate_as(&mut self, ty: Ty, expr: &'a ast::Expr, context: Context) -> Option<Literal> {
        let value = self.evaluate(expr, context)?;
        if literal_type(&value) == ty {
            return Some(value);
        }
        let label =
            format!("expected `{}`, found `{}`", self.show_type(ty, &[]), self.show_type(literal_type(&value), &[]));
        self.refuse(error("mismatched types", expr.span, label))
    }

    fn evaluate(&mut self, expr: &'a ast::Expr, context: Context) -> Option<Literal> {
        let not_constant =
            || error("this is not a constant", expr.span, "only literals, operators and other constants are");
        let misfit = |checker: &Checker, symbol: &str, operand: &Literal| {
            let title = format!("`{symbol}` does not work on `{}`", checker.show_type(literal_type(operand), &[]));
            error(title, expr.span, "in this constant")
        };
        let result = match &expr.kind {
            ExprKind::Literal(value) => Ok(value.clone()),
            ExprKind::Path(path) if path.0.len() == 1 && (context.is_variable)(&path.last().text) => {
                Err(not_constant().help("for a length that is known only at run time, use `filled(n, v)`"))
            }
            ExprKind::Path(path) => match self.resolve_value(context.module, path, std::iter::empty()) {
                Ok(Value::Constant(index)) => return self.constant_value(index, Some((expr.span, context.depth))),
                Ok(_) => Err(not_constant()),
                Err(unknown) => Err(unknown),
            },
            ExprKind::Unary(op, operand) => match (op, self.evaluate(operand, context)?) {
                (UnaryOp::Negate, Literal::Int(value)) => Ok(Literal::Int(value.wrapping_neg())),
                (UnaryOp::Negate, Literal::Float(value)) => Ok(Literal::Float(-value)),
                (UnaryOp::Not, Literal::Int(value)) => Ok(Literal::Int(!value)),
                (UnaryOp::Not, Literal::Bool(value)) => Ok(Literal::Bool(!value)),
                (_, other) => Err(misfit(self, op.symbol(), &other)),
            },
            ExprKind::Binary(op, left, right) => {
                let left = self.evaluate(left, context)?;
                let is_skipped =
                    matches!((op, &left), (BinaryOp::And, Literal::Bool(false)) | (BinaryOp::Or, Literal::Bool(true)));
                let is_reached = context.is_reached && !is_skipped;
                match (&left, self.evaluate_as(literal_type(&left), right, Context { is_reached, ..context })?) {
                    (_, Literal::Int(0)) if matches!(op, BinaryOp::Div | BinaryOp::Rem) => match is_reached {
                        true => Err(error("division by zero", expr.span, "in this constant")),
                        false => Ok(left),
                    },
                    (Literal::Str(a), Literal::Str(b))
                        if *op == BinaryOp::Add && a.len() + b.len() > MAX_CONSTANT_BYTES =>
                    {
                        Err(error(
                            "this constant is too long",
                            expr.span,
                            format!("the limit is {MAX_CONSTANT_BYTES} bytes"),
                        ))
                    }
                    (_, right) => binary(*op, &left, &right).ok_or_else(|| misfit(self, op.symbol(), &left)),
                }
            }
            ExprKind::Cast(value, target) => {
                let scope = TypeScope { module: context.module, generics: &FxHashMap::default(), function: None };
                let (value, target) = (self.evaluate(value, context)?, self.written_type(scope, target));
                let symbol = format!("as {}", self.show_type(target, &[]));
                cast(&value, target).ok_or_else(|| misfit(self, &symbol, &value))
            }
            _ => Err(not_constant()),
        };
        result.map_err(|error| self.report(error)).ok()
    }
}

fn cast(value: &Literal, target: Ty) -> Option<Literal> {
    Some(match (value, target) {
        (Literal::Int(value), Ty::FLOAT) => Literal::Float(*value as f64),
        (Literal::Int(value), Ty::BYTE) => Literal::Byte(*value as u8),
        (Literal::Float(value), Ty::INT) => Literal::Int(*value as i64),
        (Literal::Byte(value), Ty::INT) => Literal::Int(i64::from(*value)),
        (Literal::Bool(value), Ty::INT) => Literal::Int(i64::from(*value)),
        (Literal::Int(_), Ty::INT) | (Literal::Float(_), Ty::FLOAT) | (Literal::Byte(_), Ty::BYTE) => value.clone(),
        _ => return None,
    })
}

/// The operands have one type, and a divisor is not the `int` 0.
fn binary(op: BinaryOp, left: &Literal, right: &Literal) -> Option<Literal> {
    use BinaryOp::*;
    use Literal::{Bool, Byte, Float, Int, Str};
    let ordering = match (left, right) {
        (Int(a), Int(b)) => Some(a.partial_cmp(b)),
        (Float(a), Float(b)) => Some(a.partial_cmp(b)),
        (Byte(a), Byte(b)) => Some(a.partial_cmp(b)),
        (Str(a), Str(b)) => Some(a.partial_cmp(b)),
        _ => None,
    };
    Some(match (op, left, right) {
        (Eq, ..) => Bool(left == right),
        (Ne, ..) => Bool(left != right),
        (Lt, ..) => Bool(ordering?.is_some_and(Ordering::is_lt)),
        (Le, ..) => Bool(ordering?.is_some_and(Ordering::is_le)),
        (Gt, ..) => Bool(ordering?.is_some_and(Ordering::is_gt)),
        (Ge, ..) => Bool(ordering?.is_some_and(Ordering::is_ge)),
        (Add, Int(a), Int(b)) => Int(a.wrapping_add(*b)),
        (Sub, Int(a), Int(b)) => Int(a.wrapping_sub(*b)),
        (Mul, Int(a), Int(b)) => Int(a.wrapping_mul(*b)),
        (Div, Int(a), Int(b)) => Int(a.wrapping_div(*b)),
        (Rem, Int(a), Int(b)) => Int(a.wrapping_rem(*b)),
        (Shl, Int(a), Int(b)) => Int(a.wrapping_shl(*b as u32)),
        (Shr, Int(a), Int(b)) => Int(a.wrapping_shr(*b as u32)),
        (BitAnd, Int(a), Int(b)) => Int(a & b),
        (BitOr, Int(a), Int(b)) => Int(a | b),
        (BitXor, Int(a), Int(b)) => Int(a ^ b),
        (Add, Float(a), Float(b)) => Float(a + b),
        (Sub, Float(a), Float(b)) => Float(a - b),
        (Mul, Float(a), Float(b)) => Float(a * b),
        (Div, Float(a), Float(b)) => Float(a / b),
        (Rem, Float(a), Float(b)) => Float(a % b),
        (And | BitAnd, Bool(a), Bool(b)) => Bool(a & b),
        (Or | BitOr, Bool(a), Bool(b)) => Bool(a | b),
        (BitXor, Bool(a), Bool(b)) => Bool(a ^ b),
        (Add, Str(a), Str(b)) => Str(format!("{a}{b}")),
        _ => return None,
    })
}
