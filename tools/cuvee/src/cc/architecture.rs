//! Chooses the one architecture whose PTX takes the place of all that a command line asks for.

use std::fmt;

use anyhow::{Context, Result};

use super::arguments::Arguments;

/// The options that ask for an architecture or a kind of code, in nvcc's words and in clang's.
pub const OPTIONS: [&str; 8] =
    ["arch", "code", "gencode", "dlto", "lto", "gen-opt-lto", "cuda-gpu-arch", "offload-arch"];
/// Compilers refuse other numbers, which `CUVEE_CC` may give.
const KNOWN: [u32; 11] = [50, 60, 61, 70, 75, 80, 86, 89, 90, 100, 120];

/// Displays as `80` or `90a`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Architecture {
    pub number: u32,
    suffix: String,
}

impl Architecture {
    /// The newest that a device of this compute capability runs.
    pub fn of_device(capability: u32) -> Self {
        Self { number: KNOWN.into_iter().rfind(|&known| known <= capability).unwrap_or(KNOWN[0]), suffix: "".into() }
    }

    fn parse(name: &str, capability: u32) -> Option<Self> {
        if ["native", "all", "all-major"].contains(&name) {
            return Some(Self::of_device(capability));
        }
        let version = ["sm_", "compute_", "lto_"].into_iter().find_map(|prefix| name.strip_prefix(prefix))?;
        let number = version.strip_suffix(['a', 'f']).unwrap_or(version);
        Some(Self { number: number.parse().ok()?, suffix: version[number.len()..].into() })
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", self.number, self.suffix)
    }
}

/// The architecture to compile for, if any is asked for, and another to try if that fails.
///
/// The first is the newest asked for that the device has. Where all are newer, their code may hold instructions that
/// cuvee refuses, so the device's own comes first and then the oldest of them.
pub fn choose(arguments: &Arguments, capability: u32) -> Result<(Option<Architecture>, Option<Architecture>)> {
    let mut asked = Vec::new();
    let plain = arguments.named("arch").last().into_iter().chain(arguments.named("cuda-gpu-arch"));
    for argument in plain.chain(arguments.named("offload-arch")).chain(arguments.named("gencode")) {
        let value = argument.value.to_string_lossy();
        let items = value.split(',').map(|item| item.trim_matches(['"', ' ']));
        let names: Vec<_> = match &*argument.name {
            "gencode" => items.filter_map(|item| item.strip_prefix("arch=")).collect(),
            _ => items.collect(),
        };
        let parsed: Option<Vec<_>> = names.into_iter().map(|name| Architecture::parse(name, capability)).collect();
        asked.extend(parsed.filter(|parsed| !parsed.is_empty()).with_context(|| {
            format!("-{} {value:?} names no architecture; give one such as compute_80", argument.name)
        })?);
    }
    asked.sort();
    Ok(match asked.iter().rfind(|asked| asked.number <= capability) {
        None if !asked.is_empty() => (Some(Architecture::of_device(capability)), asked.first().cloned()),
        best => (best.cloned(), None),
    })
}

#[cfg(test)]
mod tests {
    use super::super::arguments::tests::parse;

    fn chosen(line: &str, capability: u32) -> anyhow::Result<String> {
        let (first, second) = super::choose(&parse(line)?, capability)?;
        Ok(first.iter().chain(&second).map(ToString::to_string).collect::<Vec<_>>().join(" then "))
    }

    #[test]
    fn the_newest_that_the_device_has_is_chosen() {
        for (line, expected) in [
            ("a.cu", ""),
            ("-arch=native", "80"),
            ("--gpu-architecture all-major", "80"),
            ("-arch=sm_80 -arch sm_75", "75"),
            ("--gpu-architecture=compute_75 --gpu-code=sm_75,sm_86", "75"),
            ("-gencode arch=compute_70,code=sm_70 -gencode=code=sm_75,arch=compute_75 -arch=sm_89", "75"),
            ("--generate-code=arch=compute_90a,code=[sm_90a,compute_90a] -arch=sm_120", "80 then 90a"),
            (r#"--generate-code arch=compute_86,"code=sm_86,lto_86""#, "80 then 86"),
            ("-arch=lto_80", "80"),
            ("--cuda-gpu-arch=sm_52 --offload-arch=sm_70,sm_90", "70"),
        ] {
            assert_eq!(chosen(line, 80).unwrap(), expected, "{line}");
        }
        assert_eq!(chosen("-arch=native", 85).unwrap(), "80");
    }

    #[test]
    fn a_mistyped_architecture_is_refused() {
        for line in ["-arch=80", "-arch=", "-arch=sm_", "-arch=sm_8é", "-gencode code=sm_80", "-arch=sm_99999999999"] {
            assert!(chosen(line, 80).unwrap_err().to_string().contains("names no architecture"), "{line}");
        }
    }
}
