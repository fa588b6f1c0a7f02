// Draws the Mandelbrot set on the GPU and checks it against the host. `cargo xtask demo` runs this.
#include "check.cuh"

constexpr int WIDTH = 72, HEIGHT = 25, LIMIT = 200;

// Fixed point with 24 fraction bits, so that host and device agree exactly.
HD int escape_time(int column, int row) {
  const i64 one = 1 << 24;
  const i64 re = (column - 52) * one / 25, im = (row - HEIGHT / 2) * one / 11;
  i64 x = 0, y = 0;
  int steps = 0;
  for (; steps < LIMIT && x * x + y * y <= 4 * one * one; steps++) {
    const i64 next = ((x * x - y * y) >> 24) + re;
    y = (x * y >> 23) + im;
    x = next;
  }
  return steps;
}

__global__ void mandelbrot(int* steps) { steps[global_id()] = escape_time(threadIdx.x, blockIdx.x); }

int main() {
  cudaDeviceProp device;
  CUDA(cudaGetDeviceProperties(&device, 0));
  Dev<int> steps(WIDTH * HEIGHT);
  mandelbrot<<<HEIGHT, WIDTH>>>(steps);
  SYNC();
  vector<int> got = steps.host();
  for (int i = 0; i < WIDTH * HEIGHT; i++) {
    expect("steps", i, got[i], escape_time(i % WIDTH, i / WIDTH));
    putchar(got[i] == LIMIT ? '@' : " .:-=+*#"[std::clamp(got[i] / 3, 0, 7)]);
    if (i % WIDTH == WIDTH - 1) putchar('\n');
  }
  printf("Computed by a CUDA kernel on %s\n", device.name);
  return verdict();
}
