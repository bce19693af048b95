//! C and C++ programs that use a Fermata library, and Fermata programs that use C.

mod support;

use std::path::PathBuf;
use std::process::Command;

use support::{
    Finish, HOST, OTHER, Scratch, can_run_other, command, command_on, find_tool, has_tools, runnable_targets,
};

const STRICT: [&str; 5] = ["-O2", "-Wall", "-Wextra", "-Werror", "-Wl,--fatal-warnings,--gc-sections"];

/// `gcc` or `g++` for a target.
fn gnu(tool: &str, target: &str) -> String {
    if target == HOST { tool.to_owned() } else { format!("{target}-linux-gnu-{tool}") }
}

fn tool(scratch: &Scratch, name: &str) -> Command {
    let mut command = command(name);
    command.current_dir(scratch.folder());
    command
}

/// Builds the library with `flags`, and links `client` against it.
fn build_client(scratch: &Scratch, flags: &[&str], compiler: &str, standard: &str, client: &str) -> PathBuf {
    scratch.write("library.fm", include_str!("c_clients/library.fm"));
    scratch.write("client.c", include_str!("c_clients/client.c"));
    scratch.write("client.cpp", include_str!("c_clients/client.cpp"));
    scratch.fermata(&["build", "--lib", "library.fm"]).args(flags).succeeds();
    tool(scratch, compiler).args(STRICT).args([standard, client, "liblibrary.a", "-lm", "-o", "client"]).succeeds();
    scratch.path("client")
}

#[test]
fn c_calls_exported_functions() {
    for target in runnable_targets() {
        for level in ["-O0", "-O2"] {
            let scratch = Scratch::new();
            let client =
                build_client(&scratch, &[level, "--target", target], &gnu("gcc", target), "-std=c11", "client.c");
            let expected = "4.5 200 1 0\n[\"hello 0\", \"hello 1\"]\nnote 123 246\n3 0\n0\n1\n4\nnote -3 -6\n";
            assert_eq!(command_on(target, &client).succeeds(), expected);

            let report = command_on(target, &client).arg("fail").fails_with(101);
            assert!(report.contains("failed with 7") && report.contains("library.fm:26:"), "{report}");
        }
    }
}

fn check_coroutine_handles(compiler: &str, target: &str) {
    if !has_tools("a C++ client", &[compiler]) {
        return;
    }
    for flag in ["-O0", "-O2", "--abi=switch", "--abi=retcon"] {
        let scratch = Scratch::new();
        let client = build_client(&scratch, &[flag, "--target", target], compiler, "-std=c++20", "client.cpp");
        let expected = [
            "0 1 4 9 [-4] done destroy \n",
            "0 1 destroy [-4] \n",
            "destroy \n",
            "3 1.5 0.75 destroy [3] [4] [5] \n",
            "o k done destroy \n",
        ];
        assert_eq!(command_on(target, &client).succeeds(), expected.concat(), "with {flag}");
    }
}

#[test]
fn gcc_drives_exported_generators() {
    check_coroutine_handles("g++", HOST);
}

#[test]
fn clang_drives_exported_generators() {
    let name = if find_tool("clang++-22").is_some() { "clang++-22" } else { "clang++" };
    check_coroutine_handles(name, HOST);
}

#[test]
fn gcc_drives_exported_generators_on_the_other_target() {
    if can_run_other() {
        check_coroutine_handles(&gnu("g++", OTHER), OTHER);
    }
}

#[test]
fn two_libraries_share_one_runtime() {
    let scratch = Scratch::new();
    scratch.write("a.fm", "export fn a(n: int) -> int { \"{n}\".len() }");
    scratch.write("b.fm", "export fn b(n: int) -> int {\n [1, 2][n]\n}");
    scratch.write("use.c", "#include \"a.h\"\n#include \"b.h\"\nint main(int n, char **v) { return a(100) + b(n); }");
    for file in ["a.fm", "b.fm"] {
        scratch.fermata(&["build", "--lib", file]).succeeds();
    }
    tool(&scratch, "cc").args(["use.c", "liba.a", "libb.a", "-lm", "-o", "use"]).succeeds();
    command(scratch.path("use")).fails_with(5);
    let report = command(scratch.path("use")).arg("out of range").fails_with(101);
    assert!(report.contains("b.fm:2:"), "{report}");
}

const USES_C: &str = "extern fn triple(n: int, b: byte) -> int;\nfn main() { println(\"{triple(14, b'\\xff')}\"); }";

fn with_triple_object(source: &str) -> Scratch {
    let scratch = Scratch::with_main(source);
    scratch.write("triple.c", "long triple(long n, unsigned char b) { return 3 * n + b; }");
    tool(&scratch, "cc").args(["-O2", "-c", "triple.c"]).succeeds();
    scratch
}

#[test]
fn objects_and_libraries_reach_the_linker() {
    let scratch = with_triple_object(USES_C);
    tool(&scratch, "ar").args(["rcs", "libtriple.a", "triple.o"]).succeeds();
    for flags in [&["triple.o"][..], &["-L", ".", "-l", "triple"], &["--linker", "gcc", "libtriple.a"]] {
        assert_eq!(command(scratch.build(flags)).succeeds(), "297\n");
    }
    let error = scratch.fermata(&["build", "main.fm"]).fails_with(1);
    assert!(error.contains("triple") && error.contains("`-l`"), "{error}");
}

#[test]
fn a_library_takes_in_object_files_and_nothing_else() {
    let scratch = with_triple_object(&format!("{USES_C}\nexport fn nine() -> int {{ triple(3, b'\\0') }}"));
    scratch.fermata(&["build", "--lib", "main.fm", "triple.o"]).succeeds();
    scratch.write("use.c", "#include \"main.h\"\nint main(void) { return nine(); }");
    tool(&scratch, "cc").args(["use.c", "libmain.a", "-lm", "-o", "use"]).succeeds();
    command(scratch.path("use")).fails_with(9);

    let error = scratch.fermata(&["build", "--lib", "main.fm", "-o", "libmore.a", "libmain.a"]).fails_with(1);
    assert!(error.contains("not an object file"), "{error}");
}

#[test]
fn c_calls_back_into_an_executable() {
    let scratch = Scratch::with_main(
        "extern fn twice(n: int) -> int;
         export fn digits(n: int) -> int { \"{n}\".len() }
         async fn main() { let t = spawn { twice(12345) }; println(\"{await t}\"); }",
    );
    scratch.write("twice.c", "long digits(long);\nlong twice(long n) { return 2 * digits(n); }");
    tool(&scratch, "cc").args(["-c", "twice.c"]).succeeds();
    assert_eq!(command(scratch.build(&["twice.o"])).succeeds(), "10\n");
}
