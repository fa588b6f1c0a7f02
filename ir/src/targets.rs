//! Named capability profiles, for compiling without the device. Those for RADV and ANV describe Mesa 26.2.

use crate::passes::float::MEASURED;
use crate::{Capabilities, Dialect, Element, Features, MatrixLanes, MatrixUnit};

/// A family of GPUs on one driver. Each variant's comment is its help in `cuvee compile`.
#[derive(
    Clone, Copy, Debug, strum::Display, strum::EnumString, strum::IntoStaticStr, strum::EnumMessage, strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Target {
    /// Mesa 26's software driver
    Lavapipe,
    /// H100 and H200, on NVIDIA's Vulkan driver
    NvidiaHopper,
    /// Radeon RX 400 and 500, on RADV
    AmdPolaris,
    /// Vega, and Ryzen up to the 5000s, on RADV
    AmdVega,
    /// Radeon RX 6000 and the Steam Deck, on RADV
    AmdRdna2,
    /// Radeon RX 7000, on RADV
    AmdRdna3,
    /// Radeon RX 9000, on RADV
    AmdRdna4,
    /// Iris Xe, on ANV
    IntelTigerLake,
    /// Arc A-series, on ANV
    IntelDg2,
    /// Meteor Lake, on ANV
    IntelMeteorLake,
    /// Arc B-series and Lunar Lake, on ANV
    IntelBattlemage,
    /// Iris Xe, on Level Zero
    L0TigerLake,
    /// Arc A-series, on Level Zero
    L0Dg2,
    /// Meteor Lake, on Level Zero
    L0MeteorLake,
    /// Arc B-series and Lunar Lake, on Level Zero
    L0Battlemage,
}

const KIB: u32 = 1024;

impl Target {
    /// What a device of the family would report after its self-test.
    pub fn capabilities(self) -> Capabilities {
        match self {
            Self::Lavapipe => lavapipe(),
            Self::NvidiaHopper => nvidia(),
            Self::AmdPolaris => polaris(),
            Self::AmdVega => Capabilities { subgroup_size: 64, ..rdna2() },
            Self::AmdRdna2 => rdna2(),
            Self::AmdRdna3 => with_units(radv(), MatrixUnit::usual(MatrixLanes::CopiedLines).into()),
            Self::AmdRdna4 => with_units(radv(), MatrixUnit::with_bf16(MatrixLanes::Lines)),
            Self::IntelTigerLake => without(anv(), Features::GLOBAL_ATOMIC_ADD_F32),
            Self::IntelDg2 => with_units(anv(), MatrixUnit::with_bf16(MatrixLanes::Words { width: 8 })),
            Self::IntelMeteorLake => with(anv(), Features::FP64 | Features::DENORMALS64),
            Self::IntelBattlemage => battlemage(),
            Self::L0TigerLake => level_zero(Self::IntelTigerLake, 64 * KIB),
            Self::L0Dg2 => level_zero(Self::IntelDg2, 64 * KIB),
            Self::L0MeteorLake => level_zero(Self::IntelMeteorLake, 64 * KIB),
            Self::L0Battlemage => {
                with_units(level_zero(Self::IntelBattlemage, 128 * KIB), MatrixUnit::with_bf16(MatrixLanes::Halves))
            }
        }
    }
}

impl Capabilities {
    /// A driver's claims, completed by what the self-test would find on `target`. For devices that execute nothing.
    pub fn assuming(&self, target: Target) -> Self {
        let known = target.capabilities();
        let measured = MEASURED | Features::MATRIX_LOADS;
        let mut assumed = self.clone();
        assumed.features = (self.features - measured) | (known.features & measured);
        // Before RDNA2, RADV splits every multiply-add but that of `SPV_KHR_fma`.
        if matches!(target, Target::AmdPolaris | Target::AmdVega) && !self.dialect.contains(Dialect::FMA_INSTRUCTION) {
            assumed.features -= Features::FMA32;
        }
        // The targets for Level Zero lack this only because a file of SPIR-V cannot carry its build option.
        if self.dialect.contains(Dialect::KERNEL) {
            assumed.features |= Features::FLUSH32;
        }
        assumed.dialect |= known.dialect & Dialect::CONTRACTED_FMA;
        assumed.matrix_units.retain(|unit| known.matrix_units.contains(unit));
        assumed.features.set(Features::MATRICES, !assumed.matrix_units.is_empty());
        assumed
    }
}

fn with(capabilities: Capabilities, added: Features) -> Capabilities {
    Capabilities { features: capabilities.features | added, ..capabilities }
}

fn without(capabilities: Capabilities, missing: Features) -> Capabilities {
    Capabilities { features: capabilities.features - missing, ..capabilities }
}

fn with_units(capabilities: Capabilities, matrix_units: Vec<MatrixUnit>) -> Capabilities {
    Capabilities { matrix_units, ..with(capabilities, Features::MATRICES) }
}

