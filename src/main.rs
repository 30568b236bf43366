fn main() -> std::process::ExitCode {
    tailspan::cli::main()
}
