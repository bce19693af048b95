//! What a programmer sees for each kind of mistake. A snapshot shows each source above its messages.
//!
//! After changing a message, review the difference with `cargo insta test --review --test diagnostics`.

mod support;

use support::{Finish, Scratch};

/// The messages for each source, all of which must be refused.
fn transcript(sources: &[impl AsRef<str>]) -> String {
    let section = |source: &str| {
        let scratch = Scratch::with_main(source);
        scratch.write("shapes.fm", "pub fn area() -> int { side() }\nfn side() -> int { 1 }\n");
        format!("{}\n{source}\n\n{}", "=".repeat(80), scratch.fermata(&["check", "main.fm"]).fails_with(1))
    };
    sources.iter().map(|source| section(source.as_ref())).collect()
}

/// Like [`transcript`], for statements of an async `main`.
fn in_main(bodies: &[&str]) -> String {
    let indented = |body: &&str| format!("async fn main() {{\n    {}\n}}", body.replace('\n', "\n    "));
    transcript(&bodies.iter().map(indented).collect::<Vec<_>>())
}

#[test]
fn the_parser_recovers() {
    insta::assert_snapshot!(transcript(&[
        "fn a() {\n    let x = ;\n    let y = 1\n    f(1, 2;\n    if y == { }\n}\nstruct P { x int }\nfn b( {}\nfn c() { 1 + }",
        "fn a() {\n    if true {\n}\nfn b() {}",
        "impl P {\n    fn a(self) -> {}\n    fn b(self) { let = 1; }\n}\nlet x = 1;\nenum E { A B }",
        "fn a() { match 1 { 1 => 2 3 => 4 } }\nfn b() { 1 < 2 < 3; }\n}",
    ]));
}

#[test]
fn literals_and_comments() {
    insta::assert_snapshot!(in_main(&[
        "9223372036854775808; 0x1_0000_0000_0000_0000;\n1e999; 12ab; 1.5f64;\nb'ab'; 'a';",
        "\"\\q\"; \"\\x80\"; \"\\u{d800}\";\n\"{{1}}\"; \"{}\"; \"{1:?}\"; \"{1:>99999}\";",
        "println(\"open {\");",
        "println(\"open);",
        "{ println(\"open);\n} println(\");",
        "/* /* */",
    ]));
}

#[test]
fn habits_from_other_languages() {
    insta::assert_snapshot!(in_main(&[
        "let mut x = 1;\nsleep(1).await;\nf(&x);\nf(&mut x);\nprintln!(\"hi\");\nlet v = vec![1];\nf()?;\nx++;\nlet y = 1.;",
        "let a: i64 = 1;\nlet b: String = \"\";\nlet c: Vec<int> = [];\nlet d = HashMap::new();\nlet e = null;",
        "sleep(1);\nlet t = spawn { 1 };\nlet n: int = t;\nprintln(\"a\", n);\nprintln(n);\n[1].iter();\n[1].len;",
    ]));
}

#[test]
fn names() {
    insta::assert_snapshot!(transcript(&[
        "fn main() {\n    let count = 1;\n    prinln(\"{cuont}\");\n    [1].lenn();\n    let m: Mapp<int, int> = Map::nwe();\n}",
        "use shapes;\nfn main() {\n    shapes::side();\n    shapes::aera();\n    other::f();\n}",
        "use missing;",
        "enum Light { Red }\nstruct P { width: int }\nfn f(p: P) { Red; Light::Rde; p.widht; P { width: 1, width: 2 }; P {}; }",
        "fn f() {}\nfn f(a: int, a: int) {}\nstruct S { x: int, x: int }\nimpl int {}",
        "fn main() { allocate(8); Chan::new(1).address; }",
    ]));
}

#[test]
fn types() {
    insta::assert_snapshot!(transcript(&[
        "fn a() -> int { 1; }\nfn b(c: bool) -> int { if c { 1 } }\nfn c() -> Option<int> { 1 }\nfn d(n: int) -> float { 1.5 * n }",
        "fn a() { let xs = []; }\nfn b() { var xs = []; xs[0].len(); }\nfn c() { var xs = []; xs.push(xs); }",
        "fn a() { b'a' + b'b'; -true; 1 as bool; throw 1; }\nfn b<T>(x: T) -> T { x + x }",
        "fn a(x: Option, y: int<int>, z) { 1(); \"s\"[0]; Some(1, 2); None(); }\nfn main() -> int { 0 }",
        "const A: int = B;\nconst B: int = A;\nconst C: int = 1 / 0;\nconst D: [int] = [];\nconst E: int = 1.5;",
        "struct Ring { rest: (int, Ring) }",
    ]));
}

