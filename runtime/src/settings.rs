//! The environment variables that the runtime reads, once.

use std::env;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

/// When kernels are compiled again for the values that they are launched with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Specialise {
    /// Never.
    Off,
    /// Kernels that are launched often, while the program goes on.
    #[default]
    Background,
    /// Before every launch, for tests.
    Always,
}

/// Which devices run kernels on copies of managed memory in their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Mirroring {
    /// None.
    Off,
    /// Those with memory of their own, where it repays the copying.
    #[default]
    Discrete,
    /// All, as if they were discrete.
    On,
    /// All, whatever it costs, for tests.
    Always,
}

/// Which of OptiX's meshes get twins, on a device with ray queries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Twinning {
    /// All but the smallest, on a GPU.
    #[default]
    Gpu,
    /// All, on any device, for tests.
    Always,
}

/// What the environment asks of the runtime.
pub struct Settings {
    /// `CUVEE_CACHE_DIR`, or `cuvee` in the user's cache folder.
    pub cache_dir: Option<PathBuf>,
    /// `CUVEE_CACHE_SIZE`, such as `500MB`; 0 turns the cache off.
    pub cache_bytes: u64,
    /// `CUVEE_CHECK_MEMORY`: kernels check their accesses.
    pub check_memory: bool,
    /// `CUVEE_CC`: the major and minor compute capability that devices report.
    pub compute_capability: (u32, u32),
    /// `CUVEE_DUMP`: where each compiled kernel's IR and code are written.
    pub dump_dir: Option<PathBuf>,
    /// `CUDA_LAUNCH_BLOCKING`: a launch returns when its kernel has ended.
    pub launch_blocking: bool,
    /// `CUVEE_MIRROR`.
    pub mirroring: Mirroring,
    /// `CUVEE_MIRROR_SIZE`, such as `2GiB`: the most that one stream's mirrors take of the device's memory.
    pub mirror_bytes: u64,
    /// `CUVEE_NOTICE_SECONDS`: how long launches wait for the compiler before a terminal is told.
    pub notice_after: Option<Duration>,
    /// `CUVEE_SHARED_MEMORY`, such as `99KiB`: what devices report for one block, in place of their own.
    pub shared_bytes: Option<u32>,
    /// `CUVEE_SPECIALISE`.
    pub specialise: Specialise,
    /// `CUVEE_RAY_QUERIES`.
    pub twinning: Twinning,
    /// `CUDA_VISIBLE_DEVICES`.
    pub visible_devices: Option<String>,
    /// What is wrong with a value that was given. Initialisation fails with it, so that a typo is not ignored.
    pub mistake: Option<String>,
}

/// Read at the first call, and fixed from then on.
pub fn settings() -> &'static Settings {
    static SETTINGS: LazyLock<Settings> = LazyLock::new(Settings::read);
    &SETTINGS
}

impl Settings {
    /// The compute capability that devices report without `CUVEE_CC`.
    pub const DEFAULT_CAPABILITY: (u32, u32) = (8, 0);

    fn read() -> Self {
        let path = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let mut mistake = None;
        let switch = |text: &str| matches!(text, "0" | "1").then_some(text == "1");
        let size = |text: &str| Some(text.parse::<bytesize::ByteSize>().ok()?.as_u64());
        let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
        Self {
            cache_dir: path("CUVEE_CACHE_DIR").or_else(|| Some(dirs::cache_dir()?.join("cuvee"))),
            cache_bytes: parsed("CUVEE_CACHE_SIZE", "500MB", size, &mut mistake).unwrap_or(2 << 30),
            check_memory: parsed("CUVEE_CHECK_MEMORY", "0 or 1", switch, &mut mistake).unwrap_or(false),
            compute_capability: parsed("CUVEE_CC", "8.6", compute_capability, &mut mistake)
                .unwrap_or(Self::DEFAULT_CAPABILITY),
            dump_dir: path("CUVEE_DUMP"),
            launch_blocking: env::var("CUDA_LAUNCH_BLOCKING").is_ok_and(|text| text.trim() == "1"),
            mirroring: parsed("CUVEE_MIRROR", "off, discrete, on or always", |text| text.parse().ok(), &mut mistake)
                .unwrap_or_default(),
            mirror_bytes: parsed("CUVEE_MIRROR_SIZE", "2GiB", size, &mut mistake).unwrap_or(u64::MAX),
            notice_after: parsed("CUVEE_NOTICE_SECONDS", "2", seconds, &mut mistake),
            shared_bytes: parsed("CUVEE_SHARED_MEMORY", "227KiB", |text| size(text)?.try_into().ok(), &mut mistake),
            specialise: parsed("CUVEE_SPECIALISE", "off, background or always", |text| text.parse().ok(), &mut mistake)
                .unwrap_or_default(),
            twinning: parsed("CUVEE_RAY_QUERIES", "gpu or always", |text| text.parse().ok(), &mut mistake)
                .unwrap_or_default(),
            visible_devices: env::var_os("CUDA_VISIBLE_DEVICES").map(|list| list.to_string_lossy().into_owned()),
            mistake,
        }
    }
}

fn parsed<T>(name: &str, example: &str, parse: impl Fn(&str) -> Option<T>, mistake: &mut Option<String>) -> Option<T> {
    let text = env::var_os(name).filter(|text| !text.is_empty())?;
    let value = parse(text.to_string_lossy().trim());
    if value.is_none() {
        *mistake = Some(format!("{name} is {text:?}; give a value such as {example}"));
    }
    value
}

/// Reads `8.6` or `86`.
fn compute_capability(text: &str) -> Option<(u32, u32)> {
    let (major, minor) = text.split_once('.').or_else(|| text.split_at_checked(text.len().checked_sub(1)?))?;
    let major = major.parse().ok()?;
    let minor = minor.parse().ok()?;
    ((1..100).contains(&major) && minor < 10).then_some((major, minor))
}

#[cfg(test)]
mod tests {
    use super::compute_capability;

    #[test]
    fn reads_a_compute_capability_with_or_without_its_dot() {
        assert_eq!(["8.6", "86", "120"].map(compute_capability), [Some((8, 6)), Some((8, 6)), Some((12, 0))]);
        assert_eq!(["8", "8.", "8.10", "sm_80", "0.0", "é"].map(compute_capability), [None; 6]);
    }
}
