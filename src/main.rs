use std::process::ExitCode;

fn main() -> ExitCode {
    likeness::cli::run().unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
