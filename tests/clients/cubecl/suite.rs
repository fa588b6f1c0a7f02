//! Parts of the suite that CubeCL offers to its runtimes, on its CUDA runtime.

#![cfg(test)]
#![allow(unexpected_cfgs, unused_imports)]

use cubecl_core::Runtime;

type TestRuntime = cubecl_cuda::CudaRuntime;
type FloatType = f32;
type IntType = i32;
type UintType = u32;

mod tests {
    use super::*;

    cubecl_core::testgen_atomic_float!();
    cubecl_core::testgen_atomic_int!();
    cubecl_core::testgen_barrier!();
    cubecl_core::testgen_branch!();
    cubecl_core::testgen_cmma!();
    cubecl_core::testgen_launch!();
    cubecl_core::testgen_plane!();
    cubecl_core::testgen_sync_plane!();
    cubecl_core::testgen_topology!();
    cubecl_core::testgen_unary!();
}
