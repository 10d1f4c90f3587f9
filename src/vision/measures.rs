//! What a face's pixels and points say about its photo: blur in any direction, blocks, grain, poor
//! light, covers and pose. Training learns how much each matters.

use glam::{IVec2, Vec2};
use multiversion::multiversion;

use super::alignment::Alignment;
use super::geometry::{Bounds, similarity};
use crate::regional::CROP_SIDE;

/// Detail is measured over these steps, from the finest scale to the coarsest. At each, the first
/// is across and the second is down.
const SCALES: [&[[i32; 2]]; 4] = [
    &[[1, 0], [0, 1], [1, 1], [-1, 1]],
    &[
        [2, 0],
        [0, 2],
        [2, 1],
        [2, 2],
        [1, 2],
        [-1, 2],
        [-2, 2],
        [-2, 1],
    ],
    &[
        [4, 0],
        [0, 4],
        [4, 2],
        [3, 3],
        [2, 4],
        [-2, 4],
        [-3, 3],
        [-4, 2],
    ],
    &[[8, 0], [0, 8], [6, 6], [-6, 6]],
];
/// The longest step, and so the crop's margin in which detail is not measured.
const LONGEST_STEP: usize = 8;
const INNER_SIDE: usize = CROP_SIDE - 2 * LONGEST_STEP;
/// The crop is divided into this many cells each way, to see which parts are covered or dark.
const CELLS: usize = 4;
const CELL_SIDE: usize = CROP_SIDE / CELLS;
const BURNT_OUT: f32 = 245.0;
/// Faces wider than this hold no more detail that an engine can use.
const WIDEST_USEFUL: f32 = 128.0;
/// The face that an engine reads, from the forehead to the chin, with the eyes at (±0.5, 0).
const WHOLE_FACE: Bounds = Bounds {
    min: Vec2::new(-1.3, -1.3),
    max: Vec2::new(1.3, 1.9),
};

type GreyCrop = [[f32; CROP_SIDE]; CROP_SIDE];
type CellGrid = [[f32; CELLS]; CELLS];

/// `chroma` is how far the crop's colours are from grey, on average.
pub fn measures(crop: &[u8], chroma: f32, alignment: &Alignment, picture_size: Vec2) -> Vec<f32> {
    let crop: GreyCrop =
        std::array::from_fn(|y| std::array::from_fn(|x| crop[y * CROP_SIDE + x].into()));
    let greys = crop.as_flattened();
    let brightness = mean(greys.iter().copied());
    let contrast = mean(greys.iter().map(|grey| (grey - brightness).powi(2))).sqrt() + 1.0;
    let burnt_out = mean(greys.iter().map(|&grey| f32::from(grey > BURNT_OUT)));

    let mut measures = vec![
        (brightness + 4.0).ln(),
        contrast.ln(),
        burnt_out,
        chroma.ln_1p(),
    ];
    for steps in SCALES {
        measures.extend(detail_by_direction(&crop, steps, contrast));
    }
    measures.extend(layout(&texture_by_cell(&crop)));
    measures.extend(layout(&by_cell(|x, y| {
        (crop[y][x] - brightness) / contrast
    })));
    measures.push(blockiness(|along, across| crop[across][along]));
    measures.push(blockiness(|along, across| crop[along][across]));
    measures.extend(pose(alignment));
    measures.push(share_outside(alignment, picture_size));
    measures
}

fn mean(values: impl ExactSizeIterator<Item = f32>) -> f32 {
    let count = values.len() as f32;
    values.sum::<f32>() / count
}

/// The logarithms of two means of the second differences over one step.
struct Detail {
    root_mean_square: f32,
    mean_magnitude: f32,
}

#[multiversion(targets("x86_64+avx2"))]
fn detail(crop: &GreyCrop, step: IVec2) -> Detail {
    let row = |y: usize, offset: IVec2| {
        let start = LONGEST_STEP.wrapping_add_signed(offset.x as isize);
        &crop[y.wrapping_add_signed(offset.y as isize)][start..][..INNER_SIDE]
    };
    let mut squares = [0.0f32; INNER_SIDE];
    let mut magnitudes = [0.0f32; INNER_SIDE];
    for y in LONGEST_STEP..CROP_SIDE - LONGEST_STEP {
        let [before, here, after] = [row(y, -step), row(y, IVec2::ZERO), row(y, step)];
        for x in 0..INNER_SIDE {
            let curvature = before[x] + after[x] - 2.0 * here[x];
            squares[x] += curvature * curvature;
            magnitudes[x] += curvature.abs();
        }
    }
    let per_pixel = |sums: [f32; INNER_SIDE]| mean(sums.into_iter()) / INNER_SIDE as f32;
    let log_per_length = |value: f32| (value / step.as_vec2().length() + 0.05).ln();
    Detail {
        root_mean_square: log_per_length(per_pixel(squares).sqrt()),
        mean_magnitude: log_per_length(per_pixel(magnitudes)),
    }
}

