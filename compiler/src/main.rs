fn main() -> std::process::ExitCode {
    fermata::cli::main(fermata::abi::Abis::default())
}
