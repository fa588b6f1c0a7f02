//! What a pipeline is made of, and the image in which that reaches the driver.

use cuvee_ir::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::shapes::Shape;
use crate::structure::header;

/// An image is this word and a [`Description`] in JSON. Traces hold images, so a new field needs a default.
const SIGNATURE: &str = "cuvee-optix ";

/// The words that a ray can carry.
pub const MOST_PAYLOADS: u32 = 32;
/// The words that a hit can carry.
pub const MOST_ATTRIBUTES: u32 = 8;
/// The limit on nested traces, and on the structures from a graph's root to its geometry.
pub const MOST_DEPTH: u32 = 31;

/// What a program is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs, reason = "they are OptiX's")]
pub enum Role {
    RayGeneration,
    Miss,
    Exception,
    ClosestHit,
    AnyHit,
    Intersection,
    DirectCallable,
    ContinuationCallable,
}

impl Role {
    /// How the name of such a program starts.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::RayGeneration => "__raygen__",
            Self::Miss => "__miss__",
            Self::Exception => "__exception__",
            Self::ClosestHit => "__closesthit__",
            Self::AnyHit => "__anyhit__",
            Self::Intersection => "__intersection__",
            Self::DirectCallable => "__direct_callable__",
            Self::ContinuationCallable => "__continuation_callable__",
        }
    }

    /// Which 64-bit word of a record's header holds the [id](Entry::id) of such a program, or 0 for none.
    pub fn header_word(self) -> u32 {
        match self {
            Self::AnyHit | Self::ContinuationCallable => 1,
            Self::Intersection => 2,
            _ => 0,
        }
    }

    pub(crate) fn is_callable(self) -> bool {
        matches!(self, Self::DirectCallable | Self::ContinuationCallable)
    }
}

/// One program of a pipeline.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// What it is for.
    pub role: Role,
    /// An index into [`Description::modules`].
    pub module: usize,
    /// That of its function.
    pub name: String,
    /// Stands for it in records. It is the same in every pipeline and every run, so that compiled kernels can be kept.
    pub id: u64,
}

/// What the program has promised of a pipeline, or asked of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Options {
    /// The [signature](header::SIGNATURE) of the structures that its library builds, or 0 for the first format.
    #[serde(default)]
    pub structures: u32,
    /// The name of the variable that gets the launch's parameters.
    pub parameters: String,
    /// How many words of payload its rays have at most.
    pub payloads: u32,
    /// The same for the attributes of hits.
    pub attributes: u32,
    /// Rays pass through any other geometry.
    pub shapes: Vec<Shape>,
    /// A ray from inside a sphere hits it, and one from outside is told where it would leave.
    #[serde(default = "was_always_so")]
    pub has_hollow_spheres: bool,
    /// Otherwise every ray's time is 0.
    #[serde(default = "was_always_so")]
    pub has_motion: bool,
    /// Its rays go to a mesh's [twin](crate::twin), if it has one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub asks_twins: bool,
    /// How many instances may lie within each other.
    pub instance_levels: u32,
    /// How many traces may.
    pub trace_depth: u32,
    /// A trace past that depth raises an exception.
    pub checks_trace_depth: bool,
    /// Otherwise `optixThrowException` does nothing.
    pub throws: bool,
    /// How many programs the stack must hold at once, if they can call each other in a circle.
    pub frames: u32,
}

/// For images from before there was a choice.
fn was_always_so() -> bool {
    true
}

impl Options {
    /// Its structures have [such nodes](crate::binary_node).
    pub(crate) fn has_binary_nodes(&self) -> bool {
        self.structures == 0
    }
}

/// A whole pipeline.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    /// What it is compiled for.
    pub options: Options,
    /// Each program once.
    pub entries: Vec<Entry>,
    /// Their PTX.
    pub modules: Vec<String>,
}

impl Description {
    /// Whether a text is the image of a pipeline.
    pub fn starts(text: &str) -> bool {
        text.starts_with(SIGNATURE)
    }

    /// Its image, which has no NUL.
    pub fn write(&self) -> String {
        SIGNATURE.to_owned() + &serde_json::to_string(self).expect("it has only texts and numbers")
    }

    pub(crate) fn read(image: &str) -> Result<Self> {
        let json = image.strip_prefix(SIGNATURE).unwrap_or(image);
        let description: Self = serde_json::from_str(json).map_err(|error| Error::invalid(error.to_string()))?;
        if description.options.structures != header::SIGNATURE && !description.options.has_binary_nodes() {
            return Err(Error::unsupported("an OptiX pipeline from a later version of cuvee"));
        }
        let Options { payloads, attributes, instance_levels, .. } = description.options;
        if payloads > MOST_PAYLOADS || attributes > MOST_ATTRIBUTES || instance_levels >= MOST_DEPTH {
            return Err(Error::limit("its payloads, attributes or levels of instances are past OptiX's limits"));
        }
        Ok(description)
    }
}
