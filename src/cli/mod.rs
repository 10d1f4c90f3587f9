//! The commands.

mod client;
mod eval;
mod folder;
mod keys;
mod models;
mod serve;
mod settings;
mod suites;
mod train;
mod transfer;

use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use tokio::runtime::Runtime;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use self::settings::{Flags, Settings};

/// A self-hosted face recognition service.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten, next_help_heading = "Settings")]
    flags: Flags,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run the service (the default)
    Serve,
    /// Enroll a folder of photos, or load an export, through a running service
    Import(transfer::Import),
    /// Save a collection as JSON Lines, through a running service
    Export(transfer::Export),
    /// Measure accuracy on a folder of photos, with no database
    Eval(eval::Arguments),
    /// Make, list and revoke API keys
    #[command(subcommand)]
    Keys(keys::Command),
    /// Get the neural engine's models
    #[command(subcommand)]
    Models(models::Command),
    /// Build the built-in model from photos with landmarks
    Train(train::Arguments),
}

pub fn run() -> Result<ExitCode> {
    let Cli { command, flags } = Cli::parse();
    let settings = Settings::load(&flags)?;
    // Libraries are held to warnings, since what they log below that can hold data.
    let levels = Targets::new()
        .with_target("likeness", settings.log)
        .with_default(settings.log.min(LevelFilter::WARN));
    let output = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal());
    tracing_subscriber::registry()
        .with(levels)
        .with(output)
        .init();
    match command.unwrap_or(Command::Serve) {
        Command::Serve => Runtime::new()?.block_on(serve::run(settings))?,
        Command::Import(arguments) => return transfer::import(&settings, arguments),
        Command::Export(arguments) => transfer::export(&settings, arguments)?,
        Command::Eval(arguments) => eval::run(&settings, arguments)?,
        Command::Keys(command) => Runtime::new()?.block_on(keys::run(settings, command))?,
        Command::Train(arguments) => train::run(&settings, arguments)?,
        Command::Models(command) => models::run(&settings, command)?,
    }
    Ok(ExitCode::SUCCESS)
}
