//! The limit on how much is written, which all clusters share.

use std::cell::Cell;

use crate::base::error::{Error, Result};

pub(super) struct SizeLimit {
    bytes_left: Cell<usize>,
}

impl SizeLimit {
    pub(super) fn new(bytes: usize) -> Self {
        Self {
            bytes_left: Cell::new(bytes),
        }
    }

    /// Call it before writing. Once it has failed, it allows nothing more.
    pub(super) fn take(&self, bytes: usize) -> Result<()> {
        let left = self.bytes_left.get();
        self.bytes_left.set(left.saturating_sub(bytes));
        if bytes > left {
            return Err(Error::failed("cut short by --max-size"));
        }
        Ok(())
    }

    pub(super) fn is_reached(&self) -> bool {
        self.bytes_left.get() == 0
    }
}
