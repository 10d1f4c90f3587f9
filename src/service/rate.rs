//! The false accept rate of one call.

use super::fault::{Code, Result};
use crate::collection::Settings;
use crate::dfm::calibration::FALSE_ACCEPT_RATES;
use crate::store::Role;

/// By default, the collection's own.
#[derive(Clone, Copy, Default)]
pub struct CallRate {
    asked: Option<f64>,
    may_loosen: bool,
}

impl CallRate {
    /// A `match` key may only tighten the rate. It could otherwise let anyone in, or search for the
    /// distances that are hidden from it.
    pub fn new(asked: Option<f64>, role: Role) -> Result<Self> {
        asked.map(check_rate).transpose()?;
        Ok(Self {
            asked,
            may_loosen: role != Role::Match,
        })
    }

    pub fn under(self, settings: &Settings) -> Result<f64> {
        let own = settings.false_accept_rate;
        let rate = self.asked.unwrap_or(own);
        if rate > own && !self.may_loosen {
            let why = format!("a `match` key may only ask for the collection's {own}, or less");
            return Err(Code::Forbidden.because(why).in_field("false_accept_rate"));
        }
        Ok(rate)
    }
}

pub fn check_rate(rate: f64) -> Result<()> {
    if FALSE_ACCEPT_RATES.contains(&rate) {
        return Ok(());
    }
    let why = "it must be from 0.000000001 to 0.1; 0.001 is one stranger in a thousand";
    Err(Code::BadRequest.because(why).in_field("false_accept_rate"))
}
