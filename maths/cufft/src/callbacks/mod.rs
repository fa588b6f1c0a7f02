//! A program's own functions that load a transform's input or store its output.
//!
//! Each runs in a kernel of its own, which fills or empties a *staged* copy of that side in the work area.

mod compilers;

use std::sync::LazyLock;

use cuvee_ir::lang::{Arguments, U64};
use cuvee_maths::{Address, Code, Context, DataType, Queue, Result};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::abi::{CallbackType, Status};
use crate::problem::{INPUT, MOST_AXES, OUTPUT, Problem};

/// What `kernel.cu` gives each block's callbacks, and the most that cuFFT allows.
pub const SHARED_BYTES: u64 = 16 << 10;
const THREADS: u32 = 256;

/// Those of the input and the output.
pub type Callbacks = [Option<Callback>; 2];

/// A callback as the program has set it.
pub struct Callback {
    pub function: Function,
    pub caller_info: Address,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Function {
    pub ty: CallbackType,
    /// An identifier of C++, or `None` for the usual name of its type.
    pub name: Option<String>,
    /// Link-time IR, alone or in a fatbin.
    pub code: Vec<u8>,
}

impl CallbackType {
    pub fn side(self) -> usize {
        use CallbackType::*;
        if matches!(self, LoadComplex | LoadDoubleComplex | LoadReal | LoadDoubleReal) { INPUT } else { OUTPUT }
    }

    /// The element in C++, the type of its parts, and whether it is real.
    fn element(self) -> (&'static str, DataType, bool) {
        match self {
            Self::LoadComplex | Self::StoreComplex => ("float2", DataType::F32, false),
            Self::LoadDoubleComplex | Self::StoreDoubleComplex => ("double2", DataType::F64, false),
            Self::LoadReal | Self::StoreReal => ("float", DataType::F32, true),
            Self::LoadDoubleReal | Self::StoreDoubleReal => ("double", DataType::F64, true),
        }
    }
}

impl Function {
    /// Linking takes longer than all the rest of a plan, so plans with the same function share its kernel.
    fn kernel(&self, context: Context) -> Result<Code> {
        static LINKED: LazyLock<Mutex<FxHashMap<Function, Code>>> = LazyLock::new(Mutex::default);
        if let Some(&code) = LINKED.lock().get(self) {
            return Ok(code);
        }
        let name = self.name.clone().unwrap_or_else(|| format!("cufftJITCallback{:?}", self.ty));
        let (element, ..) = self.ty.element();
        let stores = u8::from(self.ty.side() == OUTPUT);
        let macros = [format!("NAME={name}"), format!("ELEMENT={element}"), format!("STORES={stores}")];
        let ptx = compilers::link(include_str!("kernel.cu"), &macros, &self.code, context.compute_capability()?)?;
        // A link to PTX leaves open what it does not find.
        let mangled = format!("_Z{}{name}", name.len());
        let is_missing = ptx.lines().any(|line| line.starts_with(".extern .func") && line.contains(&mangled));
        Status::NvJitLinkFailure.unless(!is_missing, "a callback's code has no function of that name and type")?;
        let code = Code::load(&ptx, "cufft_callback")?;
        Ok(*LINKED.lock().entry(self.clone()).or_insert(code))
    }
}

/// What the staged copies add to a work area.
pub fn staged_bytes(callbacks: &Callbacks, problem: &Problem) -> u64 {
    callbacks.iter().flatten().map(|callback| bytes_of_side(problem, callback.function.ty.side())).sum()
}

/// A staged copy has the program's own layout, which is largest in place.
fn bytes_of_side(problem: &Problem, side: usize) -> u64 {
    const ALIGNMENT: u64 = 256;
    problem.bytes(side, true).next_multiple_of(ALIGNMENT)
}

/// The kernel that calls a plan's callback for each element of one side.
pub struct Stage {
    code: Code,
    caller_info: Address,
    pub bytes: u64,
    counts: Vec<u64>,
    /// In elements, for a transform that is apart and for one in place.
    strides: [Vec<u64>; 2],
}

impl Stage {
    pub fn new(Callback { function, caller_info }: &Callback, problem: &Problem, context: Context) -> Result<Self> {
        let side = function.ty.side();
        let (_, precision, is_real) = function.ty.element();
        let fits = precision == problem.transform.precision && is_real == problem.real_sides()[side];
        Status::InvalidType.unless(fits, "a callback is for another type of element than the plan's")?;
        let strides = [false, true].map(|is_in_place| {
            problem.strides(is_in_place)[side].iter().map(|bytes| bytes / problem.element_bytes()[side]).collect()
        });
        Ok(Self {
            code: function.kernel(context)?,
            caller_info: *caller_info,
            bytes: bytes_of_side(problem, side),
            counts: problem.counts_of(side),
            strides,
        })
    }

    /// `data` is the pointer that the program gave for this side.
    pub fn launch(&self, queue: &Queue, data: Address, staged: Address, is_in_place: bool) -> Result {
        let elements = self.counts.iter().product();
        let mut arguments = Arguments::default();
        for word in [data, staged, self.caller_info, elements] {
            arguments.add::<U64>(word);
        }
        for list in [&self.counts, &self.strides[usize::from(is_in_place)]] {
            for axis in 0..=MOST_AXES as usize {
                arguments.add::<U64>(list.get(axis).copied().unwrap_or(1));
            }
        }
        queue.context.adopt_thread()?;
        self.code.launch(queue, [elements.div_ceil(THREADS.into()), 1], THREADS, &arguments)
    }
}
