// Specialised variants and dropped barriers give the results of plain launches when what they assumed stops holding.
// env: CUVEE_SPECIALISE=always
#include "check.cuh"

constexpr int N = 1 << 18;

// With `in` and `out` apart, the loads may be merged and the sum kept in a register.
__global__ void window(const u32* in, u32* out, int n, int width) {
  int i = global_id();
  if (i >= n) return;
  for (int k = 0; k < width; k++) out[i * 4] += in[i * 4 + k] * (k + 2);
}

void check_window(int in_at, int out_at, int n, int width, int block) {
  auto want = random_vector<u32>(8 * N + 16);
  Dev<u32> data(want);
  window<<<(n + block - 1) / block, block>>>(data.p + in_at, data.p + out_at, n, width);
  SYNC();
  for (int i = 0; i < n; i++)
    for (int k = 0; k < width; k++) want[out_at + i * 4] += want[in_at + i * 4 + k] * (k + 2);
  expect("window", data.host(), want);
}

// Every thread runs once, however threads and blocks are merged.
__global__ void visit(const u32* in, u32* out, int nx, int ny, int nz) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  int z = blockIdx.z * blockDim.z + threadIdx.z, i = (z * ny + y) * nx + x;
  if (x >= nx || y >= ny || z >= nz) return;
  u32 value = in[i];
  if (y > 0) value += in[i - nx];
  if (value & 1) value = value * 3 + in[x];
  atomicAdd(&out[i], value);
}

void check_visit(int nx, int ny, int nz, dim3 block) {
  auto in = random_vector<u32>(nx * ny * nz), want = in;
  Dev<u32> d_in(in), out(in.size(), 0);
  dim3 grid((nx + block.x - 1) / block.x, (ny + block.y - 1) / block.y, (nz + block.z - 1) / block.z);
  visit<<<grid, block>>>(d_in, out, nx, ny, nz);
  SYNC();
  for (size_t i = 0; i < in.size(); i++) {
    if (i / nx % ny > 0) want[i] += in[i - nx];
    if (want[i] & 1) want[i] = want[i] * 3 + in[i % nx];
  }
  expect("visit", out.host(), want);
}

// Merged threads share a tile and its barriers.
__global__ void tile_sums(const u32* in, u32* out, int rows) {
  __shared__ u32 tile[16][16];
  int i = blockIdx.x * 256 + threadIdx.y * 16 + threadIdx.x;
  u32 sum = 0;
  for (int round = 0; round < 2; round++) {
    tile[threadIdx.y][threadIdx.x] = i / 16 < rows ? in[i] + round : 0;
    __syncthreads();
    for (int k = 0; k < 16; k++) sum += tile[threadIdx.y][k] * tile[k][threadIdx.x];
    __syncthreads();
  }
  if (i / 16 < rows) out[i] = sum;
}

void check_tiles() {
  const int rows = N / 16 + 5;
  auto in = random_vector<u32>(rows * 16);
  Dev<u32> d_in(in), out(in.size());
  tile_sums<<<(rows + 15) / 16, dim3(16, 16)>>>(d_in, out, rows);
  SYNC();
  vector<u32> want(in.size(), 0);
  for (int i = 0; i < rows * 16; i++)
    for (int round = 0; round < 2; round++)
      for (int k = 0; k < 16; k++) {
        int below = i / 256 * 256 + k * 16 + i % 16;
        want[i] += (in[i / 16 * 16 + k] + round) * (below < rows * 16 ? in[below] + round : 0);
      }
  expect("tiles", out.host(), want);
}

// What a launch touches may be named by a pointer or an index in memory, or lie far from the pointer that it is given.
__global__ void slow_fill(u32* out, u32 value) {
  for (int k = 0; k < 200; k++) value = value * 1664525 + (value >> 9);
  out[global_id()] = value;
}
__global__ void through_pointer(u32* const* table, u32* out) { out[global_id()] = table[0][global_id()]; }
__global__ void through_index(const u32* base, const i64* distance, u32* out) { out[global_id()] = base[*distance + global_id()]; }
__global__ void through_argument(const u32* base, i64 distance, u32* out) { out[global_id()] = base[distance + global_id()]; }

void check_order() {
  const int n = 4096;
  Dev<u32> source(n), decoy(n), out(3 * n);
  Dev<u32*> table(vector<u32*>{source.p});
  const i64 distance = source.p - decoy.p;
  Dev<i64> d_distance(vector<i64>{distance});
  vector<u32> want;
  for (u32 way = 0; way < 3; way++) {
    slow_fill<<<n / 64, 64>>>(source, way + 1);
    if (way == 0) through_pointer<<<n / 64, 64>>>(table, out);
    if (way == 1) through_index<<<n / 64, 64>>>(decoy, d_distance, out.p + n);
    if (way == 2) through_argument<<<n / 64, 64>>>(decoy, distance, out.p + 2 * n);
    u32 value = way + 1;
    for (int k = 0; k < 200; k++) value = value * 1664525 + (value >> 9);
    want.insert(want.end(), n, value);
  }
  SYNC();
  expect("order", out.host(), want);
}

int main() {
  check_window(0, 4 * N + 8, N, 4, 256);
  check_window(0, 0, N, 4, 256);          // Now the pointers are the same,
  check_window(0, 1, N, 4, 256);          // or overlap,
  check_window(1, 4 * N + 8, N, 4, 256);  // or are not aligned,
  check_window(0, 4 * N + 8, N, 3, 256);  // or an argument has changed,
  check_window(0, 4 * N + 8, N - 700, 4, 256);
  check_window(0, 4 * N + 8, N - 1, 4, 48);
  check_visit(N + 77, 1, 1, 128);
  check_visit(701, 403, 1, {32, 8});
  check_visit(70, 61, 67, {8, 4, 4});
  check_tiles();
  check_order();
  return verdict();
}
