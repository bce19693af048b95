//! Each limit of `docs/limits.md` that concerns source: past it there is one short message, and below it none.

mod support;

use support::{Finish, Scratch};

#[track_caller]
fn refuses(source: &str, message: &str) {
    let errors = Scratch::with_main(source).fermata(&["check", "main.fm"]).fails_with(1);
    assert!(errors.lines().count() < 12 && errors.len() < 2500, "{errors}");
    assert!(errors.contains(message) && errors.contains("main.fm") && errors.contains("limit"), "{errors}");
}

#[track_caller]
fn accepts(source: &str) {
    Scratch::with_main(source).fermata(&["check", "main.fm"]).succeeds();
}

fn in_main(body: &str) -> String {
    format!("fn main() {{ {body} }}")
}

fn nest(open: &str, inside: &str, close: &str, depth: usize) -> String {
    open.repeat(depth) + inside + &close.repeat(depth)
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

#[test]
fn file_size() {
    refuses(&(" ".repeat(8 << 20) + "fn main() {}"), "too large");
}

#[test]
fn nesting() {
    refuses(&in_main(&nest("(", "1", ")", 1_000_000)), "nested too deeply");
    let forms = [
        ("(", "1", ")"),
        ("[", "1", "]"),
        ("{", "1", "}"),
        ("-", "1", ""),
        ("|| ", "1", ""),
        ("\"{", "1", "}\""),
        ("/*", "", "*/"),
        ("Some(", "1", ")"),
    ];
    for (open, inside, close) in forms {
        accepts(&in_main(&(nest(open, inside, close, 990) + ";")));
        refuses(&in_main(&(nest(open, inside, close, 1010) + ";")), "nested too deeply");
    }
    refuses(&format!("fn f(x: {}) {{}}", nest("Option<", "int", ">", 1010)), "nested too deeply");
    refuses(&in_main(&format!("let {} = 1;", nest("(", "x", ")", 1010))), "nested too deeply");
    refuses(
        &(lines(1010, |n| format!("const C{n}: int = C{};", n + 1)) + "const C1010: int = 1;"),
        "nested too deeply",
    );
}

#[test]
fn chains() {
    refuses(&in_main(&format!("1{};", "+1".repeat(1_000_000))), "too long");
    for (first, link) in [("1", " + 1"), ("1", ".abs()"), ("1", " as int"), ("if true {}", " else if true {}")] {
        accepts(&in_main(&format!("{first}{};", link.repeat(9990))));
        refuses(&in_main(&format!("{first}{};", link.repeat(10_010))), "too long");
    }
    // Parentheses do not get around it.
    refuses(&in_main(&nest("(", "1", &(" + 1".repeat(6000) + ")"), 2)), "too long");
}

#[test]
fn long_chains_in_nested_constants() {
    let chain = "+1".repeat(1000);
    accepts(&(lines(990, |n| format!("const C{n}: int = C{}{chain};", n + 1)) + "const C990: int = 1;"));
}

#[test]
fn defer_nesting() {
    accepts(&in_main(&nest("defer { ", "", "}", 8)));
    refuses(&in_main(&nest("defer { ", "", "}", 9)), "`defer` is nested too deeply");
}

#[test]
fn type_size() {
    let doubling = |count| lines(count, |_| "let t = (t, t);".to_owned());
    accepts(&in_main(&format!("let t = 1; {}", doubling(10))));
    refuses(&in_main(&format!("let t = 1; {}", doubling(64))), "type is too large");
    // Here every type is small until the last line ties them together.
    let unknowns =
        lines(65, |n| format!("var v{n} = None;")) + &lines(64, |n| format!("v{n} = Some((v{0}, v{0}));", n + 1));
    refuses(&in_main(&(unknowns + "v64 = Some(1);")), "type is too large");
    let calls = lines(64, |n| format!("fn f{n}<T>(x: T) {{ f{}((x, x)); }}", n + 1));
    refuses(&(calls + "fn f64<T>(x: T) {} fn main() { f0(1); }"), "type is too large");
}

#[test]
fn value_size() {
    accepts(&in_main("[0; 1 << 20];"));
    refuses(&in_main("[0; 1 << 50];"), "too large");
    refuses(&in_main("[[0; 1 << 20]; 1 << 20];"), "too large");
    refuses("fn many<T>(x: T) { [x; 1 << 20]; } fn main() { many([0; 1 << 20]); }", "too large");
    refuses(
        &(lines(40, |n| format!("struct S{n} {{ a: S{0}, b: S{0} }}", n + 1)) + "struct S40 { n: int }"),
        "too large",
    );
    refuses(
        &("const S0: str = \"x\";".to_owned() + &lines(64, |n| format!("const S{}: str = S{n} + S{n};", n + 1))),
        "too long",
    );
    refuses(
        &("const S0: str = \"x\";".to_owned()
            + &lines(64, |n| format!("const S{}: str = \"{{S{n}}}{{S{n}}}\";", n + 1))),
        "too long",
    );
}

#[test]
fn generic_expansion() {
    let calls = lines(64, |n| format!("fn f{n}<T>(x: T) {{ f{0}([x]); f{0}(Some(x)); }}", n + 1));
    refuses(&(calls + "fn f64<T>(x: T) {} fn main() { f0(1); }"), "too many copies of generic");
    let types = lines(64, |n| format!("struct S{n}<T> {{ a: [S{0}<[T]>], b: [S{0}<(T,)>] }}", n + 1));
    refuses(&(types + "struct S64<T> { x: T }"), "too many copies of generic types");
}

#[test]
fn intricate_patterns() {
    // Every arm looks at the last column, so a search from the left meets each combination of the others.
    let columns = 40;
    let arm = |n: usize| {
        let part = |at| if at == n / 2 || at == columns - 1 { ["true", "false"][n % 2] } else { "_" };
        format!("({}) => {{}}", (0..columns).map(part).collect::<Vec<_>>().join(","))
    };
    let subject = vec!["true"; columns].join(",");
    refuses(&in_main(&format!("match ({subject}) {{ {} }}", lines(2 * columns, arm))), "too intricate");
}

#[test]
fn errors_shown() {
    for mistake in ["nothing;", "let = 1;", "$;"] {
        let scratch = Scratch::with_main(&in_main(&lines(1000, |_| mistake.to_owned())));
        let errors = scratch.fermata(&["check", "main.fm"]).fails_with(1);
        assert_eq!(errors.matches("main.fm:").count(), 50, "{errors}");
        assert!(errors.contains("too many errors; the limit is 50"), "{errors}");
    }
}

#[test]
fn long_flat_programs_meet_no_limit() {
    const COUNT: usize = 12_000;
    accepts(&in_main(&format!("let v0 = 0; {}", lines(COUNT, |n| format!("let v{} = v{n}.abs() + 1;", n + 1)))));
    accepts(&in_main(&format!("[{}];", "1 + 1, ".repeat(COUNT))));
    let variants = lines(COUNT, |n| format!("V{n}(int),"));
    accepts(&format!(
        "enum E {{ {variants} }} fn f(e: E) {{ match e {{ {} }} }}",
        lines(COUNT, |n| format!("E::V{n}(_) => {{}}"))
    ));
}
