//! Source as people save it: the same program whatever the editor, and a message that names the cause otherwise.

mod support;

use support::{Finish, Scratch};

const PROGRAM: &str = "// café\nfn main() {\n    let café = \"one\ntwo\";\n    println(\"{café}\"); // end\n}\n";
const MISTAKE: &str = "fn main() {\n    let é = 1;\n    é = 2;\n}\n";

/// Ways to save `text` that mean the same.
fn forms(text: &str) -> Vec<String> {
    vec![
        format!("\u{feff}{text}"),
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")),
        text.trim_end().to_owned(),
    ]
}

fn tree(text: &str) -> String {
    Scratch::with_main(text).fermata(&["emit", "ast", "main.fm"]).succeeds()
}

fn errors(bytes: impl AsRef<[u8]>) -> String {
    let scratch = Scratch::new();
    scratch.write("main.fm", bytes);
    scratch.fermata(&["check", "main.fm"]).fails_with(1)
}

#[test]
fn every_form_gives_the_same_tree() {
    let expected = tree(PROGRAM);
    assert!(expected.contains(r#""one\ntwo""#), "{expected}");
    let more = [PROGRAM.replace("    ", "\t"), PROGRAM.replace('é', "e\u{301}"), format!("#!/bin/fermata\n{PROGRAM}")];
    for form in forms(PROGRAM).into_iter().chain(more) {
        assert_eq!(tree(&form), expected, "{form:?}");
    }
}

#[test]
fn every_form_gives_the_same_error() {
    let expected = errors(MISTAKE);
    assert!(expected.contains("main.fm:3:5"), "{expected}");
    for form in forms(MISTAKE) {
        assert_eq!(errors(&form), expected, "{form:?}");
    }
}

#[test]
fn names_match_in_either_unicode_form() {
    for file in ["café.fm", "cafe\u{301}.fm"] {
        let scratch = Scratch::with_main("use cafe\u{301};\nfn main() { café::the\u{301}(); }");
        scratch.write(file, "pub fn thé() {}");
        scratch.fermata(&["check", "main.fm"]).succeeds();
    }
}

#[test]
fn files_may_use_each_other_under_any_path() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("-my code")).unwrap();
    scratch.write("-my code/even.fm", "use odd; pub struct N { n: int } fn main() { odd::take(N { n: 1 }); }");
    scratch.write("-my code/odd.fm", "use even; pub fn take(n: even::N) {}");
    scratch.fermata(&["check", "./-my code/even.fm"]).succeeds();
}

#[test]
fn wrong_encodings_and_characters_are_named() {
    let little_endian = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let cases: [(Vec<u8>, &[&str]); 10] = [
        (little_endian(&format!("\u{feff}{PROGRAM}")), &["UTF-16", "main.fm"]),
        (little_endian(PROGRAM), &["UTF-16"]),
        (PROGRAM.encode_utf16().flat_map(u16::to_be_bytes).collect(), &["UTF-16"]),
        (b"fn main() {}\r\n// caf\xe9".to_vec(), &["Latin-1", "main.fm:2:7"]),
        (b"\x7fELF\x02\x01\x01\0\0\xff".to_vec(), &["binary"]),
        ("fn main() { println(“hi”); }".into(), &["curly quote", "main.fm:1:21"]),
        ("fn main() { let\u{a0}x = 1; }".into(), &["no-break space", "main.fm:1:16"]),
        ("fn main() { \u{200b} }".into(), &["invisible", "U+200B"]),
        (Vec::new(), &["`main.fm` is empty"]),
        ("\u{feff}\r\n".into(), &["`main.fm` is empty"]),
    ];
    for (bytes, words) in cases {
        let errors = errors(bytes);
        assert!(words.iter().all(|word| errors.contains(word)), "expected {words:?} in\n{errors}");
    }
}

#[test]
fn a_folder_and_a_missing_file_are_named() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("folder.fm")).unwrap();
    assert!(scratch.fermata(&["check", "folder.fm"]).fails_with(1).contains("`folder.fm`: it is a folder"));
    assert!(scratch.fermata(&["check", "absent.fm"]).fails_with(1).contains("`absent.fm`: there is no such file"));
}

#[test]
fn control_characters_do_not_reach_the_terminal() {
    let errors = errors("fn main() { \"\x1b[2J\"; nothing; }");
    assert!(errors.contains("cannot find `nothing`") && !errors.contains('\x1b'), "{errors:?}");
}
