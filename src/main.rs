fn main() -> std::process::ExitCode {
    pipeline_helper::cli::main()
}
