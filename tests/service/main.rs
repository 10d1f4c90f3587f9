//! The real binary, on a real PostgreSQL, with real faces. Each test has a database of its own.

mod access;
mod calibration;
mod commands;
mod decisions;
mod engines;
mod enrollment;
mod fairness;
mod faults;
mod formats;
mod layout;
mod matching;
mod moves;
mod norms;
mod outages;
mod own_engines;
mod replicas;
mod slips;
mod start;
mod subjects;
mod support;
mod theses;
mod transfer;
mod uploads;
