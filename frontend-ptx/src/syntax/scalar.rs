//! PTX's type names.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Predicate,
    Bits,
    Unsigned,
    Signed,
    Float,
}

macro_rules! scalars {
    ($($variant:ident $class:ident $bits:literal $lanes:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
        #[strum(serialize_all = "lowercase")]
        pub(crate) enum Scalar { $($variant,)* }

        impl Scalar {
            pub fn class(self) -> Class {
                match self { $(Self::$variant => Class::$class,)* }
            }

            /// The width of a whole value, over all its lanes.
            pub fn bits(self) -> u32 {
                match self { $(Self::$variant => $bits,)* }
            }

            /// How many numbers one value packs.
            pub fn lanes(self) -> u32 {
                match self { $(Self::$variant => $lanes,)* }
            }
        }
    };
}

scalars! {
    Pred Predicate 1 1,
    B8 Bits 8 1,
    B16 Bits 16 1,
    B32 Bits 32 1,
    B64 Bits 64 1,
    B128 Bits 128 1,
    U8 Unsigned 8 1,
    U16 Unsigned 16 1,
    U32 Unsigned 32 1,
    U64 Unsigned 64 1,
    U16x2 Unsigned 32 2,
    S8 Signed 8 1,
    S16 Signed 16 1,
    S32 Signed 32 1,
    S64 Signed 64 1,
    S16x2 Signed 32 2,
    F16 Float 16 1,
    F16x2 Float 32 2,
    Bf16 Float 16 1,
    Bf16x2 Float 32 2,
    Tf32 Float 32 1,
    F32 Float 32 1,
    F32x2 Float 64 2,
    F64 Float 64 1,
    E4m3x2 Float 16 2,
    E5m2x2 Float 16 2,
}

impl Scalar {
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    pub fn is_signed(self) -> bool {
        self.class() == Class::Signed
    }

    pub fn is_float(self) -> bool {
        self.class() == Class::Float
    }
}
