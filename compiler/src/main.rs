//! The `fermata` command.

/// The passes allocate a great deal, and on several threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    fermata::cli::main(fermata::abi::Abis::default())
}
