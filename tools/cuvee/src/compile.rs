//! `cuvee compile`

use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use cuvee_ir::{Capabilities, Lowered};
use rayon::prelude::*;

use crate::kernels::Input;
use crate::targets::Target;

/// Leaves room for the suffixes within the 255 bytes that file systems allow.
const MAX_STEM_BYTES: usize = 200;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    input: Input,
    /// The device to compile for
    #[arg(long, value_name = "NAME")]
    target: Target,
    /// The folder that gets one file for each kernel
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// What to write
    #[arg(long, default_value = "spirv")]
    emit: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// SPIR-V for Vulkan, in .spv files
    Spirv,
    /// cuvee's IR after lowering, as text in .ir files
    Ir,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let modules = options.input.load()?;
    let kernels = modules.kernels();
    let capabilities = options.target.capabilities();
    fs::create_dir_all(&options.output).with_context(|| format!("cannot create {}", options.output.display()))?;

    let stems = file_stems(kernels.iter().map(|kernel| kernel.name));
    let refusals: Vec<Option<String>> = (kernels.par_iter().zip(stems).with_max_len(1))
        .map(|(kernel, stem)| {
            match kernel.compile(&capabilities, |lowered| options.emit.write(&lowered, &capabilities)) {
                Ok(bytes) => {
                    let path = options.output.join(format!("{stem}.{}", options.emit.extension()));
                    fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display())).map(|()| None)
                }
                Err(error) => Ok(Some(format!("{}: {error}", kernel.name.escape_debug()))),
            }
        })
        .collect::<Result<_>>()?;

    let compiled = refusals.iter().filter(|refusal| refusal.is_none()).count();
    let unreadable = modules.unreadable.iter().map(|reason| format!("a module: {reason}"));
    let refusals: Vec<_> = unreadable.chain(refusals.into_iter().flatten()).collect();
    for refusal in &refusals {
        writeln!(io::stderr(), "cuvee: refused {refusal}")?;
    }
    writeln!(io::stdout(), "{compiled} compiled, {} refused", refusals.len())?;
    Ok(crate::status(refusals.is_empty()))
}

impl Format {
    fn extension(self) -> &'static str {
        match self {
            Self::Spirv => "spv",
            Self::Ir => "ir",
        }
    }

    fn write(self, lowered: &Lowered, capabilities: &Capabilities) -> cuvee_ir::Result<Vec<u8>> {
        Ok(match self {
            Self::Spirv => {
                cuvee_spirv_emit::emit(lowered, capabilities)?.into_iter().flat_map(u32::to_le_bytes).collect()
            }
            Self::Ir => lowered.body.to_string().into_bytes(),
        })
    }
}

/// A distinct, harmless file name for each kernel: its own name where that is short and plain.
fn file_stems<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut uses = HashMap::new();
    let stems = names.map(|name| {
        let plain = |character: char| if character.is_ascii_alphanumeric() { character } else { '_' };
        let mut stem: String = name.chars().map(plain).take(MAX_STEM_BYTES).collect();
        if stem != name || stem.is_empty() {
            stem += &format!("-{}", &blake3::hash(name.as_bytes()).to_hex()[..8]);
        }
        // Some file systems ignore case.
        let count = uses.entry(stem.to_lowercase()).and_modify(|count| *count += 1).or_insert(1);
        if *count == 1 { stem } else { format!("{stem}.{count}") }
    });
    stems.collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::file_stems;

    #[test]
    fn plain_names_are_kept_and_repeats_numbered() {
        assert_eq!(file_stems(["_Z3addPf", "k", "k", "K"].into_iter()), ["_Z3addPf", "k", "k.2", "K.3"]);
    }

    #[test]
    fn other_names_become_short_distinct_and_harmless() {
        let (long, longer) = ("n".repeat(5000), "n".repeat(5001));
        let names = ["../../x", "/etc/x", "", ".", "a$b", "a%b", "a_b", "é\n", &long, &longer];
        let stems = file_stems(names.into_iter());
        assert_eq!(stems.iter().collect::<HashSet<_>>().len(), names.len());
        for stem in stems {
            assert!((1..240).contains(&stem.len()), "{stem}");
            assert!(stem.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)), "{stem}");
        }
    }
}
