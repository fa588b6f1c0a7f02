// cuFFT's callbacks of link-time IR. This has its own folder, as the other programs need no compiler when they run.
// nvcc: -lcufft -lnvrtc
#include <nvrtc.h>

#include "../fft.cuh"

// The input is bytes, which are scaled by `caller_info`. The output gets its own offset added.
const char* const SOURCE = R"(
  using u64 = unsigned long long;
  __device__ float from_byte(void* data, u64 offset, void* caller_info, void*) {
    return static_cast<signed char*>(data)[offset] * *static_cast<float*>(caller_info);
  }
  __device__ void cufftJITCallbackStoreComplex(void* data, u64 offset, float2 element, void*, void* shared) {
    volatile float* own = static_cast<float*>(shared) + threadIdx.x + blockDim.x * threadIdx.y;
    *own = element.x;
    static_cast<float2*>(data)[offset] = {*own + offset, element.y};
  }
)";

constexpr int BATCH = 3, ROWS = 5, LENGTH = 22, SPECTRUM = LENGTH / 2 + 1;
constexpr float SCALE = 0.25;

vector<char> link_time_ir() {
  nvrtcProgram program;
  size_t size;
  const char* options[] = {"-arch=compute_80", "-dlto", "-rdc=true"};
  CHECK(nvrtcCreateProgram(&program, SOURCE, nullptr, 0, nullptr, nullptr) == NVRTC_SUCCESS);
  CHECK(nvrtcCompileProgram(program, 3, options) == NVRTC_SUCCESS);
  CHECK(nvrtcGetLTOIRSize(program, &size) == NVRTC_SUCCESS);
  vector<char> code(size);
  CHECK(nvrtcGetLTOIR(program, code.data()) == NVRTC_SUCCESS);
  return code;
}

const vector<char> CODE = link_time_ir();

cufftResult set(cufftHandle plan, const char* name, cufftXtCallbackType type, void* caller_info = nullptr) {
  return cufftXtSetJITCallback(plan, name, CODE.data(), CODE.size(), type, caller_info ? &caller_info : nullptr);
}

// A batch of planes, from reals. In place, each real row is padded to the size of its spectrum.
void transform(bool loads, bool stores, bool in_place) {
  const int pitch = in_place ? 2 * SPECTRUM : LENGTH;
  vector<float2> memory(BATCH * ROWS * SPECTRUM);
  vector<Exact> signal;
  for (int row = 0; row < BATCH * ROWS; row++) {
    for (int i = row * pitch; i < row * pitch + LENGTH; i++) {
      const signed char byte = random_real(-100, 100);
      signal.push_back(byte * SCALE);
      if (loads) reinterpret_cast<signed char*>(memory.data())[i] = byte;
      if (!loads) reinterpret_cast<float*>(memory.data())[i] = byte * SCALE;
    }
  }
  Dev<float2> in(memory), apart(memory.size());
  Dev<float2>& out = in_place ? in : apart;
  Dev<float> scale(vector<float>{SCALE});

  cufftHandle plan;
  size_t estimate, bytes;
  int lengths[] = {ROWS, LENGTH};
  FFT(cufftCreate(&plan));
  if (loads) FFT(set(plan, "from_byte", CUFFT_CB_LD_REAL, scale.p));
  if (stores) FFT(set(plan, nullptr, CUFFT_CB_ST_COMPLEX));
  FFT(cufftGetSizeMany(plan, 2, lengths, nullptr, 0, 0, nullptr, 0, 0, CUFFT_R2C, BATCH, &estimate));
  FFT(cufftMakePlanMany(plan, 2, lengths, nullptr, 0, 0, nullptr, 0, 0, CUFFT_R2C, BATCH, &bytes));
  CHECK(estimate >= bytes);
  if (stores) FFT(cufftXtSetCallbackSharedSize(plan, CUFFT_CB_ST_COMPLEX, 1024 * sizeof(float)));
  FFT(cufftExecR2C(plan, reinterpret_cast<float*>(in.p), out));
  SYNC();
  FFT(cufftDestroy(plan));

  const vector<Exact> whole = reference(signal, {ROWS, LENGTH}, CUFFT_FORWARD);
  const vector<float2> found = out.host();
  vector<Exact> got, want;
  for (size_t i = 0; i < found.size(); i++) {
    got.emplace_back(found[i].x, found[i].y);
    want.push_back(whole[i / SPECTRUM * LENGTH + i % SPECTRUM] + Exact(stores ? i : 0));
  }
  if (!(relative_error(got, want) < 1e-6)) FAIL("loads %d, stores %d, in place %d", loads, stores, in_place);
}

// Gives the first failure of setting a callback for real input and making a plan.
cufftResult try_plan(const char* name, const vector<char>& code, cufftType type) {
  cufftHandle plan;
  size_t bytes;
  FFT(cufftCreate(&plan));
  cufftResult status = cufftXtSetJITCallback(plan, name, code.data(), code.size(), CUFFT_CB_LD_REAL, nullptr);
  if (status == CUFFT_SUCCESS) status = cufftMakePlan1d(plan, LENGTH, type, 1, &bytes);
  FFT(cufftDestroy(plan));
  return status;
}

void wrong_callbacks() {
  STATUS(CUFFT_INVALID_TYPE, try_plan("from_byte", CODE, CUFFT_C2C));
  STATUS(CUFFT_INVALID_VALUE, try_plan("from_byte", {}, CUFFT_R2C));
  STATUS(CUFFT_INVALID_VALUE, try_plan("from_byte();", CODE, CUFFT_R2C));
  STATUS(CUFFT_NVRTC_FAILURE, try_plan("while", CODE, CUFFT_R2C));
  STATUS(CUFFT_NVJITLINK_FAILURE, try_plan("absent", CODE, CUFFT_R2C));
  STATUS(CUFFT_NVJITLINK_FAILURE, try_plan("from_byte", vector<char>(100, 1), CUFFT_R2C));
  cufftHandle plan;
  FFT(cufftPlan1d(&plan, LENGTH, CUFFT_R2C, 1));
  STATUS(CUFFT_INVALID_PLAN, set(plan, "from_byte", CUFFT_CB_LD_REAL));
}

int main() {
  for (bool in_place : {false, true}) {
    transform(true, false, in_place);
    transform(false, true, in_place);
    transform(true, true, in_place);
  }
  wrong_callbacks();
  return verdict();
}
