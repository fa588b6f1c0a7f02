//! libcuda.so.1: the CUDA driver API on cuvee's runtime.
