// Unoptimised code, with its debug sections, taken from the cubin because there is no PTX beside it.
// nvcc: -G -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90
#include "lang_recursion.cu"
