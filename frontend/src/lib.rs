//! Loads a module, and gives each of its kernels as IR.
//!
//! A module is PTX, for which this crate only calls [`cuvee_frontend_ptx`], an image of one kernel of IR, or that of an
//! OptiX pipeline. Its users need not know which.

#![forbid(unsafe_code)]

mod ir_image;

use cuvee_frontend_optix::{Description, Pipeline};
use cuvee_frontend_ptx::{self as ptx, InitialData, Kernel, LoadError, Segment, Survey, Usage, Variable};
use cuvee_ir::{ImageHeader, Module, Result};
use ir_image::IrImage;

/// The kernels and variables of a module. No kernel's body is read until it is asked for.
///
/// A kernel is named by its index in [`Self::kernels`].
pub struct Program(Language);

enum Language {
    Ptx(Box<ptx::Program>),
    Ir(Box<IrImage>),
    Optix(Box<Pipeline>),
}

impl Program {
    /// Takes one image of IR or of a pipeline, or any number of what [`ptx::Program::load`] links.
    pub fn load(images: &[&[u8]], capability: u32) -> Result<Self, LoadError> {
        let texts = ptx::texts(images, capability)?;
        if !texts.iter().any(|text| ImageHeader::starts(text) || Description::starts(text)) {
            return Ok(Self(Language::Ptx(ptx::Program::link(texts)?.into())));
        }
        let Ok([text]) = <[String; 1]>::try_from(texts) else {
            return Err(LoadError::BadImage("IR cannot be linked with other code".into()));
        };
        if Description::starts(&text) {
            return Ok(Self(Language::Optix(Pipeline::read(&text)?.into())));
        }
        let image = IrImage::new(text).map_err(|error| LoadError::BadImage(format!("IR {error}")))?;
        Ok(Self(Language::Ir(image.into())))
    }

    /// For what only PTX has: variables, and functions with addresses.
    fn ptx(&self) -> Option<&ptx::Program> {
        match &self.0 {
            Language::Ptx(program) => Some(program),
            Language::Ir(_) => None,
            Language::Optix(pipeline) => Some(&pipeline.modules),
        }
    }

    /// Whether one of cuvee's libraries has made it.
    pub fn is_built(&self) -> bool {
        !matches!(self.0, Language::Ptx(_))
    }

    /// Identifies the program's text.
    pub fn hash(&self) -> [u8; 32] {
        match &self.0 {
            Language::Ptx(program) => program.hash(),
            Language::Ir(image) => image.hash,
            Language::Optix(pipeline) => pipeline.hash,
        }
    }

    /// One NUL-terminated image that [`Self::load`] reads back as this program.
    pub fn to_image(&self) -> Vec<u8> {
        match &self.0 {
            Language::Ptx(program) => program.to_image(),
            Language::Ir(image) => [image.text.as_bytes(), b"\0"].concat(),
            Language::Optix(pipeline) => [pipeline.image().as_bytes(), b"\0"].concat(),
        }
    }

    /// In the order of the text.
    pub fn kernels(&self) -> &[Kernel] {
        match &self.0 {
            Language::Ptx(program) => program.kernels(),
            Language::Ir(image) => std::slice::from_ref(&image.kernel),
            Language::Optix(pipeline) => std::slice::from_ref(&pipeline.kernel),
        }
    }

    /// The index of the kernel with this name.
    pub fn kernel(&self, name: &str) -> Option<usize> {
        match &self.0 {
            Language::Ptx(program) => program.kernel(name),
            Language::Ir(image) => (image.kernel.name == name).then_some(0),
            Language::Optix(pipeline) => (pipeline.kernel.name == name).then_some(0),
        }
    }

    /// The static memory that a kernel needs.
    pub fn usage(&self, kernel: usize) -> Result<Usage> {
        match &self.0 {
            Language::Ptx(program) => program.usage(kernel),
            Language::Ir(image) => Ok(image.usage()),
            Language::Optix(_) => Ok(Usage::default()),
        }
    }

    /// The variables and textures that a kernel uses, and how far its results can be repeated.
    pub fn survey(&self, kernel: usize) -> Result<Survey> {
        match &self.0 {
            Language::Ptx(program) => program.survey(kernel),
            Language::Ir(image) => image.survey(),
            Language::Optix(pipeline) => pipeline.survey(),
        }
    }

    /// Reads a kernel and what it reaches, each time that it is called.
    pub fn translate(&self, kernel: usize) -> Result<Module> {
        match &self.0 {
            Language::Ptx(program) => program.translate(kernel),
            Language::Ir(image) => image.module(),
            Language::Optix(pipeline) => pipeline.translate(),
        }
    }

    /// See [`ptx::Program::check_links`].
    pub fn check_links(&self) -> Result<()> {
        if let Language::Ptx(program) = &self.0 { program.check_links() } else { Ok(()) }
    }

    /// See [`ptx::Program::kernel_at`].
    pub fn kernel_at(&self, address: u64) -> Option<usize> {
        self.ptx().filter(|_| !self.is_built())?.kernel_at(address)
    }

    /// See [`ptx::Program::variables`].
    pub fn variables(&self) -> &[Variable] {
        self.ptx().map_or(&[], ptx::Program::variables)
    }

    /// See [`ptx::Program::variable`].
    pub fn variable(&self, name: &str) -> Option<&Variable> {
        self.ptx()?.variable(name)
    }

    /// See [`ptx::Program::segment_bytes`].
    pub fn segment_bytes(&self, segment: Segment) -> u64 {
        self.ptx().map_or(0, |program| program.segment_bytes(segment))
    }

    /// See [`ptx::Program::segment_alignment`].
    pub fn segment_alignment(&self) -> u64 {
        self.ptx().map_or(1, ptx::Program::segment_alignment)
    }

    /// See [`ptx::Program::initial_data`].
    pub fn initial_data(&self, ordinary_base: u64, managed_base: u64) -> Result<Vec<InitialData>> {
        self.ptx().map_or(Ok(Vec::new()), |program| program.initial_data(ordinary_base, managed_base))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const IR: &[u8] = b"\xef\xbb\xbfcuvee-ir k 64 8 16\r\nfunction k ->\r\nblock0():\r\n  exit\r\n";
    const PTX: &[u8] = b".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { ret; }";

    #[test]
    fn either_language_is_loaded_and_survives_a_link() {
        for (image, is_built) in [(IR, true), (PTX, false)] {
            let linked = Program::load(&[image], 80).unwrap().to_image();
            let program = Program::load(&[&linked], 80).unwrap();
            assert_eq!((program.is_built(), program.kernel("k")), (is_built, Some(0)));
            assert_eq!(program.translate(0).unwrap().functions.len(), 1);
        }
    }

    #[test]
    fn ir_with_a_bad_header_or_with_other_code_is_a_bad_image() {
        for (images, reason) in [(&[&b"cuvee-ir k 0 8 16"[..]][..], "IR line 1"), (&[PTX, IR], "cannot be linked")] {
            let error = Program::load(images, 80).err();
            assert!(matches!(&error, Some(LoadError::BadImage(message)) if message.contains(reason)), "{error:?}");
        }
    }
}
