//! Progress bars. They are drawn only on a terminal, and vanish when dropped.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Counts things such as "photos".
pub fn of_items(count: usize, plural: &str) -> ProgressBar {
    bar(count as u64, &format!("{{pos}} of {{len}} {plural}"))
}

pub fn of_bytes(count: u64) -> ProgressBar {
    bar(count, "{bytes} of {total_bytes}")
}

fn bar(length: u64, counts: &str) -> ProgressBar {
    let template = format!("{{wide_bar}} {counts}, {{eta}} left");
    let style = ProgressStyle::with_template(&template).expect("a valid template");
    ProgressBar::new(length)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear)
}
