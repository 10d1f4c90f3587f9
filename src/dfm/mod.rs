//! Kite's Deviations From the Mean. Features are compared with a norm, their deviations compete,
//! and the winners are the bits of a b-string. `decision` says when two b-strings match.

pub mod bstring;
pub mod calibration;
mod census;
pub mod cohort;
pub mod competition;
pub mod decision;
pub mod encoder;
pub mod encoding;
pub mod estimator;
pub mod evidence;
pub mod expansion;
pub mod features;
pub mod fidelity;
pub mod impostors;
pub mod imprint;
pub mod lifecycle;
pub mod norm;
pub mod panel;
pub mod rivals;
pub mod similarity;
pub mod statistics;
