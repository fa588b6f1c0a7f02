//! What `--target` names: a driver that takes SPIR-V, or an architecture under HIP.

use std::fmt;

use anyhow::Context;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use cuvee_ir::{Capabilities, Lowered, Result};
#[cfg(feature = "hip")]
use cuvee_runtime_hip as hip;
use strum::{EnumMessage, VariantArray};

#[derive(Clone, Copy)]
pub enum Target {
    Spirv(cuvee_ir::Target),
    #[cfg(feature = "hip")]
    Hip(&'static hip::Architecture),
}

/// A kernel as the target's driver loads it.
pub struct Binary {
    pub extension: &'static str,
    pub bytes: Vec<u8>,
    /// The figures of the device's compiler, if that has run.
    pub statistics: Vec<(String, String)>,
}

impl Target {
    fn all() -> impl Iterator<Item = Self> {
        let all = cuvee_ir::Target::VARIANTS.iter().copied().map(Self::Spirv);
        #[cfg(feature = "hip")]
        let all = all.chain(hip::ARCHITECTURES.iter().map(Self::Hip));
        all
    }

    pub fn parser() -> impl TypedValueParser<Value = Self> {
        let described = |target: Self| {
            let help = match target {
                Self::Spirv(profile) => profile.get_documentation(),
                #[cfg(feature = "hip")]
                Self::Hip(_) => None,
            };
            PossibleValue::new(&*target.to_string().leak()).help(help)
        };
        let named = |name: String| Self::all().find(|target| target.to_string() == name).context("no such target");
        PossibleValuesParser::new(Self::all().map(described)).try_map(named)
    }

    pub fn capabilities(self) -> Capabilities {
        match self {
            Self::Spirv(profile) => profile.capabilities(),
            #[cfg(feature = "hip")]
            Self::Hip(architecture) => architecture.capabilities(),
        }
    }

    /// SPIR-V, or LLVM IR.
    pub fn spell(self, kernel: &Lowered) -> Result<Vec<u8>> {
        match self {
            Self::Spirv(profile) => {
                let words = cuvee_spirv_emit::emit(kernel, &profile.capabilities())?;
                Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
            }
            #[cfg(feature = "hip")]
            Self::Hip(architecture) => hip::emit(kernel, architecture).map(String::into_bytes),
        }
    }

    /// What makes binaries, or why there can be none.
    pub fn compiler(self) -> anyhow::Result<impl Fn(Lowered) -> Result<Binary> + Sync> {
        #[cfg(feature = "hip")]
        if let Self::Hip(_) = self {
            hip::Compiler::get()?;
        }
        Ok(move |kernel: Lowered| match (self, self.spell(&kernel)?) {
            (Self::Spirv(_), bytes) => Ok(Binary { extension: "spv", bytes, statistics: Vec::new() }),
            #[cfg(feature = "hip")]
            (Self::Hip(architecture), text) => {
                let hip::CodeObject { bytes, metadata } =
                    hip::CodeObject::compile(&text, &kernel.interface, architecture)
                        .map_err(|error| cuvee_ir::Error::unsupported(error.to_string()))?;
                Ok(Binary { extension: "hsaco", bytes, statistics: metadata.statistics() })
            }
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Spirv(profile) => profile.fmt(out),
            #[cfg(feature = "hip")]
            Self::Hip(architecture) => write!(out, "hip-{}", architecture.name),
        }
    }
}
