//! The `fermata` command, used as people use it.

#[path = "../support/mod.rs"]
mod support;

mod messages;
mod outputs;
mod running;
mod looking;

const HELLO: &str = "fn main() { println(\"hello\"); }\n";

/// `kept` crosses the await on line 5, and `brief` crosses nothing.
const WORKER: &str = r#"#[noinline]
async fn worker(id: int) -> int {
    let brief = black_box(id);
    let kept = black_box(brief * 7);
    #[meta(label = "db", cost = 3)] await sleep(10);
    kept + 1
}

#[noinline]
gen fn count(n: int) yields int {
    for i in 0..n { yield i; }
}

async fn main() {
    for i in count(2) { println("{await worker(i)}"); }
}
"#;
