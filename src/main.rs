fn main() -> std::process::ExitCode {
    benchgrid::main()
}
