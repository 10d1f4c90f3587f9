//! The commands.

mod admin_key;
mod choices;
mod client;
mod config;
mod eval;
mod export;
pub mod folder;
mod hub;
mod import;
mod keys;
pub mod labels;
mod landmarks;
mod manifest;
mod models;
mod portraits;
mod progress;
mod reading;
mod serve;
mod suites;
mod train;
mod train_gabor;
mod training_photos;
mod unfinished;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use tokio::runtime::Runtime;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use self::config::{Config, ConfigFlags, unknown_variables};
use crate::service::{DECODE_COMMAND, decode_standard_input};

/// A self-hosted face recognition service.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Option<CliCommand>,
    #[command(flatten, next_help_heading = "Settings")]
    flags: ConfigFlags,
}

#[derive(clap::Subcommand)]
enum CliCommand {
    /// Run the service (the default)
    Serve,
    /// Enroll a folder of photos, or load an export, through a running service
    Import(import::ImportArguments),
    /// Save a collection as JSON Lines, through a running service
    Export(export::ExportArguments),
    /// Measure accuracy on a folder of photos, with no database
    Eval(eval::EvalArguments),
    /// Make, list and revoke API keys
    #[command(subcommand)]
    Keys(keys::KeysCommand),
    /// Get the neural engine's models
    #[command(subcommand)]
    Models(models::ModelsCommand),
    /// Calibrate an engine of your own, or build a built-in model
    Train(train::TrainArguments),
    #[command(name = DECODE_COMMAND, hide = true)]
    Decode { channels: usize },
}

pub fn run() -> Result<ExitCode> {
    let Cli { command, flags } = Cli::parse();
    let config = Config::load(&flags)?;
    start_logging(config.log);
    let unknown = unknown_variables();
    if !unknown.is_empty() {
        tracing::warn!("ignoring what is no setting: {}", unknown.join(", "));
    }
    match command.unwrap_or(CliCommand::Serve) {
        CliCommand::Serve => serve::run(config)?,
        CliCommand::Import(arguments) => return import::run(&config, arguments),
        CliCommand::Export(arguments) => export::run(&config, arguments)?,
        CliCommand::Eval(arguments) => eval::run(&config, &arguments)?,
        CliCommand::Keys(command) => Runtime::new()?.block_on(keys::run(&config, command))?,
        CliCommand::Models(models::ModelsCommand::Pull) => models::pull(&config)?,
        CliCommand::Train(arguments) => train::run(&config, &arguments)?,
        CliCommand::Decode { channels } => decode_standard_input(channels)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn start_logging(level: LevelFilter) {
    // Libraries are held to warnings, since what they log below that can hold data.
    let levels = Targets::new()
        .with_target("likeness", level)
        .with_default(level.min(LevelFilter::WARN));
    let output = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_ansi(io::stderr().is_terminal());
    tracing_subscriber::registry()
        .with(levels)
        .with(output)
        .init();
}