/// What the real GPUs have in common. For AMD and Intel, the features that only a self-test shows are assumed.
fn gpu() -> Capabilities {
    Capabilities {
        features: Features::FP16
            | Features::FMA16
            | Features::FMA32
            | Features::EXACT_FMA32
            | Features::MASKED_LOADS
            | Features::ROUND_TRIP16
            | Features::MIN_MAX
            | Features::ROUND_TO_WHOLE
            | Features::SATURATING_TO_INT
            | Features::ACCURATE_ROOTS
            | Features::ACCURATE_EXP_LOG
            | Features::DENORMALS32
            | Features::FLUSH32
            | Features::DOT_PRODUCT
            | Features::BALLOTS
            | Features::SUBGROUP32
            | Features::SUBGROUP_PROGRESS
            | Features::SUBGROUP_REDUCE
            | Features::SHARED_VIEWS
            | Features::GLOBAL_ATOMIC_LOGIC
            | Features::GLOBAL_ATOMICS64
            | Features::GLOBAL_ATOMIC_ADD_F32
            | Features::CLOCK,
        dialect: Dialect::MAXIMAL_RECONVERGENCE
            | Dialect::PRESERVE_DENORMALS16
            | Dialect::PRESERVE_DENORMALS32
            | Dialect::ROUND_TO_NEAREST,
        subgroup_size: 32,
        max_shared_bytes: 64 * KIB,
        max_private_bytes: 32 * KIB,
        max_inline_argument_bytes: 256,
        address_bias: 0,
        matrix_units: Vec::new(),
    }
}

fn nvidia() -> Capabilities {
    Capabilities {
        features: Features::all()
            - Features::EXACT_DIVIDE32
            - Features::ROUND_TRIP16
            - Features::APPROXIMATIONS_KEEP
            - Features::SAMPLERS
            - Features::RAY_QUERIES,
        dialect: (gpu().dialect
            | Dialect::PRESERVE_DENORMALS64
            | Dialect::CONTRACTED_FMA
            | Dialect::HIDDEN_BIT_COUNT
            | Dialect::WIDE_DEVICE_CLOCK
            | Dialect::FLATTENS_SHORT_ARMS)
            - Dialect::ROUND_TO_NEAREST,
        max_shared_bytes: 48 * KIB,
        max_private_bytes: 8 * KIB,
        matrix_units: vec![
            MatrixUnit::new(16, 8, 16, Element::F16, Element::F32),
            MatrixUnit::new(16, 8, 16, Element::F16, Element::F16),
            MatrixUnit::new(16, 8, 32, Element::S8, Element::S32),
            MatrixUnit::new(16, 8, 32, Element::U8, Element::S32),
            MatrixUnit::new(16, 16, 16, Element::Bf16, Element::F32),
        ],
        ..gpu()
    }
}

/// What RADV and ANV have in common.
fn mesa() -> Capabilities {
    Capabilities {
        dialect: gpu().dialect | Dialect::FMA_INSTRUCTION | Dialect::PRESERVE_DENORMALS64 | Dialect::FLUSH_DENORMALS32,
        max_private_bytes: 4 * KIB,
        ..gpu()
    }
}

fn radv() -> Capabilities {
    let added = Features::FP64
        | Features::DENORMALS64
        | Features::SHARED_ATOMICS64
        | Features::SHARED_ATOMIC_ADD_F32
        | Features::APPROXIMATIONS_KEEP
        | Features::DEVICE_CLOCK;
    Capabilities { dialect: mesa().dialect | Dialect::RADV, address_bias: 0xffff_8000_0000_0000, ..with(mesa(), added) }
}

fn rdna2() -> Capabilities {
    without(radv(), Features::GLOBAL_ATOMIC_ADD_F32)
}

/// These chips have only low addresses.
fn polaris() -> Capabilities {
    Capabilities {
        dialect: radv().dialect - Dialect::PRESERVE_DENORMALS16,
        subgroup_size: 64,
        address_bias: 0,
        ..without(rdna2(), Features::FP16 | Features::FMA16)
    }
}

fn anv() -> Capabilities {
    Capabilities { dialect: mesa().dialect | Dialect::FEW_REGISTERS, max_shared_bytes: 48 * KIB, ..mesa() }
}

fn battlemage() -> Capabilities {
    let added = Features::FP64 | Features::DENORMALS64 | Features::GLOBAL_ATOMIC_ADD_F64;
    with_units(with(anv(), added), MatrixUnit::with_bf16(MatrixLanes::Words { width: 16 }))
}

/// The GPU of a target for ANV, on Intel's own driver.
fn level_zero(target: Target, max_shared_bytes: u32) -> Capabilities {
    let missing = Features::FLUSH32 | Features::MATRICES;
    let mut on_anv = with(target.capabilities(), Features::APPROXIMATIONS_KEEP);
    // OpenCL asks for this.
    on_anv.features.set(Features::EXACT_DIVIDE64, on_anv.has(Features::FP64));
    let dialect = Dialect::KERNEL | Dialect::FEW_REGISTERS;
    Capabilities { dialect, max_shared_bytes, matrix_units: Vec::new(), ..without(on_anv, missing) }
}

fn lavapipe() -> Capabilities {
    Capabilities {
        features: Features::all()
            - Features::FMA16
            - Features::MASKED_LOADS
            - Features::MATRICES
            - Features::MATRIX_LOADS
            - Features::DENORMALS32
            - Features::DENORMALS64
            - Features::ACCURATE_EXP_LOG
            - Features::SUBGROUP32
            - Features::SUBGROUP_PROGRESS
            - Features::SAMPLERS
            - Features::RAY_QUERIES
            - Features::ORDERED_WORKGROUPS
            - Features::GLOBAL_ATOMIC_ADD_F64
            - Features::SHARED_ATOMIC_ADD_F64,
        dialect: Dialect::MAXIMAL_RECONVERGENCE | Dialect::ROUND_TO_NEAREST,
        subgroup_size: 8,
        max_shared_bytes: 32 * KIB,
        ..gpu()
    }
}
