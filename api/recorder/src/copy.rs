//! `CUDA_MEMCPY3D`.

pub const HOST: u32 = 1;
pub const ARRAY: u32 = 3;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Side {
    pub origin: [u64; 3],
    pub level: u64,
    pub kind: u32,
    pub host: u64,
    pub device: u64,
    pub array: u64,
    pub reserved: u64,
    pub pitch: u64,
    pub rows: u64,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Copy3d {
    pub from: Side,
    pub to: Side,
    pub extent: [u64; 3],
}

impl Copy3d {
    /// The destination, source and length of a copy that is one run of bytes. Its pitches need not be valid.
    pub fn as_linear(&self) -> Option<[u64; 3]> {
        let pointer = |side: &Side| match (side.kind, side.origin) {
            (ARRAY, _) => None,
            (kind, [x, 0, 0]) => Some(x + if kind == HOST { side.host } else { side.device }),
            _ => None,
        };
        (self.extent[1..] == [1, 1]).then_some([pointer(&self.to)?, pointer(&self.from)?, self.extent[0]])
    }
}
