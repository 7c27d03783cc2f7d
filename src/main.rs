fn main() -> std::process::ExitCode {
    clmembench::main()
}
