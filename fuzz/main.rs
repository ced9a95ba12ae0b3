//! The libFuzzer program that `fuzz/run` builds. `FUZZ_TARGET` names the parser.
//! It is an example and no package of its own, since a second package would make `cargo install --git` ask which one.
#![cfg_attr(fuzzing, no_main)]

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    static TARGET: std::sync::LazyLock<benchgrid::fuzz::Target> = std::sync::LazyLock::new(|| {
        let wanted = std::env::var("FUZZ_TARGET").unwrap_or_default();
        benchgrid::fuzz::TARGETS.iter().find(|(name, ..)| *name == wanted).expect("FUZZ_TARGET names no target").1
    });
    TARGET(bytes);
});

#[cfg(not(fuzzing))]
fn main() -> std::process::ExitCode {
    eprintln!("this needs instrumentation; start it with fuzz/run");
    std::process::ExitCode::FAILURE
}
