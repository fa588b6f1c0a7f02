//! A build's input, checked and with its defaults filled in.

use cuvee_abi::Items;
use cuvee_frontend_optix::shapes::Shape;
use cuvee_frontend_optix::structure::Tag;
use cuvee_maths::{Address, Error, Result, require};

use crate::abi::{self, Abi, BuildInput, CurveArray, RecordChoice, SphereArray, TriangleArray, input_type};
use crate::calls::modules::shape_of;
use crate::calls::take;

const FLOAT_BYTES: u32 = 4;
/// The bits of `OptixGeometryFlags`.
const GEOMETRY_FLAGS: u32 = 0b111;

/// Elements on the device.
#[derive(Clone, Copy)]
pub struct Strided {
    pub address: Address,
    pub stride: u32,
    /// That of the numbers in an element.
    pub number_bytes: u32,
}

impl Strided {
    /// A stride of 0 means that there are no gaps.
    fn new(address: Address, stride: u32, number_bytes: u32, numbers: u32) -> Self {
        Self { address, stride: if stride == 0 { number_bytes * numbers } else { stride }, number_bytes }
    }

    /// The array of the first motion key.
    fn floats(keys: Items<Address>, stride: u32, numbers: u32) -> Self {
        Self::new(keys.first().unwrap_or(0), stride, FLOAT_BYTES, numbers)
    }

    /// Gives its start.
    fn check(self) -> Result<Address> {
        require(self.address != 0, "an array of the input is null")?;
        let is_aligned = (self.address | u64::from(self.stride)).is_multiple_of(self.number_bytes.into());
        require(is_aligned, "an array of the input, or its stride, is misaligned").map(|()| self.address)
    }
}

#[derive(Clone, Copy, Hash)]
pub enum Coordinate {
    Float,
    Half,
    Normalised,
}

pub enum Source {
    Triangles {
        vertices: Strided,
        vertex_count: u32,
        coordinate: Coordinate,
        /// The third is 0 if there are two.
        coordinates: u32,
        indices: Option<Strided>,
        transform: Option<Address>,
    },
    Boxes(Strided),
    Round {
        centres: Strided,
        radii: Strided,
        vertex_count: u32,
        /// Each sphere has one vertex, and no need of these.
        starts: Option<Strided>,
    },
    Instances {
        instances: Strided,
        are_pointers: bool,
    },
}

pub struct Records {
    pub count: u32,
    /// For each; none if the program gave none.
    pub flags: Vec<u32>,
    /// For each primitive, if there are several.
    pub indices: Option<Strided>,
}

impl Records {
    fn one(flags: u32) -> Self {
        Self { count: 1, flags: vec![flags], indices: None }
    }

    fn chosen(choice: &RecordChoice) -> Result<Self> {
        let RecordChoice { count, flags, indices, index_bytes, index_stride, .. } = *choice;
        require((1..=Tag::RECORDS).contains(&count), "an input has from 1 to 2^20 records")?;
        require(count == 1 || [1, 2, 4].contains(&index_bytes), "a record's index has 1, 2 or 4 bytes")?;
        let flags = if flags.is_null() { &[] } else { take(flags, count as usize)? };
        require(flags.iter().all(|flags| flags & !GEOMETRY_FLAGS == 0), "there is no such flag of a geometry")?;
        let indices = (count > 1).then(|| Strided::new(indices, index_stride, index_bytes, 1));
        Ok(Self { count, flags: flags.into(), indices })
    }
}

pub struct Input {
    pub shape: Shape,
    pub count: u32,
    /// The index that programs see for its first primitive.
    pub first_index: u32,
    pub records: Records,
    pub source: Source,
}

impl Input {
    pub fn new(input: &BuildInput, abi: Abi) -> Result<Self> {
        let arrays = &input.arrays;
        // SAFETY: any bits are a value of each field.
        let (triangles, custom, instances, curves, spheres) =
            unsafe { (&arrays.triangles, &arrays.custom, &arrays.instances, &arrays.curves, &arrays.spheres) };
        match input.ty {
            input_type::TRIANGLES => Self::triangles(triangles),
            input_type::CUSTOM => {
                let boxes = Strided::floats(custom.boxes, custom.stride, 6);
                Self::choosing(&custom.records, Shape::Custom, custom.count, Source::Boxes(boxes))
            }
            input_type::CURVES => Self::curves(curves),
            input_type::SPHERES => Self::spheres(spheres),
            input_type::INSTANCES | input_type::INSTANCE_POINTERS => {
                const POINTER_BYTES: u32 = 8;
                let are_pointers = input.ty == input_type::INSTANCE_POINTERS;
                let numbers = if are_pointers { 1 } else { abi::instance::BYTES / POINTER_BYTES };
                let stride = if abi >= Abi::V7_6 { instances.stride } else { 0 };
                let array = Strided::new(instances.instances, stride, POINTER_BYTES, numbers);
                let source = Source::Instances { instances: array, are_pointers };
                Ok(Self {
                    shape: Shape::Instance,
                    count: instances.count,
                    first_index: 0,
                    records: Records::one(0),
                    source,
                })
            }
            _ => Err(Error::Invalid("there is no such type of input")),
        }
    }

