// Threads that leave before, inside and after loops with barriers, and barriers that pair up across branches.
#include "check.cuh"

constexpr int BLOCK = 100, BLOCKS = 3, N = BLOCK * BLOCKS;

// The last block has no live thread, and its trip count lies past the end of `trips`.
__global__ void rotate(const u32* in, const int* trips, u32* out, int n) {
  __shared__ u32 ring[BLOCK];
  int t = threadIdx.x, live = min(BLOCK, n - int(blockIdx.x) * BLOCK);
  if (global_id() >= n) return;
  u32 x = in[global_id()];
  for (int k = 0; k < trips[blockIdx.x * blockIdx.x * blockIdx.x / 8 << 24]; k++) {
    ring[t] = x;
    __syncthreads();
    x = x * 3 + ring[(t + 1) % live];
    __syncthreads();
  }
  out[global_id()] = x;
}

// Whole warps drop out one by one, and leave a value for those that stay.
__global__ void tournament(const u32* in, u32* out) {
  __shared__ u32 left[128];
  u32 x = in[threadIdx.x];
  for (u32 end = 96;; end -= 32) {
    if (threadIdx.x >= end) break;
    int remaining = __syncthreads_count(1);
    x = x * 5 + left[end + threadIdx.x % 32] + remaining;
  }
  left[threadIdx.x] = out[threadIdx.x] = x;
}

// Values from between a loop's barriers are used after it. One exit is known to be uniform, and one is not.
__global__ void last_trip(const u32* in, const int* stops, u32* out, int last) {
  u32 x = in[threadIdx.x], count, neighbour;
  int k = 0, stop = stops[threadIdx.x];
#pragma unroll 1
  do {
    count = __syncthreads_count(x >> k & 1);
    x = x * 5 + count;
    neighbour = __shfl_xor_sync(FULL, x, 1);
    __syncthreads();
    out[threadIdx.x] = k;
    __syncthreads();
    if (k == stop) return;
  } while (k++ < last);
  out[threadIdx.x] = x + count * 3 + neighbour * 7;
}

__device__ void meet() { asm volatile("barrier.sync 0;" ::: "memory"); }

// The first warp fills each buffer while the others use the one before.
__global__ void specialised(const u32* in, u32* out, int rounds) {
  __shared__ u32 buffers[2][32];
  int lane = threadIdx.x % 32;
  if (threadIdx.x < 32) {
    for (int r = 0; r < rounds; r++) {
      buffers[r & 1][lane] = __shfl_xor_sync(FULL, in[r * 32 + lane], 1);
      meet();
    }
  } else {
    u32 total = threadIdx.x;
    for (int r = 0; r < rounds; r++) {
      meet();
      total = total * 7 + __reduce_add_sync(FULL, buffers[r & 1][lane] >> lane);
    }
    out[threadIdx.x - 32] = total;
  }
}

// Leaves no shared memory for votes on a device that has this much.
template <int KIB>
__global__ void crowded(const u32* in, u32* out) {
  constexpr int WORDS = KIB * 256;
  __shared__ u32 words[WORDS];
  for (int i = threadIdx.x; i < WORDS; i += 128) words[i] = in[i % 128] + i;
  int odd = __syncthreads_count(in[threadIdx.x] >> blockIdx.x & 1);
  out[global_id()] = __shfl_xor_sync(FULL, words[WORDS - 1 - threadIdx.x], 3) + odd;
}

template <int KIB>
void check_crowded(const vector<u32>& in) {
  Dev<u32> d_in(in), out(20 * 128);
  crowded<KIB><<<20, 128>>>(d_in, out);
  SYNC();
  vector<u32> want;
  for (int block = 0; block < 20; block++) {
    int odd = std::count_if(in.begin(), in.begin() + 128, [&](u32 x) { return x >> block & 1; });
    for (int t = 0; t < 128; t++) want.push_back(in[127 - (t ^ 3)] + KIB * 256 - 1 - (t ^ 3) + odd);
  }
  expect("crowded", out.host(), want);
}

void check_rotate(const vector<u32>& in) {
  constexpr int LIVE = 137, TRIPS = 5;
  Dev<u32> d_in(in), out(N);
  Dev<int> trips(vector<int>{TRIPS});
  rotate<<<BLOCKS, BLOCK>>>(d_in, trips, out, LIVE);
  SYNC();
  vector<u32> want(N, POISON);
  std::copy(in.begin(), in.begin() + LIVE, want.begin());
  for (int k = 0; k < TRIPS; k++) {
    auto old = want;
    for (int i = 0; i < LIVE; i++) want[i] = old[i] * 3 + old[i + 1 == LIVE || (i + 1) % BLOCK == 0 ? i - i % BLOCK : i + 1];
  }
  expect("rotate", out.host(), want);
}

void check_tournament(const vector<u32>& in) {
  Dev<u32> d_in(in), out(128);
  tournament<<<1, 128>>>(d_in, out);
  SYNC();
  vector<u32> want(in.begin(), in.begin() + 128);
  for (int end = 96; end > 0; end -= 32)
    for (int t = 0; t < end; t++) want[t] = want[t] * 5 + want[end + t % 32] + end;
  expect("tournament", out.host(), want);
}

void check_last_trip(const vector<u32>& in) {
  constexpr int LAST = 2;
  Dev<u32> d_in(in), out(64);
  Dev<int> stops(vector<int>(64, -1));
  last_trip<<<1, 64>>>(d_in, stops, out, LAST);
  SYNC();
  vector<u32> x(in.begin(), in.begin() + 64), want;
  u32 count = 0;
  for (int k = 0; k <= LAST; k++) {
    count = std::count_if(x.begin(), x.end(), [&](u32 value) { return value >> k & 1; });
    for (u32& value : x) value = value * 5 + count;
  }
  for (int t = 0; t < 64; t++) want.push_back(x[t] + count * 3 + x[t ^ 1] * 7);
  expect("last_trip", out.host(), want);
}

void check_specialised(const vector<u32>& in) {
  constexpr int ROUNDS = 7;
  Dev<u32> d_in(in), out(64);
  specialised<<<1, 96>>>(d_in, out, ROUNDS);
  SYNC();
  vector<u32> want(64);
  for (int t = 0; t < 64; t++) {
    want[t] = t + 32;
    for (int r = 0; r < ROUNDS; r++) {
      want[t] *= 7;
      for (int lane = 0; lane < 32; lane++) want[t] += in[r * 32 + (lane ^ 1)] >> lane;
    }
  }
  expect("specialised", out.host(), want);
}

int main() {
  auto in = random_vector<u32>(N);
  check_rotate(in);
  check_tournament(in);
  check_last_trip(in);
  check_specialised(in);
  check_crowded<32>(in);
  check_crowded<48>(in);
  return verdict();
}
