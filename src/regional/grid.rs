//! How a crop is divided, and how the regions' votes add up.

use std::str::FromStr;

use ndarray::{Array2, s};
use serde::{Deserialize, Serialize};

use super::{CROP_SIDE, Crop};

const REACH: usize = 2;
/// The part of a crop that every shift still covers.
const INNER: usize = CROP_SIDE - 2 * REACH;

/// Every move of up to two pixels down and across.
pub const SHIFTS: [[isize; 2]; 25] = {
    let (mut shifts, mut index) = ([[0; 2]; 25], 0);
    while index < 25 {
        shifts[index] = [index as isize / 5 - 2, index as isize % 5 - 2];
        index += 1;
    }
    shifts
};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Region {
    /// The first row and column, and those after the last.
    start: [usize; 2],
    end: [usize; 2],
}

impl Region {
    pub fn shape(self) -> [usize; 2] {
        [0, 1].map(|axis| self.end[axis] - self.start[axis])
    }

    /// A row of pixels for each crop and shift.
    pub fn patches(self, crops: &[&Crop], shifts: &[[isize; 2]]) -> Array2<f32> {
        let [height, width] = self.shape();
        let mut pixels = Vec::with_capacity(crops.len() * shifts.len() * height * width);
        for (Crop(crop), shift) in crops
            .iter()
            .flat_map(|crop| shifts.iter().map(move |shift| (crop, shift)))
        {
            let [top, left] = [0, 1].map(|axis| self.start[axis].wrapping_add_signed(shift[axis]));
            let rows = crop
                .slice(s![top..top + height, ..])
                .to_slice()
                .expect("whole rows are contiguous");
            rows.chunks(CROP_SIDE)
                .for_each(|row| pixels.extend_from_slice(&row[left..left + width]));
        }
        Array2::from_shape_vec((crops.len() * shifts.len(), height * width), pixels)
            .expect("sized above")
    }

    fn divided(self, parts: [usize; 2]) -> impl Iterator<Item = Self> {
        let corner = move |place: [usize; 2]| {
            [0, 1].map(|axis| self.start[axis] + self.shape()[axis] * place[axis] / parts[axis])
        };
        let places =
            (0..parts[0]).flat_map(move |row| (0..parts[1]).map(move |column| (row, column)));
        places.map(move |(row, column)| Self {
            start: corner([row, column]),
            end: corner([row + 1, column + 1]),
        })
    }
}

/// Rows and columns at each level below the whole face. `10x10` is Ma's two-level scheme; `2x2,5x5` has three.
#[derive(Clone, Debug)]
pub struct Grid(Vec<[usize; 2]>);

impl FromStr for Grid {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let level = |text: &str| {
            let (rows, columns) = text.split_once(['x', 'X', '×']).unwrap_or((text, text));
            Some([
                rows.trim().parse::<u8>().ok()?.into(),
                columns.trim().parse::<u8>().ok()?.into(),
            ])
        };
        let levels: Vec<[usize; 2]> = text
            .split(',')
            .map(level)
            .collect::<Option<_>>()
            .ok_or("write a grid as 10x10, or as 2x2,5x5 for more levels")?;
        let fits = |axis: usize| {
            (1..=INNER / 2).contains(
                &levels
                    .iter()
                    .fold(1usize, |parts, level| parts.saturating_mul(level[axis])),
            )
        };
        if fits(0) && fits(1) {
            Ok(Self(levels))
        } else {
            Err("all levels together can divide each side into 1 to 30 parts")
        }
    }
}

impl Grid {
    pub fn square(side: usize) -> Self {
        Self(vec![[side; 2]])
    }

    /// The smallest regions. Those of one larger region are adjacent.
    pub fn regions(&self) -> Vec<Region> {
        let whole = vec![Region {
            start: [REACH; 2],
            end: [REACH + INNER; 2],
        }];
        self.0.iter().fold(whole, |regions, &parts| {
            regions
                .into_iter()
                .flat_map(|region| region.divided(parts))
                .collect()
        })
    }

    /// The votes at the top level. Below it, a region votes yes if at least half of its parts do.
    pub fn tally(&self, mut votes: Vec<bool>) -> usize {
        let yes = |votes: &[bool]| votes.iter().filter(|&&vote| vote).count();
        for [rows, columns] in self.0[1..].iter().rev() {
            votes = votes
                .chunks(rows * columns)
                .map(|parts| 2 * yes(parts) >= parts.len())
                .collect();
        }
        yes(&votes)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn regions_cover_each_inner_pixel_once(levels in prop::collection::vec([1..=3usize, 1..=3usize], 1..=3)) {
            let mut covered = Array2::<u8>::zeros((CROP_SIDE, CROP_SIDE));
            for Region { start, end } in Grid(levels).regions() {
                covered.slice_mut(s![start[0]..end[0], start[1]..end[1]]).mapv_inplace(|count| count + 1);
            }
            prop_assert!(covered.indexed_iter().all(|((y, x), &count)| count == u8::from((2..62).contains(&y) && (2..62).contains(&x))));
        }
    }

    #[test]
    fn a_lower_level_decides_by_majority() {
        let grid: Grid = "1x2,1x3".parse().unwrap();
        assert_eq!(grid.tally(vec![true, true, false, false, false, true]), 1);
        assert!(
            ["0x3", "8x8,8x8", "ten"]
                .iter()
                .all(|text| text.parse::<Grid>().is_err())
        );
    }
}
