//! Finds devices, and reads the settings that choose and restrict them.

use std::env;
use std::sync::LazyLock;
use std::time::Duration;

use cuvee_ir::Target;
use cuvee_runtime_hal::{self as hal, Description, WindowsLimits, software_faults};
use strum::VariantNames;

use super::back_ends::Routes;
use super::failure::Settled;
use super::injection::{Call, Fault};
use super::{back_ends, self_test};
use crate::engine::process::{exit, pinned_at_exit};
use crate::engine::work::watchdog;
use crate::engine::{Abilities, Device, DeviceKind};
use crate::{Code, Result};

/// Like RADV's, it makes addresses negative numbers apart from pointers; unlike RADV's, it fits every device.
const TEST_BIAS: i64 = -(1 << 44);

/// A device that may not be open yet.
pub struct Adapter {
    routes: Routes,
    description: Description,
    settings: Settings,
    device: Settled<&'static Device>,
}

/// The usable devices, best first. A software device is listed only when there is no GPU.
pub fn adapters() -> Result<&'static [Adapter]> {
    static ADAPTERS: LazyLock<Result<Vec<Adapter>>> = LazyLock::new(|| find().inspect(|_| exit::precede_back_ends()));
    ADAPTERS.as_deref().map_err(Clone::clone)
}

fn find() -> Result<Vec<Adapter>> {
    let settings = Settings::read(|name| env::var_os(name).map(|text| text.to_string_lossy().into_owned()))?;
    pinned_at_exit::restore_after_back_ends();
    let found = back_ends::find(settings.back_end, settings.options)?;
    let mut adapters = Vec::<Adapter>::new();
    for routes in found {
        let mut description = Description { luid: routes.luid(), ..routes.best().clone() };
        adapters.iter().for_each(|earlier| tell_apart(&mut description, &earlier.description));
        adapters.push(Adapter { routes, description, settings, device: Settled::default() });
    }
    Ok(adapters)
}

/// Programs identify a device by its UUID or its place on the bus, which some drivers repeat or leave out.
fn tell_apart(description: &mut Description, earlier: &Description) {
    if description.uuid == earlier.uuid {
        description.uuid = u128::from_be_bytes(description.uuid).wrapping_add(1).to_be_bytes();
    }
    let place = |pci: hal::Pci| [pci.domain, pci.bus, pci.device, pci.function];
    if place(description.pci) == place(earlier.pci) {
        description.pci.domain += 1;
    }
}

impl Adapter {
    /// What the back end says of it, without opening it.
    pub fn description(&self) -> &Description {
        self.opened().map_or(&self.description, Device::description)
    }

    /// `None` until somebody has opened it.
    pub fn opened(&self) -> Option<&'static Device> {
        self.device.get().copied()
    }

    /// The first call opens and tests the device.
    pub fn open(&'static self) -> Result<&'static Device> {
        self.device.get_or_try(|| self.routes.first_that(|route| self.open_and_test(route))).copied()
    }

    fn open_and_test(&self, raw: &dyn hal::Adapter) -> Result<&'static Device> {
        let Description { uuid, luid, pci, .. } = self.description;
        let mut description = Description { uuid, luid, pci, ..raw.description().clone() };
        description.limits.longest_dispatch.take_if(|_| self.settings.slice.is_some());
        let budget = self.settings.slice.or(description.limits.watchdog.then_some(watchdog::BUDGET));
        let open = || exit::guarded(|| self.settings.fault.map_or_else(|| raw.open(), |fault| fault.open(raw)));
        pinned_at_exit::restore_after_back_ends();
        let raw = if description.kind == DeviceKind::Software { software_faults::catching(open) } else { open() }?;
        let device = Device::new(raw, description, budget.filter(|budget| !budget.is_zero()));
        exit::watch(device);
        let capabilities = match self.settings.assumed {
            Some(target) => {
                device.twins.skip_trial();
                device.capabilities().assuming(target)
            }
            None => self_test::capabilities(device)?,
        };
        device.make_ready(capabilities, self.settings.disabled)?;
        Ok(device)
    }
}

#[derive(Clone, Copy, Debug)]
struct Settings {
    back_end: Option<&'static str>,
    options: hal::Options,
    disabled: Abilities,
    slice: Option<Duration>,
    fault: Option<Fault>,
    /// Stands in for the self-test.
    assumed: Option<Target>,
}

impl Settings {
    fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let text = |name| variable(name).map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
        let wrong =
            |name, text: &str, remedy: &str| Code::InvalidValue.because(format_args!("{name} has {text:?}; {remedy}"));
        let back_end = match text("CUVEE_BACKEND").map(|name| name.to_lowercase()).as_deref() {
            None => None,
            Some(name) => {
                Some(back_ends::named(name).ok_or_else(|| wrong("CUVEE_BACKEND", name, "give vulkan, l0 or hip"))?)
            }
        };

