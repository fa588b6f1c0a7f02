//! The back ends, and which of them runs each GPU.

use std::cmp::Reverse;

use cuvee_runtime_hal::{self as hal, Description, DeviceKind, Pci};

use crate::device::limits::BLOCK_THREADS;
use crate::{Code, Result};

type Found = Vec<hal::Result<Box<dyn hal::Adapter>>>;
type Search = fn(hal::Options) -> hal::Result<Found>;

/// In the order of preference.
const BACK_ENDS: [(&str, Search); 3] = [
    (cuvee_runtime_l0::NAME, cuvee_runtime_l0::adapters),
    (cuvee_runtime_vulkan::NAME, cuvee_runtime_vulkan::adapters),
    (hip::NAME, hip::adapters),
];

#[cfg(feature = "hip")]
use cuvee_runtime_hip as hip;

#[cfg(not(feature = "hip"))]
mod hip {
    use super::{Description, Found, hal};

    pub const NAME: &str = "hip";

    pub fn adapters(_: hal::Options) -> hal::Result<Found> {
        Err(hal::Error::Unsupported("this build has no hip back end, which CUVEE_BACKEND asks for".into()))
    }

    pub fn may_add_to<'a>(_: impl Iterator<Item = &'a Description>) -> bool {
        false
    }
}

pub fn named(name: &str) -> Option<&'static str> {
    BACK_ENDS.into_iter().map(|(known, _)| known).find(|&known| known == name)
}

/// One device as each back end that can run it sees it, best first. There is at least one.
pub struct Routes(Vec<Box<dyn hal::Adapter>>);

impl Routes {
    pub fn best(&self) -> &Description {
        self.0[0].description()
    }

    /// What the first route that works gives, or else the last one's failure.
    pub fn first_that<T>(&self, open: impl Fn(&dyn hal::Adapter) -> Result<T>) -> Result<T> {
        self.0[1..].iter().fold(open(&*self.0[0]), |outcome, route| {
            outcome.or_else(|error| {
                log::warn!("{error}; trying the {} back end", route.description().backend);
                open(&**route)
            })
        })
    }

    fn takes(&self, other: &Description) -> bool {
        let place = |pci: Pci| Some([pci.domain, pci.bus, pci.device, pci.function]).filter(|&place| place != [0; 4]);
        let (ours, theirs) = (self.best().pci, other.pci);
        self.0.iter().all(|route| route.description().backend != other.backend)
            && (ours.vendor_id, ours.device_id) == (theirs.vendor_id, theirs.device_id)
            && place(ours).zip(place(theirs)).is_none_or(|(ours, theirs)| ours == theirs)
    }
}

/// The usable devices of one back end or of all, best first.
pub fn find(only: Option<&str>, options: hal::Options) -> Result<Vec<Routes>> {
    let mut found = Found::new();
    for (name, search) in BACK_ENDS {
        let is_needed =
            || name != hip::NAME || hip::may_add_to(found.iter().flatten().map(|adapter| adapter.description()));
        if only.map_or_else(is_needed, |only| only == name) {
            found.extend(search(options).unwrap_or_else(|error| vec![Err(error)]));
        }
    }
    choose(found)
}

pub(super) fn choose(found: Found) -> Result<Vec<Routes>> {
    let (mut usable, mut reasons) = (Vec::<Routes>::new(), Vec::new());
    for adapter in found {
        match adapter {
            Ok(adapter) => match usable.iter_mut().find(|routes| routes.takes(adapter.description())) {
                Some(routes) => routes.0.push(adapter),
                None => usable.push(Routes(vec![adapter])),
            },
            Err(reason) => reasons.push(reason.to_string()),
        }
    }
    reasons.iter().for_each(|reason| log::warn!("{reason}"));
    // On older integrated GPUs, Level Zero has smaller workgroups than programs count on.
    for Routes(routes) in &mut usable {
        routes.sort_by_key(|route| Reverse(route.description().limits.max_workgroup_size.min(BLOCK_THREADS)));
    }
    usable.sort_by_key(|routes| routes.best().kind);
    let Some(best) = usable.first().map(|routes| routes.best().kind) else {
        let reasons = if reasons.is_empty() { "no driver lists a device".into() } else { reasons.join(", and ") };
        return Err(Code::NoDevice.because(format_args!(
            "{reasons}; install a current Vulkan, Level Zero or ROCm driver for the GPU, or lavapipe from Mesa 26 to run on \
             the processor"
        )));
    };
    usable.retain(|routes| best == DeviceKind::Software || routes.best().kind != DeviceKind::Software);
    Ok(usable)
}
