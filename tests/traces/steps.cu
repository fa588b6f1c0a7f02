// The program that the tests of `cuvee trace` record. Without an argument it makes five launches.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <string>
#include <thread>

#include "check.cuh"

constexpr int N = 64;

struct Table { int *first, *second, *end; };
// Fills a whole unit of cuvee's allocator, so that the next buffer starts where it ends.
__device__ int totals[128];

__global__ void fill(int* out, int base) { out[threadIdx.x] = base + threadIdx.x; }

// Reaches its buffers only through a pointer in pinned memory, and leaves a pointer there.
__global__ void add_through(Table* table, int amount) {
  table->second[threadIdx.x] = table->first[threadIdx.x] + amount;
  if (threadIdx.x == 0) totals[127] += 1, table->end = table->second + N;
}

__global__ void scale(const int* in, float* out, float factor) { out[threadIdx.x] = in[threadIdx.x] * factor; }

__global__ void fetch(size_t skipped, cudaTextureObject_t texture, int* out) {
  out[threadIdx.x] = tex1Dfetch<int>(texture, threadIdx.x + skipped);
}

void steps() {
  Dev<int> a(N), b(N), c(N);
  Dev<float> scaled(N);
  Table* table;
  CUDA(cudaMallocHost(&table, sizeof *table));
  *table = {a, b, nullptr};
  cudaResourceDesc resource = {cudaResourceTypeLinear};
  resource.res.linear = {b.p, cudaCreateChannelDesc<int>(), b.bytes()};
  cudaTextureDesc sampling = {};
  cudaTextureObject_t texture;
  CUDA(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));

  fill<<<1, N>>>(a, 100);
  add_through<<<1, N>>>(table, 7);
  scale<<<1, N>>>(b, scaled, 1.5f);
  fetch<<<1, N - 1>>>(1, texture, c);
  SYNC();
  Dev<int> d(N);
  *table = {c, d, nullptr};
  add_through<<<1, N>>>(table, 1000);
  SYNC();
  CHECK(d.host()[2] == 1110 && scaled.host()[1] == 162 && table->end == d.p + N);
}

// The launch cannot start until the thread that makes it has gone on.
void wait_for_host() {
  static std::atomic<bool> may_go;
  Dev<int> a(N);
  CUDA(cudaLaunchHostFunc(0, [](void*) { while (!may_go) usleep(1000); }, nullptr));
  fill<<<1, N>>>(a, 5);
  may_go = true;
  CHECK(a.host()[1] == 6);
}

__global__ void converse(volatile int* words) {
  words[0] = 1;
  while (words[1] == 0) {}
}

void answer() {
  volatile int* words;
  CUDA(cudaMallocHost((void**)&words, 8));
  words[0] = words[1] = 0;
  std::thread listener([=] {
    while (words[0] == 0) usleep(1000);
    words[1] = 1;
  });
  converse<<<1, 1>>>(words);
  SYNC();
  listener.join();
}

// Each launch leaves different bytes, which do not compress.
void churn() {
  for (int round = 0; round < 8; round++) {
    Dev<int> a(random_vector<int>(4096));
    fill<<<1, N>>>(a, round);
    CHECK(a.host()[1] == round + 1);
  }
}

int main(int count, char** arguments) {
  std::string mode = count > 1 ? arguments[1] : "";
  if (mode == "fork") {
    int version, status;
    // The runtime would initialise the driver, after which no child can use it.
    auto get_version = (int (*)(int*))dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuDriverGetVersion");
    CHECK(get_version(&version) == 0);
    if (pid_t child = fork()) CHECK(waitpid(child, &status, 0) == child && status == 0);
  }
  mode == "wait" ? wait_for_host() : mode == "churn" ? churn() : mode == "converse" ? answer() : steps();
  if (mode == "die") _exit(0);
  return verdict();
}
