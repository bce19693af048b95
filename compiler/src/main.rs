fn main() -> std::process::ExitCode {
    fermata::cli::main(fermata::coro::Abis::default())
}
