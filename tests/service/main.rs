//! The real binary, on a real PostgreSQL, with real faces. Each test has a database of its own.

mod access;
mod calibration;
mod commands;
mod engines;
mod enrollment;
mod layout;
mod matching;
mod norms;
mod subjects;
mod support;
mod theses;
mod transfer;