/// Shake takes the detail from one direction, and defocus from all. Grain spreads it evenly over
/// the pixels, and blocks gather it in a few.
fn detail_by_direction(crop: &GreyCrop, steps: &[[i32; 2]], contrast: f32) -> [f32; 5] {
    let details: Vec<Detail> = steps
        .iter()
        .map(|&step| detail(crop, step.into()))
        .collect();
    let strengths = || {
        details
            .iter()
            .map(|detail| detail.root_mean_square - contrast.ln())
    };
    let evenness = details
        .iter()
        .map(|detail| detail.mean_magnitude - detail.root_mean_square);
    [
        strengths().fold(f32::INFINITY, f32::min),
        strengths().fold(f32::NEG_INFINITY, f32::max),
        mean(strengths()),
        mean(evenness),
        details[0].root_mean_square - details[1].root_mean_square,
    ]
}

fn by_cell(value_at: impl Fn(usize, usize) -> f32) -> CellGrid {
    let mut cells = CellGrid::default();
    for y in 0..CROP_SIDE {
        for x in 0..CROP_SIDE {
            cells[y / CELL_SIDE][x / CELL_SIDE] += value_at(x, y) / CELL_SIDE.pow(2) as f32;
        }
    }
    cells
}

/// The logarithm of each cell's gradient, against the mean of all.
fn texture_by_cell(crop: &GreyCrop) -> CellGrid {
    let gradient = |x: usize, y: usize| {
        let across = crop[y][x] - crop[y][x.saturating_sub(1)];
        let down = crop[y][x] - crop[y.saturating_sub(1)][x];
        across.abs() + down.abs()
    };
    let cells = by_cell(gradient).map(|row| row.map(|gradient| (gradient + 0.3).ln()));
    let typical = mean(cells.as_flattened().iter().copied());
    cells.map(|row| row.map(|texture| texture - typical))
}

/// Each cell with its mirror image, how much the two sides differ, and the extremes.
fn layout(cells: &CellGrid) -> Vec<f32> {
    let pairs = cells
        .iter()
        .flat_map(|row| (0..CELLS / 2).map(|x| (row[x], row[CELLS - 1 - x])));
    let pairs: Vec<(f32, f32)> = pairs.collect();
    let mut layout: Vec<f32> = pairs
        .iter()
        .map(|&(left, right)| left.midpoint(right))
        .collect();
    layout.push(mean(pairs.iter().map(|(left, right)| (left - right).abs())));
    for extreme in [f32::min, f32::max] {
        layout.extend(cells.as_flattened().iter().copied().reduce(extreme));
    }
    layout
}

/// How unevenly the edges fall on the lines across one axis. Blocks put them all on a few.
fn blockiness(grey_at: impl Fn(usize, usize) -> f32) -> f32 {
    let edges_on_line = |along: usize| {
        let curvature = |across| {
            grey_at(along - 1, across) + grey_at(along + 1, across) - 2.0 * grey_at(along, across)
        };
        mean((0..CROP_SIDE).map(|across| curvature(across).abs()))
    };
    let edges: Vec<f32> = (1..CROP_SIDE - 1).map(edges_on_line).collect();
    let change = mean(edges.windows(2).map(|pair| (pair[1] - pair[0]).abs()));
    change / (mean(edges.into_iter()) + 0.1)
}

/// The aligner's confidence, the face's size, and where its points lie against its eyes.
fn pose(alignment: &Alignment) -> [f32; 6] {
    let [left_eye, right_eye, nose, mouth_left, mouth_right] = alignment.five_points;
    let to_face = similarity(&[left_eye, right_eye], &[-0.5 * Vec2::X, 0.5 * Vec2::X]);
    let nose = to_face.transform_point2(nose);
    let mouth = to_face.transform_point2(mouth_left.midpoint(mouth_right));
    [
        alignment.confidence,
        alignment.width.clamp(1.0, WIDEST_USEFUL).ln(),
        nose.x.abs().min(1.0),
        nose.y.clamp(0.0, 1.5),
        mouth.y.clamp(0.0, 2.5),
        left_eye.distance(right_eye) / alignment.width.max(1.0),
    ]
}

/// Of the whole face, beyond the picture's edge.
fn share_outside(alignment: &Alignment, picture_size: Vec2) -> f32 {
    let to_picture = similarity(
        &[-0.5 * Vec2::X, 0.5 * Vec2::X],
        &alignment.five_points[..2],
    );
    let face = WHOLE_FACE.transformed(to_picture);
    1.0 - face.within(picture_size).area() / face.area().max(1.0)
}
