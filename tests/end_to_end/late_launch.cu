// Launches one kernel. Given a file, it first sends cuvee's log there, and waits until that tells of a guess.
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <iterator>
#include <string>

__global__ void fill(int* cells) { cells[threadIdx.x] = 1; }

static bool tells_of_a_guess(const char* path) {
  std::ifstream log(path);
  return std::string(std::istreambuf_iterator<char>(log), {}).find("guessed") != std::string::npos;
}

int main(int argc, char** argv) {
  const char* log = argc > 1 ? argv[1] : nullptr;
  if (log && !freopen(log, "w", stderr)) return 1;
  int* cells;
  if (cudaMalloc(&cells, 256 * sizeof(int)) != cudaSuccess) return 1;
  while (log && !tells_of_a_guess(log)) usleep(10000);
  fill<<<1, 256>>>(cells);
  return cudaDeviceSynchronize() != cudaSuccess;
}
