//! How a crop is divided, and how the regions' votes add up.

use std::str::FromStr;

use super::region::{INNER_SIDE, Region};
use super::votes::count;

/// Leaves every region at least two pixels high and wide.
const MOST_PARTS_PER_SIDE: usize = INNER_SIDE / 2;

/// The levels below the whole face. `10x10` is Ma's two-level scheme; `2x2,5x5` has three.
#[derive(Clone, Debug)]
pub struct Grid {
    levels: Vec<GridLevel>,
}

/// How each region of the level above is divided.
#[derive(Clone, Copy, Debug)]
struct GridLevel {
    rows: usize,
    columns: usize,
}

impl GridLevel {
    /// From `3x4`, or from `3` for `3x3`.
    fn parse(text: &str) -> Option<Self> {
        let (rows, columns) = text.split_once(['x', 'X', '×']).unwrap_or((text, text));
        Some(Self {
            rows: rows.trim().parse::<u8>().ok()?.into(),
            columns: columns.trim().parse::<u8>().ok()?.into(),
        })
    }
}

/// Whether a side can be divided into each of these numbers of parts in turn.
fn fits_side(parts_by_level: impl Iterator<Item = usize>) -> bool {
    let parts = parts_by_level.fold(1, usize::saturating_mul);
    (1..=MOST_PARTS_PER_SIDE).contains(&parts)
}

impl FromStr for Grid {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let levels: Vec<GridLevel> = text
            .split(',')
            .map(GridLevel::parse)
            .collect::<Option<_>>()
            .ok_or("write a grid as 10x10, or as 2x2,5x5 for more levels")?;
        let rows_fit = fits_side(levels.iter().map(|level| level.rows));
        let columns_fit = fits_side(levels.iter().map(|level| level.columns));
        if !rows_fit || !columns_fit {
            return Err("all levels together can divide each side into 1 to 30 parts");
        }
        Ok(Self { levels })
    }
}

impl Grid {
    pub fn square(side: usize) -> Self {
        let level = GridLevel {
            rows: side,
            columns: side,
        };
        Self {
            levels: vec![level],
        }
    }

    /// The smallest regions. Those of one larger region are adjacent.
    pub fn regions(&self) -> Vec<Region> {
        let mut regions = vec![Region::INNER];
        for level in &self.levels {
            regions = regions
                .into_iter()
                .flat_map(|region| region.divided(level.rows, level.columns))
                .collect();
        }
        regions
    }

    /// The votes at the top level. Below it, a region votes yes if at least half of its parts do.
    pub fn tally(&self, mut votes: Vec<bool>) -> usize {
        for level in self.levels[1..].iter().rev() {
            votes = votes
                .chunks(level.rows * level.columns)
                .map(|parts| 2 * count(parts) >= parts.len())
                .collect();
        }
        count(&votes)
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, s};
    use proptest::prelude::*;

    use super::*;
    use crate::regional::crop::CROP_SIDE;

    fn small_grids() -> impl Strategy<Value = Grid> {
        let level =
            [1..=3usize, 1..=3usize].prop_map(|[rows, columns]| GridLevel { rows, columns });
        prop::collection::vec(level, 1..=3).prop_map(|levels| Grid { levels })
    }

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn regions_cover_each_inner_pixel_once(grid in small_grids()) {
            let mut covered = Array2::<u8>::zeros((CROP_SIDE, CROP_SIDE));
            for Region { start, end } in grid.regions() {
                let mut pixels = covered.slice_mut(s![start[0]..end[0], start[1]..end[1]]);
                pixels += 1;
            }
            for ((y, x), &times) in covered.indexed_iter() {
                let is_inner = (2..62).contains(&y) && (2..62).contains(&x);
                prop_assert_eq!(times, u8::from(is_inner));
            }
        }
    }

    #[test]
    fn a_lower_level_decides_by_majority() {
        let grid: Grid = "1x2,1x3".parse().unwrap();
        assert_eq!(grid.tally(vec![true, true, false, false, false, true]), 1);
    }

    #[test]
    fn an_empty_too_fine_or_unreadable_grid_is_refused() {
        for text in ["0x3", "8x8,8x8", "ten"] {
            assert!(text.parse::<Grid>().is_err(), "{text}");
        }
    }
}
