//! What every function returns.

use std::fmt;

#[repr(transparent)]
#[must_use]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Status(pub u32);

macro_rules! statuses {
    ($($name:ident = $value:literal,)*) => {
        impl Status {
            $(pub const $name: Self = Self($value);)*
        }

        impl fmt::Debug for Status {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                match self.0 {
                    $($value => out.write_str(stringify!($name)),)*
                    other => write!(out, "{other:#x}"),
                }
            }
        }
    };
}

statuses! {
    SUCCESS = 0,
    NOT_READY = 1,
    DEVICE_LOST = 0x7000_0001,
    OUT_OF_HOST_MEMORY = 0x7000_0002,
    OUT_OF_DEVICE_MEMORY = 0x7000_0003,
    MODULE_BUILD_FAILURE = 0x7000_0004,
    MODULE_LINK_FAILURE = 0x7000_0005,
    DEVICE_REQUIRES_RESET = 0x7000_0006,
    INSUFFICIENT_PERMISSIONS = 0x7001_0000,
    DEPENDENCY_UNAVAILABLE = 0x7002_0000,
    UNINITIALIZED = 0x7800_0001,
    UNSUPPORTED_VERSION = 0x7800_0002,
    UNSUPPORTED_FEATURE = 0x7800_0003,
    INVALID_ARGUMENT = 0x7800_0004,
    INVALID_NULL_HANDLE = 0x7800_0005,
    UNSUPPORTED_SIZE = 0x7800_0009,
    INVALID_ENUMERATION = 0x7800_000c,
    INVALID_NATIVE_BINARY = 0x7800_000f,
    INVALID_GROUP_SIZE_DIMENSION = 0x7800_0013,
    UNKNOWN = 0x7fff_fffe,
}
