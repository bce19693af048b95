//! The tokens of the IR's text, and a cursor over them. A line end is a token, since it ends a statement.

use std::ops::Range;

use cranelift_entity::EntityRef;
use logos::Logos;

use super::words::Word;
use crate::diagnostic::Diagnostic;
use crate::source::{FileId, Span};

pub(super) type Parsed<T> = Result<T, Diagnostic>;

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"[ \t\u{feff}]+")]
#[logos(skip(r"//[^\r\n]*", allow_greedy = true))]
#[logos(subpattern word = r"[A-Za-z_][A-Za-z0-9_]*")]
#[logos(subpattern quoted = r#""([^"\\\r\n]|\\[^\r\n])*""#)]
#[logos(subpattern symbol = r"[A-Za-z0-9_.<>\[\]]+|(?&quoted)")]
#[logos(subpattern suffix = r"('[0-9]+)?")]
pub(super) enum Token {
    #[regex(r"[\r\n]")]
    LineEnd,
    #[regex(r"(?&word)(?&suffix)")]
    Word,
    #[regex(r"(?&quoted)(?&suffix)")]
    Quoted,
    #[regex(r"[0-9]+")]
    Integer,
    #[regex(r"[0-9]+(\.[0-9]+|(\.[0-9]+)?e-?[0-9]+)")]
    Float,
    #[regex(r"%([0-9]+|((?&word)|(?&quoted))(?&suffix)(\.[0-9]+)?)")]
    Value,
    #[regex(r"@(?&symbol)")]
    Function,
    #[regex(r"\$(?&symbol)(?&suffix)")]
    Constant,
    #[regex(r"!([0-9]+(:[0-9]+)?|(?&word))(?&suffix)")]
    Site,
    #[regex(r"->|\.\.|[(){}\[\],:=+-]")]
    Punctuation,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Lexeme<'a> {
    pub token: Token,
    pub text: &'a str,
    pub span: Span,
}

impl Lexeme<'_> {
    pub fn error(&self, title: impl Into<String>) -> Diagnostic {
        Diagnostic::error(title).label(self.span, "here")
    }

    /// The bytes that `name`, a part of this lexeme, stands for: without its quotes, escapes and `'2` suffix.
    pub fn bytes_of(&self, name: &str) -> Parsed<Vec<u8>> {
        let Some((quoted, _suffix)) = name.strip_prefix('"').and_then(|rest| rest.rsplit_once('"')) else {
            return Ok(name.split_once('\'').map_or(name, |(name, _)| name).into());
        };
        let bad_escape = || self.error("unknown escape").help(r#"the escapes are \0, \n, \", \\ and \xNN"#);
        let mut rest = quoted.bytes();
        let mut bytes = Vec::new();
        while let Some(byte) = rest.next() {
            bytes.push(match (byte, (byte == b'\\').then(|| rest.next()).flatten()) {
                (_, None) => byte,
                (_, Some(b'0')) => 0,
                (_, Some(b'n')) => b'\n',
                (_, Some(escaped @ (b'"' | b'\\'))) => escaped,
                (_, Some(b'x')) => {
                    let mut digit =
                        || rest.next().and_then(|digit| char::from(digit).to_digit(16)).ok_or_else(bad_escape);
                    (digit()? * 16 + digit()?) as u8
                }
                _ => return Err(bad_escape()),
            });
        }
        Ok(bytes)
    }

    pub fn text_of(&self, name: &str) -> Parsed<String> {
        String::from_utf8(self.bytes_of(name)?).map_err(|_| self.error("this name is not UTF-8"))
    }
}

pub(super) struct Cursor<'a> {
    /// The last is [`Token::End`].
    lexemes: Vec<Lexeme<'a>>,
    position: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Parsed<Cursor<'a>> {
        if u32::try_from(text.len()).is_err() {
            return Err(Diagnostic::error("the IR is larger than 4 GiB"));
        }
        let span =
            |range: Range<usize>| Span { file: FileId::new(0), start: range.start as u32, end: range.end as u32 };
        let mut lexemes = Vec::new();
        for (token, range) in Token::lexer(text).spanned() {
            let Ok(token) = token else {
                let title = if text[range.clone()].contains('"') { "unclosed string" } else { "unexpected character" };
                return Err(Diagnostic::error(title).label(span(range), "here"));
            };
            lexemes.push(Lexeme { token, text: &text[range.clone()], span: span(range) });
        }
        lexemes.push(Lexeme { token: Token::End, text: "", span: span(text.len()..text.len()) });
        Ok(Cursor { lexemes, position: 0 })
    }

    /// What has not been read yet.
    pub fn rest(&self) -> &[Lexeme<'a>] {
        &self.lexemes[self.position..]
    }

    pub fn peek(&self) -> Lexeme<'a> {
        self.lexemes[self.position]
    }

    pub fn advance(&mut self) -> Lexeme<'a> {
        let lexeme = self.peek();
        self.position += usize::from(lexeme.token != Token::End);
        lexeme
    }

    pub fn at(&self, token: Token) -> bool {
        self.peek().token == token
    }

    pub fn sees(&self, text: &str) -> bool {
        self.peek().text == text
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let sees = self.sees(text);
        self.position += usize::from(sees);
        sees
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        let found = self.peek();
        found.error(match found.token {
            Token::End => format!("expected {what}, found the end of the file"),
            Token::LineEnd => format!("expected {what}, found the end of the line"),
            _ => format!("expected {what}, found `{:.40}`", found.text),
        })
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn take(&mut self, token: Token, what: &str) -> Parsed<Lexeme<'a>> {
        if self.at(token) { Ok(self.advance()) } else { Err(self.expected(what)) }
    }

    pub fn skip_blank_lines(&mut self) {
        while self.at(Token::LineEnd) {
            self.advance();
        }
    }

    /// A closing brace ends a line too, and is left to be read.
    pub fn end_line(&mut self) -> Parsed<()> {
        if !self.at(Token::LineEnd) && !self.at(Token::End) && !self.sees("}") {
            return Err(self.expected("the end of the line"));
        }
        self.skip_blank_lines();
        Ok(())
    }

    pub fn try_word<T: Word>(&mut self) -> Option<T> {
        let word = T::from_word(self.peek().text)?;
        self.advance();
        Some(word)
    }

    pub fn word<T: Word>(&mut self, what: &str) -> Parsed<T> {
        self.try_word().ok_or_else(|| self.expected(what))
    }

    /// A word or a quoted string, as it is written.
    pub fn label(&mut self) -> Parsed<Lexeme<'a>> {
        if self.at(Token::Quoted) { Ok(self.advance()) } else { self.take(Token::Word, "a name") }
    }

    pub fn name(&mut self) -> Parsed<String> {
        let lexeme = self.label()?;
        lexeme.text_of(lexeme.text)
    }

    pub fn integer<T: TryFrom<i128>>(&mut self) -> Parsed<T> {
        let sign = if self.eat("-") { -1 } else { 1 };
        let digits = self.take(Token::Integer, "a number")?;
        let number = digits.text.parse::<i128>().ok().and_then(|number| T::try_from(sign * number).ok());
        number.ok_or_else(|| digits.error("this number is out of range"))
    }

    /// `keyword NUMBER`.
    pub fn integer_after(&mut self, keyword: &str) -> Parsed<u32> {
        self.expect(keyword)?;
        self.integer()
    }
}
