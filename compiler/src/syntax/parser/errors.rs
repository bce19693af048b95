//! Syntax errors: a cheap record while parsing, and words and hints for the ones that are reported.

use chumsky::DefaultExpected;
use chumsky::error::{Error, LabelError};
use chumsky::span::SimpleSpan;
use chumsky::util::MaybeRef;

use super::State;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::token::Token;

/// A part of the grammar that is more than one token.
#[derive(Clone, Copy)]
pub enum Expected {
    Name,
    Expression,
    Type,
    Pattern,
    Literal,
    Item,
}

const DESCRIPTIONS: [&str; 6] = ["a name", "an expression", "a type", "a pattern", "a literal", "an item"];

/// Every alternative that fails makes one of these, so it holds no more than two sets of bits.
#[derive(Clone, Copy)]
pub struct Unexpected {
    /// The index of the token.
    pub at: usize,
    tokens: u128,
    parts: u8,
}

impl Unexpected {
    pub fn new(at: usize, expected: Expected) -> Unexpected {
        Unexpected { at, tokens: 0, parts: 1 << expected as u8 }
    }

    /// The failure of something optional that is not worth offering.
    pub fn silent(at: usize) -> Unexpected {
        Unexpected { at, tokens: 0, parts: 0 }
    }

    fn wants(&self, token: Token) -> bool {
        self.tokens & (1 << token as u8) != 0
    }

    fn wants_part(&self, part: Expected) -> bool {
        self.parts & (1 << part as u8) != 0
    }

    fn describe_expected(&self) -> String {
        let parts = DESCRIPTIONS.iter().enumerate().filter(|&(bit, _)| self.parts & (1 << bit) != 0);
        let tokens =
            Token::SPELLED.iter().chain(&[(Token::CloseInsertion, "}")]).filter(|(token, _)| self.wants(*token));
        let mut all: Vec<_> = parts.map(|(_, text)| text.to_string()).collect();
        all.extend(tokens.map(|(_, text)| format!("`{text}`")));
        match all.pop() {
            None => "something else".to_owned(),
            Some(only) if all.is_empty() => only,
            Some(last) => format!("{} or {last}", all.join(", ")),
        }
    }
}

impl<'a> Error<'a, &'a [Token]> for Unexpected {
    /// Keeps the failure that got furthest.
    fn merge(self, other: Unexpected) -> Unexpected {
        match self.at.cmp(&other.at) {
            std::cmp::Ordering::Less => other,
            std::cmp::Ordering::Greater => self,
            std::cmp::Ordering::Equal => {
                Unexpected { at: self.at, tokens: self.tokens | other.tokens, parts: self.parts | other.parts }
            }
        }
    }
}

impl<'a> LabelError<'a, &'a [Token], DefaultExpected<'a, Token>> for Unexpected {
    fn expected_found<E>(expected: E, _found: Option<MaybeRef<'a, Token>>, span: SimpleSpan) -> Unexpected
    where
        E: IntoIterator<Item = DefaultExpected<'a, Token>>,
    {
        let mut error = Unexpected::silent(span.start);
        for expected in expected {
            if let DefaultExpected::Token(token) = expected {
                error.tokens |= 1 << *token as u8;
            }
        }
        error
    }
}

impl State<'_> {
    pub(super) fn report_unexpected(&mut self, error: Unexpected) {
        let found = self.token(error.at);
        if self.last_unexpected.replace(error.at) == Some(error.at) || found == Some(Token::Invalid) {
            return;
        }
        let text = self.text(error.at);
        let found_text = match found {
            None => "the end of the file".to_owned(),
            Some(Token::OpenString) => "a string".to_owned(),
            Some(Token::Reserved) => format!("the reserved word `{text}`"),
            Some(token) if token.is_keyword() => format!("the keyword `{text}`"),
            Some(_) => format!("`{text}`"),
        };
        let expected = error.describe_expected();
        let mut diagnostic = Diagnostic::error(format!("expected {expected}, found {found_text}"));
        let hint = self.hint(error);
        let span = self.tokens.spans[error.at];
        if self.is_missing_semicolon(error) {
            let previous = self.tokens.spans[error.at - 1];
            diagnostic = diagnostic.label(Span { start: previous.end, ..previous }, "add a `;` here");
        } else {
            diagnostic = diagnostic.label(span, format!("expected {expected}"));
            diagnostic.help = hint.map(str::to_owned);
        }
        if found.is_none_or(Token::starts_item)
            && error.wants(Token::CloseBrace)
            && let Some(open) = self.open_brace_before(error.at)
        {
            diagnostic = diagnostic.label(open, "this `{` is still open");
        }
        self.report(diagnostic);
    }

