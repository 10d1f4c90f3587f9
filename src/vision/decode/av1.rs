//! The AV1 stream in an AVIF, decoded by rav1d into the form that heic-rs converts to RGB.

use anyhow::{Result, ensure};
use heic_rs::hevc::Frame;
use heic_rs::{ChromaFormat, MatrixCoefficients, Nclx, Range};
use re_rav1d::pixel::YUVRange;
use re_rav1d::{Decoder, Picture, PixelLayout, PlanarImageComponent, Settings};

/// A decoded stream, before its colours are converted.
pub struct CodedFrame {
    pub planes: Frame,
    pub colours: Nclx,
}

pub fn decode_av1(stream: Vec<u8>) -> Result<CodedFrame> {
    ensure!(!stream.is_empty(), "it has no pixels");
    let mut settings = Settings::new();
    settings.set_n_threads(1);
    settings.set_max_frame_delay(1);
    let mut decoder = Decoder::with_settings(&settings)?;
    // "Again" only asks for a picture to be taken before more is sent.
    if let Err(error) = decoder.send_data(stream, None, None, None)
        && !error.is_again()
    {
        return Err(error.into());
    }
    let picture = decoder.get_picture()?;
    Ok(CodedFrame {
        planes: planes(&picture),
        colours: colours(&picture),
    })
}

fn planes(picture: &Picture) -> Frame {
    let chroma = match picture.pixel_layout() {
        PixelLayout::I400 => ChromaFormat::Monochrome,
        PixelLayout::I420 => ChromaFormat::Yuv420,
        PixelLayout::I422 => ChromaFormat::Yuv422,
        PixelLayout::I444 => ChromaFormat::Yuv444,
    };
    let sample_bytes = picture.bit_depth().div_ceil(8);
    let samples = |component| -> Vec<u16> {
        let bytes = picture.plane(component);
        bytes.chunks(sample_bytes).map(little_endian).collect()
    };
    let chroma_samples = |component| match chroma {
        ChromaFormat::Monochrome => Vec::new(),
        _ => samples(component),
    };
    Frame {
        width: picture.width(),
        height: picture.height(),
        bit_depth: picture.bit_depth() as u8,
        chroma,
        y: samples(PlanarImageComponent::Y),
        cb: chroma_samples(PlanarImageComponent::U),
        cr: chroma_samples(PlanarImageComponent::V),
        y_stride: picture.stride(PlanarImageComponent::Y) / sample_bytes as u32,
        c_stride: picture.stride(PlanarImageComponent::U) / sample_bytes as u32,
    }
}

/// A sample of one byte or two.
fn little_endian(bytes: &[u8]) -> u16 {
    let high_first = bytes.iter().rev();
    high_first.fold(0, |sample, &byte| sample << 8 | u16::from(byte))
}

fn colours(picture: &Picture) -> Nclx {
    let range = if picture.color_range() == YUVRange::Full {
        Range::Full
    } else {
        Range::Limited
    };
    Nclx {
        matrix: MatrixCoefficients::from_code(picture.matrix_coefficients() as u16),
        range,
        ..Nclx::default()
    }
}
