//! The pure parts of an install, over recordings of real OLM and over cases that no recording shows.

mod choices;
mod recording;
mod verdicts;
