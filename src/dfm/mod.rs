//! Kite's Deviations From the Mean. Features are compared with a norm, their deviations compete,
//! and the winners are the bits of a b-string.

pub mod bstring;
pub mod calibration;
pub mod competition;
pub mod encoder;
pub mod encoding;
pub mod expansion;
pub mod features;
pub mod impostors;
pub mod lifecycle;
pub mod norm;
pub mod statistics;
