//! Operators, casts and insertions on literals, with the results that the running program would get.
//!
//! An operator or a cast gives `None` if it does not work on such operands.

use std::cmp::Ordering;

use crate::hir::{BinaryOp, Literal, Ty, UnaryOp};
use crate::syntax::ast::Format;

pub fn unary(op: UnaryOp, operand: &Literal) -> Option<Literal> {
    Some(match (op, operand) {
        (UnaryOp::Negate, Literal::Int(value)) => Literal::Int(value.wrapping_neg()),
        (UnaryOp::Negate, Literal::Float(value)) => Literal::Float(-value),
        (UnaryOp::Not, Literal::Int(value)) => Literal::Int(!value),
        (UnaryOp::Not, Literal::Bool(value)) => Literal::Bool(!value),
        _ => return None,
    })
}

pub fn cast(value: &Literal, target: Ty) -> Option<Literal> {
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
pub fn binary(op: BinaryOp, left: &Literal, right: &Literal) -> Option<Literal> {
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

/// The text that `value` adds to a string.
pub fn insertion(value: Literal, Format { width, decimals }: Format) -> String {
    let text = match (value, decimals) {
        (Literal::Float(value), Some(decimals)) => format!("{value:.*}", decimals as usize),
        (Literal::Float(value), None) => format!("{value:?}"),
        (Literal::Int(value), _) => value.to_string(),
        (Literal::Byte(value), _) => value.to_string(),
        (Literal::Bool(value), _) => value.to_string(),
        (Literal::Str(text), _) => text,
    };
    let least = width.unsigned_abs() as usize;
    if width > 0 { format!("{text:>least$}") } else { format!("{text:<least$}") }
}
