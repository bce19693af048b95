"""Programs of any size, for timing the compiler. Each is a map from file names to their text."""

from collections.abc import Callable

Files = dict[str, str]

MAIN = 'async fn main() { println("{await work(args().len())}"); }\n'


def awaits(n: int) -> Files:
    """One function with n awaits, each with a `defer` and a variable that lives across it."""
    steps = "".join(f"    let v{i} = await step(seed + {i});\n    defer note(log, v{i});\n" for i in range(n))
    return {
        "main.fm": "async fn step(x: int) -> int { await yield_now(); x * 3 }\n"
        "fn note(log: Cell<int>, x: int) { log.set(log.get() + x); }\n"
        f"async fn steps(log: Cell<int>, seed: int) {{\n{steps}}}\n"
        "async fn work(seed: int) -> int {\n"
        "    let log = Cell::new(0);\n    await steps(log, seed);\n    log.get()\n}\n" + MAIN
    }


def children(i: int, n: int) -> list[int]:
    return [child for child in (2 * i + 1, 2 * i + 2) if child < n]


def tree_body(i: int, n: int, call: Callable[[int], str]) -> str:
    total = " + ".join([f"x * {i + 3}", *(f"await {call(c)}(x + {c})" for c in children(i, n))])
    return f"(x: int) -> int {{\n    if x & 1023 == {i % 1024} {{ await yield_now(); }}\n    {total}\n}}\n"


def functions(n: int) -> Files:
    """n async functions in a binary tree of awaits. Any of them may suspend."""
    tree = "".join(f"async fn f{i}{tree_body(i, n, lambda c: f'f{c}')}" for i in range(n))
    return {"main.fm": f"{tree}async fn work(x: int) -> int {{ await f0(x) }}\n{MAIN}"}


def functions_in_go(n: int) -> Files:
    """The program of `functions`, in Go."""
    text = 'package main\n\nimport (\n\t"fmt"\n\t"os"\n\t"runtime"\n)\n'
    for i in range(n):
        total = " + ".join([f"x*{i + 3}", *(f"f{c}(x+{c})" for c in children(i, n))])
        pause = f"\tif x&1023 == {i % 1024} {{\n\t\truntime.Gosched()\n\t}}\n"
        text += f"\nfunc f{i}(x int) int {{\n{pause}\treturn {total}\n}}\n"
    text += "\nfunc main() { fmt.Println(f0(len(os.Args) - 1)) }\n"
    return {"main.go": text, "go.mod": "module tree\n\ngo 1.23\n"}


def match_arms(n: int) -> Files:
    """One `match` with n arms, each with an await."""
    arms = "".join(f"        {i} => await step(x + {i}) * {i + 3},\n" for i in range(n))
    return {
        "main.fm": "async fn step(x: int) -> int { await yield_now(); x * 3 }\n"
        f"async fn work(x: int) -> int {{\n    match x {{\n{arms}        _ => 0,\n    }}\n}}\n{MAIN}"
    }


def modules(n: int) -> Files:
    """The tree of `functions`, with a file for each function."""
    files = {"main.fm": f"use m0;\nasync fn work(x: int) -> int {{ await m0::f(x) }}\n{MAIN}"}
    for i in range(n):
        uses = "".join(f"use m{child};\n" for child in children(i, n))
        files[f"m{i}.fm"] = f"{uses}pub async fn f{tree_body(i, n, lambda c: f'm{c}::f')}"
    return files
