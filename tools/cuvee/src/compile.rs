//! `cuvee compile`

use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use cuvee_ir::{Dialect, Features};

use crate::kernels::Input;
use crate::spirv_text::disassemble;
use crate::target::Target;

/// Leaves room for the suffixes within the 255 bytes that file systems allow.
const MAX_STEM_BYTES: usize = 200;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    input: Input,
    /// The device to compile for
    #[arg(long, value_name = "NAME", value_parser = Target::parser())]
    target: Target,
    /// The folder that gets one file for each kernel
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// What to write [default: SPIR-V, or for a hip target a code object]
    #[arg(long)]
    emit: Option<Format>,
    /// Features to emulate although the target has them, as an older driver may need
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = feature)]
    disable: Vec<Features>,
}

fn feature(name: &str) -> Result<Features> {
    Features::from_name(&name.trim().to_uppercase()).context("`cuvee devices` lists the features")
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// SPIR-V for the target's driver, in .spv files
    Spirv,
    /// The same as text, in .spvasm files
    SpirvText,
    /// LLVM IR for a hip target, in .ll files
    Llvm,
    /// cuvee's IR after lowering, as text in .ir files
    Ir,
}

impl Format {
    fn suits(self, dialect: Dialect) -> bool {
        match self {
            Self::Spirv | Self::SpirvText => !dialect.contains(Dialect::LLVM),
            Self::Llvm => dialect.contains(Dialect::LLVM),
            Self::Ir => true,
        }
    }
}

pub fn run(options: &Options) -> Result<ExitCode> {
    env_logger::Builder::from_env(env_logger::Env::new().filter("CUVEE_LOG")).init();
    let modules = options.input.load()?;
    let mut capabilities = options.target.capabilities();
    capabilities.features -= options.disable.iter().copied().collect();
    let is_offered = options.emit.is_none_or(|format| format.suits(capabilities.dialect));
    ensure!(is_offered, "{} has no such format; leave out --emit", options.target);
    let compiler = options.emit.is_none().then(|| options.target.compiler()).transpose()?;
    fs::create_dir_all(&options.output).with_context(|| format!("cannot create {}", options.output.display()))?;
    let stems = file_stems(modules.names());
    // Each is written at once, as a large library's code takes a gigabyte.
    let (compiled, refusals) = modules.compile(&capabilities, |lowered, place| {
        let (extension, bytes) = match (&compiler, options.emit) {
            (Some(compile), _) => compile(lowered).map(|binary| (binary.extension, binary.bytes))?,
            (_, Some(Format::Ir)) => ("ir", lowered.to_string().into_bytes()),
            (_, Some(Format::SpirvText)) => ("spvasm", disassemble(&options.target.spell(&lowered)?)?.into_bytes()),
            (_, Some(Format::Llvm)) => ("ll", options.target.spell(&lowered)?),
            _ => ("spv", options.target.spell(&lowered)?),
        };
        let path = options.output.join(format!("{}.{extension}", stems[place]));
        Ok(fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display())))
    });
    let written = compiled.into_iter().map(|(_, outcome)| outcome).collect::<Result<Vec<()>>>()?.len();
    for refusal in &refusals {
        writeln!(io::stderr(), "cuvee: {refusal}")?;
    }
    writeln!(io::stdout(), "{} compiled, {} refused", written, refusals.len())?;
    Ok(crate::status(refusals.is_empty()))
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
        let long = "n".repeat(5000);
        let longer = "n".repeat(5001);
        let names = ["../../x", "/etc/x", "", ".", "a$b", "a%b", "a_b", "é\n", &long, &longer];
        let stems = file_stems(names.into_iter());
        assert_eq!(stems.iter().collect::<HashSet<_>>().len(), names.len());
        for stem in stems {
            assert!((1..240).contains(&stem.len()), "{stem}");
            assert!(stem.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)), "{stem}");
        }
    }
}