    /// Whether a line has ended where a `;` would do.
    pub(super) fn is_missing_semicolon(&self, error: Unexpected) -> bool {
        if !error.wants(Token::Semicolon) || self.token(error.at).is_none() {
            return false;
        }
        let (previous, next) = (self.tokens.spans[error.at - 1], self.tokens.spans[error.at]);
        self.text[previous.end as usize..next.start as usize].contains('\n')
    }

    fn open_brace_before(&self, at: usize) -> Option<Span> {
        let mut closed = 0;
        for index in (0..at).rev() {
            match self.tokens.kinds[index] {
                Token::CloseBrace => closed += 1,
                Token::OpenBrace if closed == 0 => return Some(self.tokens.spans[index]),
                Token::OpenBrace => closed -= 1,
                _ => {}
            }
        }
        None
    }

    /// The Fermata spelling of what the tokens around an error would mean in another language.
    fn hint(&self, error: Unexpected) -> Option<&'static str> {
        let behind = |distance: usize| error.at.checked_sub(distance).map_or("", |index| self.text(index));
        let next = if self.token(error.at).is_some() { self.text(error.at + 1) } else { "" };
        let follows_number = error.at >= 2 && self.token(error.at - 2) == Some(Token::Int);
        let follows_name = error.at >= 1 && self.token(error.at - 1) == Some(Token::Name);
        let wants_item = error.wants_part(Expected::Item);
        Some(match (behind(1), self.text(error.at), next) {
            ("let", "mut", _) => "write `var` instead of `let mut`",
            (_, "mut", _) => "write `inout` to change the caller's value, or copy it into a `var`",
            (".", "await", _) => "`await` comes first: `await f()`",
            (".", ..) if follows_number => "a float needs a digit after its dot, as in `1.0`",
            (_, "&", "mut") => "there are no references; write `inout` instead of `&mut`",
            (_, "&" | "&&", _) => "there are no references, and copies are cheap; leave the `&` out",
            (_, "*", _) if error.wants_part(Expected::Expression) => "there are no references; leave the `*` out",
            ("vec", "!", _) => "there are no macros; write an array as `[1, 2]` or `filled(n, v)`",
            ("format", "!", _) => "there are no macros; any string can insert values, as in \"x is {x}\"",
            (_, "!", "(" | "[") if follows_name => "there are no macros; leave the `!` out, as in `println(\"{x}\")`",
            (_, "?", _) => "errors pass up by themselves, so leave the `?` out; to choose a value, use `if`",
            ("+", "+", _) => "write `+= 1`",
            ("==" | "!=", "=", _) => "compare with `==` or `!=`",
            (":", "=", _) | (_, ":", "=") => "declare a variable with `let x = 1;` or `var x = 1;`",
            ("::", "<", _) => {
                "generic arguments are inferred; give the variable a type, as in `let c: Chan<int> = ...`"
            }
            (_, "Self", _) => "write the type's name instead of `Self`",
            (_, "trait", _) => "there are no traits; pass a function or use an enum",
            (_, "let" | "var" | "static", _) if wants_item => {
                "there are no global variables; use a `const` or a parameter"
            }
            (_, "def" | "func" | "function" | "fun", _) if wants_item => "a function starts with `fn`",
            (_, "import" | "mod" | "from", _) if wants_item => "`use name;` loads the file `name.fm` beside this one",
            (_, "class", _) if wants_item => "write a `struct`, and its methods in an `impl`",
            (_, "::", _) if behind(2) == "use" => "`use` takes one name, that of a file; the library needs no `use`",
            ("#", ..) => "a comment starts with `//`",
            (_, ".." | "..=", _) => "a range can only be walked by `for`; take a part with `slice(start, end)`",
            ("async", "{" | "move", _) => "write `spawn { ... }` for a task, or `async || ...` for a closure",
            (_, "and", _) => "write `&&`",
            (_, "or", _) => "write `||`",
            ("not", ..) => "write `!`",
            ("elif", ..) => "write `else if`",
            ("new", ..) => "make a value with `Point { x: 1 }` or a function such as `Map::new()`",
            (_, "for", _) if error.wants(Token::OpenBrace) => "there are no traits; write `impl Type { ... }`",
            (_, ";", _) if error.wants(Token::Equal) => "`let` and `var` need an initial value",
            (_, "fn" | "struct" | "enum" | "const" | "impl" | "use", _) if error.wants(Token::CloseBrace) => {
                "items belong at the top of a file, outside any function; is a `}` missing?"
            }
            _ if error.wants_part(Expected::Name) || error.wants_part(Expected::Pattern) => {
                let is_word = self.token(error.at).is_some_and(|token| token.is_keyword() || token == Token::Reserved);
                return is_word.then_some("this word cannot be a name; choose another");
            }
            _ => return None,
        })
    }
}
