use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use super::{parse, print};
use crate::ir::verify::verify;

/// Every construct of the text form, as the printer writes it.
const TOUR: &str = include_str!("tour.fir");

#[test]
fn every_construct_reads_back() {
    let module = parse(TOUR).unwrap();
    assert_eq!(verify(&module), Ok(()));
    let words = |text: &str| text.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
    assert_eq!(words(&print(&module)), words(TOUR));
}

#[test]
fn names_and_sites_need_no_declarations() {
    let module =
        parse("fn @f(%n) -> i8 {\n start: jump again(%n)\n again(%i): %c = lt %i, %n !3:7\n return %c\n}").unwrap();
    let text = print(&module);
    for expected in ["var c: i8", "jump b1(%n.0)", "%c.2 = lt %i.1, %n.0", r#"site !3:7 = "input.fm":3:7 in f"#] {
        assert!(text.contains(expected), "{expected} is not in\n{text}");
    }
}

#[test]
fn errors_name_their_cause_and_place() {
    for (text, place, title) in [
        ("fn @f() { b0: jump b7 }", "b7", "`b7` is not declared"),
        ("fn @f() { b0: return %x }", "%x", "`%x` is never defined"),
        ("fn @f() { b0: call @g()\n return }", "@g", "`@g` is not declared"),
        ("fn @f() { b0: frobnicate }", "frobnicate", "expected an instruction or a terminator"),
        ("fn @f(%999999999) { b0: return }", "%999999999", "too large"),
        ("fn @f() { b3: return }", "b3", "the entry"),
        ("extern fn @f()\nextern fn @f()", "@f", "declared twice"),
        ("site !a = x:1:1 in f inlined !a", "!a", "circle"),
        (r#"data $d = "\q""#, r#""\q""#, "unknown escape"),
        ("fn @f() { b0: é", "é", "unexpected character"),
    ] {
        let Err(error) = parse(text) else { panic!("{text} parses") };
        let span = error.labels[0].0;
        assert!(error.title.contains(title), "{text}: {}", error.title);
        assert_eq!(&text[span.start as usize..span.end as usize], place);
    }
}

#[test]
fn nesting_is_limited() {
    let nest = |depth| format!("fn @f() {{ body {{ {} {} }} }}", "scope { ".repeat(depth), "} ".repeat(depth));
    let check = move || {
        let module = parse(&nest(1999)).unwrap();
        assert_eq!(verify(&module), Ok(()));
        assert!(parse(&print(&module)).is_ok());
        assert!(parse(&nest(100_000)).is_err_and(|error| error.title.contains("nested more than")));
    };
    std::thread::Builder::new().stack_size(8 << 20).spawn(check).unwrap().join().unwrap();
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    /// Moves words and lines around. Whatever still parses can be verified without a panic, and reads back if it is valid.
    #[test]
    fn damaged_text_never_panics(edits in prop::collection::vec((0..5u8, any::<Index>(), any::<Index>()), 1..3)) {
        let mut text = TOUR.to_owned();
        for (edit, here, there) in edits {
            let mut parts: Vec<&str> = text.split_inclusive(if edit < 3 { &['\n'][..] } else { &[' ', '(', '\n'] }).collect();
            let (here, there) = (here.index(parts.len()), there.index(parts.len()));
            match edit {
                0 | 3 => drop(parts.remove(here)),
                1 => parts.swap(here, here.saturating_sub(1)),
                _ => parts[here] = parts[there],
            }
            text = parts.concat();
        }
        match parse(&text) {
            Ok(module) => {
                let printed = print(&module);
                if verify(&module).is_ok() {
                    prop_assert_eq!(print(&parse(&printed).unwrap()), printed);
                }
            }
            Err(error) => {
                let span = error.labels[0].0;
                prop_assert!(text.get(span.start as usize..span.end as usize).is_some());
            }
        }
    }
}
