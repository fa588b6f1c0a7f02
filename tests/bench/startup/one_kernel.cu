// The least that a CUDA program does: allocate, launch once, copy back. Timed from start to exit.
// Prints its peak resident memory in KiB.
#include "check.cuh"

__global__ void square(int* out) { out[global_id()] = global_id() * global_id(); }

int main() {
  Dev<int> out(1024);
  square<<<4, 256>>>(out);
  SYNC();
  vector<int> got = out.host();
  for (int i = 0; i < 1024; i++) expect("square", i, got[i], i * i);
  char line[256];
  for (FILE* status = fopen("/proc/self/status", "r"); status && fgets(line, sizeof line, status);)
    if (!strncmp(line, "VmHWM:", 6)) printf("%s", line + 6);
  return verdict();
}
