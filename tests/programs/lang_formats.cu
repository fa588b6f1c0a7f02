// printf with formats and strings made at run time, in every space, and more output in all than the buffer holds.
#include <unistd.h>

#include <string>

#include "check.cuh"

#define MIXED "%s|%-8.3s|%*d|%llx|%hd|%c|%e|%%|%s\n"
__constant__ char fixed[] = "constant";

__global__ void speak(const char* format, int* counts) {
  __shared__ char near[8];
  int t = threadIdx.x;
  char own[] = {'l', 'o', char('a' + t), 0};
  near[t] = t < 7 ? 's' + t : 0;
  __syncthreads();
  counts[t] = printf(format, own, near, t + 2, t, 1ull << (40 + t), short(-t), 'A' + t, t / 4.0, fixed);
  own[0] = 'L';
  printf(MIXED, own, near, t + 2, t, 1ull << (40 + t), short(-t), 'A' + t, t / 4.0, fixed);
}

__global__ void count(int first) { printf("%d is a line with enough text in it to fill a buffer quickly\n", first + global_id()); }

int main() {
  constexpr int ROUNDS = 60, LINES = 500;
  CUDA(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 1 << 20));
  Dev<char> format(vector<char>(MIXED, MIXED + sizeof MIXED));
  Dev<int> counts(8);
  FILE* capture = tmpfile();
  int saved = dup(STDOUT_FILENO);
  if (!capture || saved < 0 || dup2(fileno(capture), STDOUT_FILENO) < 0) return perror("redirect"), 2;
  speak<<<1, 8>>>(format, counts);
  for (int round = 0; round < ROUNDS; round++) {
    count<<<5, LINES / 5>>>(round * LINES);
    SYNC();
  }
  fflush(stdout);
  CHECK(dup2(saved, STDOUT_FILENO) >= 0);

  char line[256];
  vector<std::string> got, want;
  for (rewind(capture); fgets(line, sizeof line, capture);) got.push_back(line);
  for (int t = 0; t < 8; t++)
    for (char first : {'l', 'L'}) {
      char own[] = {first, 'o', char('a' + t), 0};
      snprintf(line, sizeof line, MIXED, own, "stuvwxy", t + 2, t, 1ull << (40 + t), short(-t), 'A' + t, t / 4.0, "constant");
      want.push_back(line);
    }
  for (int i = 0; i < ROUNDS * LINES; i++) want.push_back(std::to_string(i) + " is a line with enough text in it to fill a buffer quickly\n");
  std::sort(got.begin(), got.end());
  std::sort(want.begin(), want.end());
  expect("lines", 0, got.size(), want.size());
  for (size_t i = 0; i < std::min(got.size(), want.size()); i++)
    if (got[i] != want[i]) FAIL("got %s    want %s", got[i].c_str(), want[i].c_str());
  expect("arguments", counts.host(), vector<int>(8, 9));
  return verdict();
}