    fn choosing(choice: &RecordChoice, shape: Shape, count: u32, source: Source) -> Result<Self> {
        Ok(Self { shape, count, first_index: choice.first_primitive, records: Records::chosen(choice)?, source })
    }

    fn triangles(array: &TriangleArray) -> Result<Self> {
        let (coordinate, coordinates) = match array.vertex_format {
            0x2121 => (Coordinate::Float, 3),
            0x2122 => (Coordinate::Float, 2),
            0x2123 => (Coordinate::Half, 3),
            0x2124 => (Coordinate::Half, 2),
            0x2125 => (Coordinate::Normalised, 3),
            0x2126 => (Coordinate::Normalised, 2),
            0 if array.vertex_count == 0 => (Coordinate::Float, 3),
            _ => return Err(Error::Invalid("there is no such format of vertices")),
        };
        let index_bytes = match array.index_format {
            0 => None,
            0x2101 => Some(1),
            0x2102 => Some(2),
            0x2103 => Some(4),
            _ => return Err(Error::Invalid("there is no such format of indices")),
        };
        let index_bytes = index_bytes.filter(|_| array.indices != 0 || array.count != 0);
        let indices = index_bytes.map(|bytes| Strided::new(array.indices, array.index_stride, bytes, 3));
        require(indices.is_some() || array.vertex_count.is_multiple_of(3), "the vertices do not come in threes")?;
        let count = if indices.is_some() { array.count } else { array.vertex_count / 3 };
        let bytes = if let Coordinate::Float = coordinate { FLOAT_BYTES } else { 2 };
        let vertices = Strided::new(array.vertices.first().unwrap_or(0), array.vertex_stride, bytes, coordinates);
        let transform = (array.transform != 0).then_some(array.transform);
        let vertex_count = array.vertex_count;
        let source = Source::Triangles { vertices, vertex_count, coordinate, coordinates, indices, transform };
        Self::choosing(&array.records, Shape::Triangle, count, source)
    }

    fn curves(array: &CurveArray) -> Result<Self> {
        let shape = shape_of(array.ty)?;
        require(Shape::CURVES.contains(&shape), "the type is not that of a curve")?;
        require(array.flags & !GEOMETRY_FLAGS == 0, "there is no such flag of a geometry")?;
        let source = Source::Round {
            centres: Strided::floats(array.vertices, array.vertex_stride, 3),
            radii: Strided::floats(array.radii, array.radius_stride, 1),
            vertex_count: array.vertex_count,
            starts: Some(Strided::new(array.starts, array.start_stride, size_of::<u32>() as u32, 1)),
        };
        let records = Records::one(array.flags | if array.end_caps == 0 { 0 } else { Tag::CAPPED });
        Ok(Self { shape, count: array.count, first_index: array.first_primitive, records, source })
    }

    fn spheres(array: &SphereArray) -> Result<Self> {
        let radii = Strided::floats(array.radii, array.radius_stride, 1);
        let source = Source::Round {
            centres: Strided::floats(array.centres, array.centre_stride, 3),
            radii: if array.has_one_radius == 0 { radii } else { Strided { stride: 0, ..radii } },
            vertex_count: array.count,
            starts: None,
        };
        Self::choosing(&array.records, Shape::Sphere, array.count, source)
    }

    /// Gives their starts.
    pub fn check_arrays(&self) -> Result<Vec<Address>> {
        if self.count == 0 {
            return Ok(Vec::new());
        }
        require(!self.records.flags.is_empty(), "the flags of an input are null")?;
        let arrays = match self.source {
            Source::Triangles { vertex_count: 0, .. } | Source::Round { vertex_count: 0, .. } => {
                return Err(Error::Invalid("an input has primitives, and no vertices"));
            }
            Source::Triangles { vertices, indices, transform, .. } => {
                [Some(vertices), indices, transform.map(|address| Strided::new(address, 0, FLOAT_BYTES, 1))]
            }
            Source::Round { centres, radii, starts, .. } => [Some(centres), Some(radii), starts],
            Source::Boxes(array) | Source::Instances { instances: array, .. } => [Some(array), None, None],
        };
        arrays.into_iter().chain([self.records.indices]).flatten().map(Strided::check).collect()
    }
}
