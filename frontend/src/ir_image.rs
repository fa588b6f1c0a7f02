//! One kernel that is IR already, as a maths library builds it or `CUVEE_DUMP` writes it.

use cuvee_frontend_ptx::{Kernel, Parameter, Survey, Trait, Usage};
use cuvee_ir::{Function, ImageHeader, InstData, Module, Op, Result};

/// The compute capability whose limits the IR has.
const TARGET: u32 = 80;

pub struct IrImage {
    pub text: String,
    pub hash: [u8; 32],
    pub kernel: Kernel,
    header: ImageHeader,
}

impl IrImage {
    /// Reads only the header.
    pub fn new(text: String) -> Result<Self> {
        let header = ImageHeader::read(&text)?;
        let kernel = Kernel {
            name: header.name.clone(),
            parameters: vec![Parameter { offset: 0, size: header.parameter_bytes }],
            parameter_bytes: header.parameter_bytes,
            max_threads: None,
            required_block: Some([header.threads, 1, 1]),
            target: TARGET,
        };
        Ok(Self { hash: blake3::hash(text.as_bytes()).into(), text, kernel, header })
    }

    pub fn usage(&self) -> Usage {
        Usage { shared_bytes: self.header.shared_bytes, ..Usage::default() }
    }

    /// A maths library's kernel takes no texture and has no variable. Its floats may be of any format.
    pub fn survey(&self) -> Result<Survey> {
        let trait_of = |inst: &InstData| match inst.op {
            Op::Matrix(_) => Some(Trait::Matrices),
            Op::Atomic(..) => Some(Trait::Atomics),
            _ => None,
        };
        let module = self.module()?;
        let own = module.functions.values().flat_map(Function::live_insts).filter_map(trait_of);
        let traits = own.chain([Trait::F16, Trait::Bf16, Trait::F32, Trait::F64]).collect();
        Ok(Survey { handles: Some([].into()), traits, ..Survey::default() })
    }

    pub fn module(&self) -> Result<Module> {
        self.header.module(&self.text)
    }
}
