//! Patterns, parameters and plain literals.

use chumsky::prelude::*;

use super::*;
use crate::syntax::ast::{Literal, Param, Pattern, PatternKind, Type};
use crate::syntax::literal;

pub(super) const SCALARS: &[Token] = &[Token::Int, Token::Float, Token::Byte, Token::True, Token::False];

/// A literal of one token.
pub(super) fn scalar<'a>() -> Rule<'a, Literal> {
    custom(|input: &mut Cursor<'a, '_>| {
        let at = position(input);
        let token = input.next();
        let state = input.state();
        let (text, span) = (state.text(at), state.tokens.spans[at]);
        let after_minus = at > 0 && state.token(at - 1) == Some(Token::Minus);
        Ok(match token {
            Some(Token::Int) => Literal::Int(state.or_report(literal::int(text, span, after_minus))),
            Some(Token::Float) => Literal::Float(state.or_report(literal::float(text, span))),
            Some(Token::Byte) => Literal::Byte(state.or_report(literal::byte(text, span))),
            Some(Token::True) => Literal::Bool(true),
            Some(Token::False) => Literal::Bool(false),
            _ => return Err(Unexpected::new(at, Expected::Literal)),
        })
    })
    .boxed()
}

/// A stretch of a string's own text.
pub(super) fn text<'a>() -> impl Parse<'a, String> {
    just(Token::Text).validate(|_, matched, _| {
        let value = literal::text(text_of(matched), span_of(matched));
        matched.state().or_report(value)
    })
}

/// A literal where no expression may be: a number with its sign, a string without insertions, and so on.
pub(super) fn literal<'a>() -> Rule<'a, Literal> {
    let number = by_first_token(Expected::Literal, vec![(&[Token::Int, Token::Float], scalar())]);
    let negative = just(Token::Minus).ignore_then(number).map(|number| match number {
        Literal::Int(value) => Literal::Int(value.wrapping_neg()),
        Literal::Float(value) => Literal::Float(-value),
        other => other,
    });
    let string = text()
        .or_not()
        .delimited_by(just(Token::OpenString), just(Token::CloseString))
        .map(|text| Literal::Str(text.unwrap_or_default()));
    by_first_token(
        Expected::Literal,
        vec![(SCALARS, scalar()), (&[Token::Minus], negative.boxed()), (&[Token::OpenString], string.boxed())],
    )
}

pub(super) fn pattern<'a>() -> Rule<'a, Pattern> {
    alternatives(single_pattern())
}

fn alternatives<'a>(single: Rule<'a, Pattern>) -> Rule<'a, Pattern> {
    flag(Token::Pipe)
        .ignore_then(single.separated_by(just(Token::Pipe)).at_least(1).collect::<Vec<_>>())
        .map_with(|mut all, matched| match all.len() {
            1 => all.remove(0),
            _ => Pattern { kind: PatternKind::Or(all), span: span_of(matched) },
        })
        .boxed()
}

/// A pattern with no `|` outside parentheses.
pub(super) fn single_pattern<'a>() -> Rule<'a, Pattern> {
    recursive(|single| {
        let inner = alternatives(single.boxed());
        let fields = inner.clone().separated_by(just(Token::Comma)).allow_trailing().collect();
        let fields = after(Token::OpenParen, fields.then_ignore(just(Token::CloseParen)).boxed());
        let named = path().then(fields).map(|(mut path, fields)| match (path.0.len(), fields) {
            (1, None) => PatternKind::Name(path.0.remove(0)),
            (_, fields) => PatternKind::Path(path, fields),
        });
        let tuple = parenthesized(inner).map(|parts| parts.map_or_else(PatternKind::Tuple, |only| only.kind));
        let literal = literal().map(PatternKind::Literal).boxed();
        let kind = by_first_token(
            Expected::Pattern,
            vec![
                (&[Token::Name], named.boxed()),
                (&[Token::Underscore], any().map(|_| PatternKind::Wildcard).boxed()),
                (&[Token::OpenParen], tuple.boxed()),
                (SCALARS, literal.clone()),
                (&[Token::Minus, Token::OpenString], literal),
            ],
        );
        nested(kind.map_with(|kind, matched| Pattern { kind, span: span_of(matched) }).boxed())
    })
    .boxed()
}

/// A parameter of a function or a closure. The checker knows where the type may be left out.
pub(super) fn parameter<'a>(ty: Rule<'a, Type>) -> Rule<'a, Param> {
    let receiver = just(Token::SelfValue).map_with(|_, matched| {
        let span = span_of(matched);
        (Pattern { kind: PatternKind::Name(Name { text: "self".to_owned(), span }), span }, None)
    });
    flag(Token::Inout)
        .then(single_pattern().then(after(Token::Colon, ty)).or(receiver))
        .map(|(is_inout, (pattern, ty))| Param { is_inout, pattern, ty })
        .boxed()
}
