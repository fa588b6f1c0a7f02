//! What a kernel asks of its runtime.

use serde::{Deserialize, Serialize};

/// Pointers are generic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Service {
    /// `format, arguments` to a `b32` count of arguments.
    Printf,
    /// `message, file, line, function`. The thread exits next.
    AssertFail,
    /// The thread exits next.
    Trap,
    /// A `b64` size to a pointer.
    Malloc,
    Free,
}