#[test]
fn generics() {
    insta::assert_snapshot!(transcript(&[
        "fn same<T>(a: T) -> bool { a == a }\nfn pair<T>(a: T) -> bool { same((a, 1)) }\nfn main() {\n    pair(1);\n    pair(main);\n}",
        "fn main() {\n    var m = Map::new();\n    m.insert(1.5, 1);\n    var xs = [true];\n    xs.sort();\n    [1].join(\"\");\n}",
        "fn grow<T>(v: T) { grow([v]); }",
        "enum Nest<T> { Leaf(T), Deeper(Nest<(T, T)>) }",
    ]));
}

#[test]
fn patterns() {
    insta::assert_snapshot!(transcript(&[
        "enum Shape { Dot, Line(int, bool) }\nfn f(s: Option<Shape>) {\n    match s { None | Some(Shape::Dot) => {}, Some(Shape::Line(_, true)) => {} }\n    let Some(x) = s;\n    match x { Dot => {} }\n    match 1 { 1 => {} }\n}",
        "fn f(s: Option<int>) {\n    match s { Some(x) | None => {}, Some(a, b) => {}, (a, a) => {} }\n}",
    ]));
}

#[test]
fn places() {
    insta::assert_snapshot!(transcript(&[
        "fn f(p: int) {\n    let a = [1];\n    a.push(2);\n    p = 1;\n    var n = 0;\n    || { n += 1; };\n    [1].push(2);\n}",
        "fn swap(inout a: int, inout b: int) {}\nfn f() {\n    var xs = [1];\n    swap(inout xs[0], inout xs[1]);\n    swap(xs[0], inout 1);\n}",
    ]));
}

#[test]
fn coroutines() {
    insta::assert_snapshot!(transcript(&[
        "fn a() { await sleep(1); }\nfn b() { yield 1; }\nasync fn c() { defer await sleep(1); }\nfn d() { loop { defer { break; } } }",
        "gen fn g() yields int {}\nasync fn a() {\n    spawn a();\n    let all = g();\n    let _t = spawn { all.next(); };\n    g().send(());\n}",
        "once fn o() {}\nasync fn a() {\n    o();\n    with a() {}\n    await 1;\n    select { a() => {} }\n    for x in Chan::new(1) {}\n}",
        "struct A {}\nimpl A {\n    fn ready(self) -> int { 1 }\n    fn suspend(self, me: Waker) {}\n    fn resume(self) {}\n}\nasync fn a() { await A {}; }",
        "#[abi(retcon)] async fn a() {}\n#[inline] fn b() {}\nextern fn c(s: str);\nexport async fn d() {}\ngen fn e() -> int {}",
    ]));
}

#[test]
fn carets_line_up() {
    let long = format!("fn main() {{ {}oops; {}}}", "1; ".repeat(100), "2; ".repeat(100));
    insta::assert_snapshot!(transcript(&["fn main() {\n\tlet 名前 = \"日本語\";\tlet n: int = 名前;\n}", &long]));
}

#[test]
fn an_unused_task_is_only_a_warning() {
    let scratch = Scratch::with_main("async fn main() {\n    let idle = spawn {};\n    let _kept = spawn {};\n}");
    let outcome = scratch.fermata(&["check", "main.fm"]).outcome();
    assert_eq!(outcome.status, 0);
    insta::assert_snapshot!(outcome.stderr);
}

#[test]
fn json_has_the_places_in_characters() {
    let scratch = Scratch::with_main("fn main() { let é = 1; é = 2; }");
    let outcome = scratch.fermata(&["check", "main.fm", "--message-format", "json"]).outcome();
    let json: serde_json::Value = serde_json::from_str(&(outcome.stdout + &outcome.stderr)).unwrap();
    assert_eq!(
        (json["file"].as_str(), json["line"].as_u64(), json["column"].as_u64()),
        (Some("main.fm"), Some(1), Some(24))
    );
    assert_eq!(json["labels"][1]["end_column"], 18);
    assert_eq!(json["help"], "declare it with `var` instead of `let`");
}
