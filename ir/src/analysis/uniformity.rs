//! Which values are the same in every thread of a block, or of a warp.
