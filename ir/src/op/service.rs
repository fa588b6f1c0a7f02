//! What a kernel asks of its runtime.

use serde::{Deserialize, Serialize};

/// Why a thread ended its kernel. The number is what the kernel leaves in its [`crate::mailbox`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::FromRepr)]
#[repr(u32)]
pub enum Fault {
    /// The program asked for it.
    Trap = 1,
    /// An `assert` failed.
    Assertion,
    /// Recursion or `alloca` outgrew [`crate::Variant::stack_bytes`].
    StackOverflow,
    /// A call through a pointer to no function of that signature.
    BadCall,
    /// An access outside the [`crate::bounds`], or a misaligned one.
    WildAccess,
}

/// Pointers are generic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Service {
    /// `format, arguments` to a `b32` count of arguments.
    Printf,
    /// The same with a known format: `arguments`, then the format's bytes as `b64` constants, padded with zeros.
    PrintfLiteral,
    /// `message, file, line, function`. The thread exits next.
    AssertFail,
    /// From here on the thread only reports a failure. Lowering makes this, and removes it with the barriers.
    Failing,
    /// The thread exits next.
    Trap(Fault),
    /// A `b64` size to a pointer.
    Malloc,
    /// Takes a pointer that `Malloc` gave, or null.
    Free,
    /// The `b32` error that the device's runtime last gave this thread. It starts as 0.
    LastError,
    /// Replaces what `LastError` gives.
    SetLastError,
    /// A `b32` size to the local address of that many bytes of stack, which last until the function returns.
    StackAllocate {
        /// Of the address; a power of two.
        align: u32,
    },
    /// The `b32` top of the stack.
    StackSave,
    /// Frees what was allocated since this top was saved.
    StackRestore,
    /// The `b32` address of local memory that all the thread's functions share.
    StaticLocal {
        /// How much of it this use reaches.
        bytes: u32,
    },
}