        let mut disabled = Abilities::NONE;
        for name in text("CUVEE_DISABLE").unwrap_or_default().split([',', ' ']).filter(|name| !name.is_empty()) {
            disabled = disabled.with(name).ok_or_else(|| {
                let names = Abilities::NONE.others().names();
                wrong("CUVEE_DISABLE", name, &format!("give any of {}", names.join(",")))
            })?;
        }

        let bias = |text: String| {
            address_bias(&text).ok_or_else(|| {
                wrong("CUVEE_ADDRESS_BIAS", &text, "give 1, or a multiple of 0x200000 between -2^46 and 2^46")
            })
        };
        let slice = |text: String| {
            let time = text.parse().ok().and_then(|ms: f64| Duration::try_from_secs_f64(ms / 1e3).ok());
            time.map(|time| time.min(Duration::from_secs(3600)))
                .ok_or_else(|| wrong("CUVEE_SLICE_MS", &text, "give milliseconds, or 0 for no slicing"))
        };
        let fault = |text: String| {
            let remedy =
                format!("give out_of_memory:CALL:N or device_lost:CALL:N for any of {}", Call::VARIANTS.join(","));
            Fault::parse(&text).ok_or_else(|| wrong("CUVEE_FAULT", &text, &remedy))
        };
        let fault = text("CUVEE_FAULT").map(fault).transpose()?;
        let address_bias = text("CUVEE_ADDRESS_BIAS").map(bias).transpose()?;
        let limits = |text: String| {
            windows_limits(&text).ok_or_else(|| {
                let names = Vec::from_iter(WindowsLimits::all().iter_names().map(|(name, _)| name.to_lowercase()));
                wrong("CUVEE_LIMITS", &text, &format!("give windows, or any of {}", names.join(",")))
            })
        };
        let imposed = text("CUVEE_LIMITS").map(limits).transpose()?.unwrap_or_default();
        let options = hal::Options { address_bias, imposed, ..hal::Options::default() };
        let slice = text("CUVEE_SLICE_MS").map(slice).transpose()?;
        let target =
            |name: String| name.parse().map_err(|_| wrong("CUVEE_ASSUME", &name, "give a target of `cuvee compile`"));
        let assumed = text("CUVEE_ASSUME").map(target).transpose()?;
        Ok(Self { back_end, options, disabled, slice, fault, assumed })
    }
}

fn windows_limits(text: &str) -> Option<WindowsLimits> {
    let named =
        |name: &str| if name == "WINDOWS" { Some(WindowsLimits::all()) } else { WindowsLimits::from_name(name) };
    text.to_uppercase().split([',', ' ']).filter(|name| !name.is_empty()).map(named).collect()
}

fn address_bias(text: &str) -> Option<u64> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let size = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16)).ok()?;
    let bias = if size == 1 { TEST_BIAS } else { (size as i64).checked_mul(sign)? };
    (bias % (2 << 20) == 0 && bias.unsigned_abs() <= 1 << 46).then_some(bias as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(name: &str, value: &str) -> Result<Settings> {
        Settings::read(|asked| (asked == name).then(|| value.into()))
    }

    #[test]
    fn reads_each_setting() {
        assert_eq!(read("CUVEE_DISABLE", "large_grids, Fp64,").unwrap().disabled.names(), ["fp64", "large_grids"]);
        assert_eq!(read("CUVEE_SLICE_MS", "0.5").unwrap().slice, Some(Duration::from_micros(500)));
        let imposed = |text| read("CUVEE_LIMITS", text).unwrap().options.imposed;
        assert_eq!(imposed("Watchdog, mapping"), WindowsLimits::WATCHDOG | WindowsLimits::MAPPING);
        assert_eq!(imposed("windows"), WindowsLimits::all());
        for (text, bias) in [("0", 0), ("1", TEST_BIAS), ("-0x200000", -0x200000), ("0xfffff00000000000", TEST_BIAS)] {
            assert_eq!(read("CUVEE_ADDRESS_BIAS", text).unwrap().options.address_bias, Some(bias as u64));
        }
    }

    #[test]
    fn names_a_wrong_value() {
        let cases = [
            ("CUVEE_BACKEND", "metal"),
            ("CUVEE_DISABLE", "fp65"),
            ("CUVEE_ADDRESS_BIAS", "4096"),
            ("CUVEE_ADDRESS_BIAS", "0x8000000000000000"),
            ("CUVEE_SLICE_MS", "-1"),
            ("CUVEE_LIMITS", "dos"),
            ("CUVEE_ASSUME", "voodoo"),
            ("CUVEE_FAULT", "device_lost:launch:1"),
        ];
        for (name, value) in cases {
            let message = read(name, value).unwrap_err().to_string();
            assert!(message.contains(name) && message.contains(value), "{message}");
        }
    }
}
