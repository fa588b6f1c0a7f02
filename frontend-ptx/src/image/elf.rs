//! Cubins, and the host files that embed fatbins.

use object::elf::{FileHeader64, SHT_NOBITS};
use object::read::archive::ArchiveFile;
use object::read::elf::{FileHeader, SectionHeader};
use object::{Endianness, LittleEndian as Le};

use super::{ImageKind, LoadError, bad_image, decode, fatbin, within_limit};

const MACHINE_CUDA: u16 = 190;

type Header = FileHeader64<Endianness>;
const ENDIAN: Endianness = Endianness::Little;

pub(super) fn is_cubin(file: &[u8]) -> Result<bool, LoadError> {
    Ok(Header::parse(file).map_err(bad_image)?.e_machine(ENDIAN) == MACHINE_CUDA)
}

pub(super) fn length<'a>(prefix: impl Fn(usize) -> &'a [u8]) -> Result<usize, LoadError> {
    let header = FileHeader64::<Le>::parse(prefix(size_of::<Header>())).map_err(bad_image)?;
    let table_end = |offset: u64, count: u16, bytes: u16| offset.saturating_add(u64::from(count) * u64::from(bytes));
    let tables = table_end(header.e_shoff(Le), header.e_shnum(Le), header.e_shentsize(Le))
        .max(table_end(header.e_phoff(Le), header.e_phnum(Le), header.e_phentsize(Le)))
        .max(size_of::<Header>() as u64);
    let sections = header.section_headers(Le, prefix(within_limit(tables)?)).map_err(bad_image)?;
    // Sections that only reserve device memory have NVIDIA's own types and take no room in the file.
    let stored = sections.iter().filter(|section| section.sh_type(Le) < SHT_NOBITS);
    within_limit(stored.map(|section| section.sh_offset(Le).saturating_add(section.sh_size(Le))).fold(tables, u64::max))
}

/// The contents of each section whose name satisfies `wanted`.
fn sections(file: &[u8], wanted: impl Fn(&[u8]) -> bool) -> Result<Vec<&[u8]>, LoadError> {
    let table = Header::parse(file).and_then(|header| header.sections(ENDIAN, file)).map_err(bad_image)?;
    let matching = table.iter().filter(|section| table.section_name(ENDIAN, section).is_ok_and(&wanted));
    matching.map(|section| section.data(ENDIAN, file).map_err(bad_image)).collect()
}

fn defines_something(section: &[u8]) -> bool {
    [".text.", ".nv.global", ".nv.constant3"].iter().any(|prefix| section.starts_with(prefix.as_bytes()))
}

/// The PTX that `-lineinfo` and `-G` leave in a cubin, with a NUL in place of each newline.
pub(super) fn debug_texts(cubin: &[u8]) -> Result<Vec<String>, LoadError> {
    let sections = sections(cubin, |name| name.starts_with(b".nv_debug_ptx_txt"))?;
    // Linking with nvcc adds a cubin that defines nothing.
    if sections.is_empty() && !self::sections(cubin, defines_something)?.is_empty() {
        return Err(LoadError::NoPtx("NVIDIA machine code".into()));
    }
    let restore = |text: &[u8]| decode(text.iter().map(|&byte| if byte == 0 { b'\n' } else { byte }).collect());
    Ok(sections.into_iter().map(restore).collect())
}

#[derive(Default)]
pub(super) struct Containers<'a> {
    /// Each is a program of its own.
    pub whole: Vec<&'a [u8]>,
    /// Compiled with `-rdc`, to be linked together.
    pub relocatable: Vec<&'a [u8]>,
}

/// The fatbins in a host executable, library or object, or in an archive of objects.
pub(super) fn containers(file: &[u8]) -> Result<Containers<'_>, LoadError> {
    let mut objects = vec![file];
    if ImageKind::of(file) == ImageKind::Archive {
        let members = ArchiveFile::parse(file).map_err(bad_image)?.members();
        objects = members.map(|member| member?.data(file)).collect::<Result<_, _>>().map_err(bad_image)?;
    }
    let mut found = Containers::default();
    for object in objects.into_iter().filter(|object| ImageKind::of(object) == ImageKind::Elf) {
        for (wanted, list) in [(".nv_fatbin", &mut found.whole), ("__nv_relfatbin", &mut found.relocatable)] {
            for section in sections(object, |name| name == wanted.as_bytes())? {
                list.extend(fatbin::split(section)?);
            }
        }
    }
    Ok(found)
}
