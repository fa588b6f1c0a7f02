//! The numbers of the graph API's descriptors, attributes and types.

/// The descriptors that are understood. The others can be made and set, but no graph with them is served.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u32)]
pub enum Kind {
    Pointwise = 0,
    Convolution = 1,
    Engine = 2,
    Configuration = 3,
    Heuristic = 4,
    Plan = 5,
    ConvolutionForward = 10,
    ConvolutionBackwardFilter = 11,
    ConvolutionBackwardData = 12,
    PointwiseOperation = 13,
    Graph = 15,
    VariantPack = 16,
    Tensor = 17,
    ProductOperation = 19,
    Reduction = 21,
    ReductionOperation = 22,
    ReshapeOperation = 31,
}

/// A `cudnnBackendAttributeType_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValueType(pub u32);

impl ValueType {
    const HANDLE: Self = Self(0);
    pub const BOOLEAN: Self = Self(2);
    pub const INT64: Self = Self(3);
    pub const FLOAT: Self = Self(4);
    pub const DOUBLE: Self = Self(5);
    const POINTER: Self = Self(6);
    pub const NUMERICAL_NOTE: Self = Self(11);
    pub const DESCRIPTOR: Self = Self(15);
    pub const BEHAVIOUR_NOTE: Self = Self(19);
    pub const INT32: Self = Self(23);
    const CHAR: Self = Self(24);
    const FRACTION: Self = Self(26);

    /// Those of each element. The types without a name here are enumerations.
    pub fn bytes(self) -> usize {
        match self {
            Self::BOOLEAN | Self::CHAR => 1,
            Self::HANDLE | Self::INT64 | Self::DOUBLE | Self::POINTER | Self::DESCRIPTOR => 8,
            Self::FRACTION => 16,
            _ => 4,
        }
    }
}

pub const POINTWISE_MODE: u32 = 0;
pub const POINTWISE_LOWER_CLIP: u32 = 3;
pub const POINTWISE_UPPER_CLIP: u32 = 4;
pub const POINTWISE_LOWER_SLOPE: u32 = 5;
pub const POINTWISE_ELU_ALPHA: u32 = 6;
pub const POINTWISE_SOFTPLUS_BETA: u32 = 7;
pub const POINTWISE_SWISH_BETA: u32 = 8;
pub const POINTWISE_AXIS: u32 = 9;

pub const CONVOLUTION_MODE: u32 = 101;
pub const CONVOLUTION_DILATIONS: u32 = 102;
pub const CONVOLUTION_STRIDES: u32 = 103;
pub const CONVOLUTION_PADDINGS_AFTER: u32 = 104;
pub const CONVOLUTION_PADDINGS_BEFORE: u32 = 105;

pub const HEURISTIC_GRAPH: u32 = 201;
pub const HEURISTIC_RESULTS: u32 = 202;

pub const CONFIGURATION_ENGINE: u32 = 300;
pub const CONFIGURATION_INTERMEDIATES: u32 = 301;
pub const CONFIGURATION_KNOBS: u32 = 302;
pub const CONFIGURATION_WORKSPACE: u32 = 303;
pub const CONFIGURATION_SHARED_MEMORY: u32 = 304;

pub const PLAN_CONFIGURATION: u32 = 401;
pub const PLAN_WORKSPACE: u32 = 402;
pub const PLAN_COMPUTED_INTERMEDIATES: u32 = 403;
pub const PLAN_RUN_ONLY_INTERMEDIATES: u32 = 404;

/// The first attribute of each convolution. It is alpha, and beta, the geometry, `w` and two more tensors follow.
pub const FORWARD_ALPHA: u32 = 700;
pub const BACKWARD_DATA_ALPHA: u32 = 706;
pub const BACKWARD_FILTER_ALPHA: u32 = 712;

pub const OPERATION_POINTWISE: u32 = 750;
pub const OPERATION_X: u32 = 751;
pub const OPERATION_B: u32 = 752;
pub const OPERATION_Y: u32 = 753;
pub const OPERATION_X_ALPHA: u32 = 754;
pub const OPERATION_B_ALPHA: u32 = 755;
pub const OPERATION_T: u32 = 758;

pub const GRAPH_HANDLE: u32 = 800;
pub const GRAPH_OPERATIONS: u32 = 801;
pub const GRAPH_ENGINES: u32 = 802;

pub const TENSOR_TYPE: u32 = 901;
pub const TENSOR_SIZES: u32 = 902;
pub const TENSOR_STRIDES: u32 = 903;
pub const TENSOR_VECTOR_COUNT: u32 = 904;
pub const TENSOR_ID: u32 = 906;
pub const TENSOR_IS_VIRTUAL: u32 = 907;
pub const TENSOR_IS_BY_VALUE: u32 = 908;
pub const TENSOR_REORDERING: u32 = 909;
pub const TENSOR_CONSTANT: u32 = 910;
pub const TENSOR_RAGGED_OFFSETS: u32 = 913;

pub const PACK_IDS: u32 = 1000;
pub const PACK_POINTERS: u32 = 1001;
pub const PACK_WORKSPACE: u32 = 1003;
pub const PACK_RESHAPED_IDS: u32 = 1010;

pub const ENGINE_GRAPH: u32 = 1300;
pub const ENGINE_INDEX: u32 = 1301;
pub const ENGINE_KNOBS: u32 = 1302;
pub const ENGINE_NUMERICAL_NOTES: u32 = 1303;
pub const ENGINE_LAYOUTS: u32 = 1304;
pub const ENGINE_BEHAVIOUR_NOTES: u32 = 1305;

pub const PRODUCT_A: u32 = 1520;
pub const PRODUCT_B: u32 = 1521;
pub const PRODUCT_C: u32 = 1522;
/// Each names a tensor with other sizes for each product of a batch.
pub const PRODUCT_OVERRIDES: [u32; 3] = [1525, 1526, 1527];

pub const REDUCTION_OPERATOR: u32 = 1600;
pub const REDUCTION_X: u32 = 1610;
pub const REDUCTION_Y: u32 = 1611;
pub const OPERATION_REDUCTION: u32 = 1612;

pub const RESHAPE_X: u32 = 2200;
pub const RESHAPE_Y: u32 = 2201;
