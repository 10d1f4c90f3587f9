//! A rectangle of a crop, and the shifts at which it is compared.

use ndarray::{Array2, s};
use serde::{Deserialize, Serialize};

use super::crop::{CROP_SIDE, Crop};

/// The furthest that a probe is shifted along either axis, in pixels.
const MAX_SHIFT: usize = 2;
const SHIFTS_PER_AXIS: usize = 2 * MAX_SHIFT + 1;
/// The side of the part of a crop that every shift still covers.
pub const INNER_SIDE: usize = CROP_SIDE - 2 * MAX_SHIFT;

/// Pixels down and across.
pub type RegionShift = [isize; 2];

pub const UNSHIFTED: [RegionShift; 1] = [[0, 0]];

/// Every move of up to two pixels down and across.
pub const SHIFTS: [RegionShift; SHIFTS_PER_AXIS * SHIFTS_PER_AXIS] = {
    let mut shifts = [[0; 2]; SHIFTS_PER_AXIS * SHIFTS_PER_AXIS];
    let mut index = 0;
    while index < shifts.len() {
        let down = (index / SHIFTS_PER_AXIS) as isize - MAX_SHIFT as isize;
        let across = (index % SHIFTS_PER_AXIS) as isize - MAX_SHIFT as isize;
        shifts[index] = [down, across];
        index += 1;
    }
    shifts
};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Region {
    /// The first row and column.
    pub(super) start: [usize; 2],
    /// The row and column after the last.
    pub(super) end: [usize; 2],
}

impl Region {
    /// The part of a crop that every shift still covers.
    pub const INNER: Self = Self {
        start: [MAX_SHIFT; 2],
        end: [MAX_SHIFT + INNER_SIDE; 2],
    };

    /// The height and width.
    pub fn shape(self) -> [usize; 2] {
        [self.end[0] - self.start[0], self.end[1] - self.start[1]]
    }

    /// A row of pixels for each crop and shift.
    pub fn patches(self, crops: &[&Crop], shifts: &[RegionShift]) -> Array2<f32> {
        let [height, width] = self.shape();
        let patch_count = crops.len() * shifts.len();
        let mut pixels = Vec::with_capacity(patch_count * height * width);
        for crop in crops {
            for &[down, across] in shifts {
                let top = self.start[0].wrapping_add_signed(down);
                let left = self.start[1].wrapping_add_signed(across);
                let rows = crop.pixels.slice(s![top..top + height, ..]);
                let rows = rows.to_slice().expect("whole rows are contiguous");
                for row in rows.chunks(CROP_SIDE) {
                    pixels.extend_from_slice(&row[left..left + width]);
                }
            }
        }
        Array2::from_shape_vec((patch_count, height * width), pixels).expect("sized above")
    }

    /// Its parts, row by row.
    pub fn divided(self, rows: usize, columns: usize) -> Vec<Self> {
        let [top, left] = self.start;
        let [height, width] = self.shape();
        let corner = |row, column| [top + height * row / rows, left + width * column / columns];
        let mut parts = Vec::with_capacity(rows * columns);
        for row in 0..rows {
            for column in 0..columns {
                parts.push(Self {
                    start: corner(row, column),
                    end: corner(row + 1, column + 1),
                });
            }
        }
        parts
    }
}
