//! The text form of a function, for dumps and tests.
//!
//! ```text
//! function double -> b32
//! block0(v0:b32):
//!   v2:b32 = Binary(Shl) v0, 1:b32
//!   return v2
//! ```
//!
//! An operation is spelled as its Rust value, without spaces.

mod image;
mod parse;
mod print;

pub use image::{IMAGE_MARK, ImageHeader};

fn notation() -> ron::Options {
    ron::Options::default().with_default_extension(ron::extensions::Extensions::UNWRAP_VARIANT_NEWTYPES)
}
