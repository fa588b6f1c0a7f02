// Loads the PTX file that it is given, runs its kernel `k0` once, and prints the milliseconds that took.
#include <chrono>

#include "check.cuh"

int main(int, char** argv) {
  Dev<u32> out(1);
  const auto start = std::chrono::steady_clock::now();
  cudaLibrary_t library;
  cudaKernel_t kernel;
  CUDA(cudaLibraryLoadFromFile(&library, argv[1], nullptr, nullptr, 0, nullptr, nullptr, 0));
  CUDA(cudaLibraryGetKernel(&kernel, library, "k0"));
  void* arguments[] = {&out.p};
  CUDA(cudaLaunchKernel(kernel, 1, 1, arguments));
  SYNC();
  printf("%f\n", std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  expect("out", out.host(), {POISON + u32(atoi(argv[2]))});
  return verdict();
}
