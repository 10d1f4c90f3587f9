//! Decoding in a process of its own, for the files whose decoder cannot be held to a memory limit
//! or kept from aborting. That process is this program again, run with [`DECODE_COMMAND`].

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use anyhow::Context;
use glam::UVec2;
use image::metadata::Orientation;
use nix::sys::resource::{Resource, setrlimit};
use serde::{Deserialize, Serialize};

use super::fault::{Fault, Result};
use crate::vision::decode::{BadImage, EncodedImage, PictureSource};
use crate::vision::picture::{Picture, Raster};

pub const DECODE_COMMAND: &str = "decode";
/// What the process takes besides the pixels: itself, the file and the decoder's tables.
const OWN_BYTES: usize = 48 << 20;
const COPIES_OF_FILE: usize = 3;
const MOST_CPU_SECONDS: u64 = 60;

/// The process writes this or a [`BadImage`] as a line of JSON, and then the pixels.
#[derive(Serialize, Deserialize)]
struct PixelsAhead {
    size: UVec2,
    exif_orientation: u8,
}

type FirstLine = std::result::Result<PixelsAhead, BadImage>;

/// An image that cannot harm this process.
pub struct IsolatedImage<'a>(pub EncodedImage<'a>);

impl PictureSource for IsolatedImage<'_> {
    type Error = Fault;

    fn decode<const C: usize>(&self) -> Result<Picture<C>> {
        if !self.0.is_fragile() {
            return Ok(self.0.decode()?);
        }
        let mut process = start_process(C).map_err(Fault::internal)?;
        let picture = exchange(&mut process, self.0.file());
        process.wait().map_err(Fault::internal)?;
        let why = "its decoder gave up on it, or it holds more than it declares";
        Ok(picture.unwrap_or_else(|_| Err(BadImage::Damaged(why.into())))?)
    }
}

fn start_process(channels: usize) -> io::Result<Child> {
    Command::new(this_program()?)
        .args([DECODE_COMMAND, &channels.to_string()])
        .env_clear()
        // Threads' stacks would count against its limit.
        .env("RAYON_NUM_THREADS", "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        // Ctrl-C lets the calls that are under way finish.
        .process_group(0)
        .spawn()
}

fn this_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") {
        // It still works once an upgrade has replaced the file.
        Ok("/proc/self/exe".into())
    } else {
        std::env::current_exe()
    }
}

/// Fails if the process ends early.
fn exchange<const C: usize>(
    process: &mut Child,
    file: &[u8],
) -> anyhow::Result<std::result::Result<Picture<C>, BadImage>> {
    process.stdin.take().context("a pipe")?.write_all(file)?;
    let mut output = BufReader::new(process.stdout.take().context("a pipe")?);
    let mut line = String::new();
    output.read_line(&mut line)?;
    let ahead = match serde_json::from_str::<FirstLine>(&line)? {
        Ok(ahead) => ahead,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let size = ahead.size;
    let mut pixels = vec![[0; C]; size.element_product() as usize];
    output.read_exact(pixels.as_flattened_mut())?;
    let orientation = Orientation::from_exif(ahead.exif_orientation).context("1 to 8")?;
    Ok(Ok(Picture::new(Raster { size, pixels }, orientation)))
}

/// The other process's side.
pub fn decode_standard_input(channels: usize) -> anyhow::Result<()> {
    let mut file = Vec::new();
    io::stdin().read_to_end(&mut file)?;
    let image = EncodedImage::open(&file)?;
    let bytes = image.memory() + COPIES_OF_FILE * file.len() + OWN_BYTES;
    let limits = [
        (Resource::RLIMIT_DATA, bytes as u64),
        (Resource::RLIMIT_CPU, MOST_CPU_SECONDS),
        // A core file would hold the photo.
        (Resource::RLIMIT_CORE, 0),
    ];
    for (resource, limit) in limits {
        // Fails only where the limit is lower already.
        let _ = setrlimit(resource, limit, limit);
    }
    match channels {
        1 => write_picture::<1>(image.decode()),
        _ => write_picture::<3>(image.decode()),
    }
}

fn write_picture<const C: usize>(
    picture: std::result::Result<Picture<C>, BadImage>,
) -> anyhow::Result<()> {
    let mut pixels = Vec::new();
    let first_line: FirstLine = picture.map(|picture| {
        let (raster, orientation) = picture.into_parts();
        pixels = raster.pixels;
        PixelsAhead {
            size: raster.size,
            exif_orientation: orientation.to_exif(),
        }
    });
    let mut output = io::stdout().lock();
    writeln!(output, "{}", serde_json::to_string(&first_line)?)?;
    output.write_all(pixels.as_flattened())?;
    Ok(output.flush()?)
}
