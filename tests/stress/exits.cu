// Ends the process at an awkward moment, which the first argument names, after as many milliseconds as the second.
// Only the exit status matters. `cargo xtask load` runs this; what it finds depends on timing, so CI does not.
#include <sys/wait.h>
#include <unistd.h>

#include <map>
#include <string>
#include <thread>

#include "../programs/driver.cuh"

const char* const ENDLESS_PTX = R"(
.version 8.0
.target sm_80
.address_size 64
.visible .entry endless(.param .u64 flag) {
  .reg .b64 address; .reg .b32 word; .reg .pred is_clear;
  ld.param.u64 address, [flag];
AGAIN:
  ld.volatile.global.u32 word, [address]; setp.eq.u32 is_clear, word, 0; @is_clear bra AGAIN;
})";

CUcontext context;
CUdeviceptr zero;
int milliseconds;

CUfunction load(const char* ptx, const char* name) {
  CUmodule module = ASK(CUmodule, cuModuleLoadData, ptx);
  return ASK(CUfunction, cuModuleGetFunction, module, name);
}

// Each new shape of block is compiled. Calls fail once the exit has begun.
void work_for_ever(CUfunction affine, u32 shape) {
  CALL(cuCtxSetCurrent, context);
  CUstream stream = nullptr;
  CALL(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  for (u32 host[4096] = {}, factor = 3;; shape++) {
    CUdeviceptr data;
    void* arguments[] = {&data, &factor};
    if (CALL(cuMemAlloc, &data, sizeof host << shape % 8)) pause();
    CALL(cuMemcpyHtoDAsync, data, host, sizeof host, stream);
    CALL(cuLaunchKernel, affine, 4, 1, 1, 32 + shape % 50, 1, 1, 0, stream, arguments, nullptr);
    CALL(cuLaunchHostFunc, stream, [](void*) {}, nullptr);
    CALL(cuMemcpyDtoHAsync, host, data, sizeof host, stream);
    CALL(cuMemFree, data);
  }
}

void start_threads() {
  CUfunction affine = load(AFFINE_PTX, "affine");
  for (u32 id = 0; id < 4; id++) std::thread(work_for_ever, affine, id).detach();
  usleep(milliseconds * 1000);
}

void exit_from_another_thread() {
  start_threads();
  std::thread([] { exit(failures); }).join();
}

void fork_beside_threads() {
  start_threads();
  for (int child = 0, status; child < 10; child++) {
    if (fork() == 0) exit(CALL(cuMemAlloc, &zero, 16) != CUDA_ERROR_NOT_INITIALIZED);
    CHECK(wait(&status) > 0 && status == 0);
  }
}

void exit_from_a_callback() {
  OK(cuLaunchHostFunc, nullptr, [](void*) { exit(failures); }, nullptr);
  CALL(cuCtxSynchronize);
  pause();
}

void leave_a_waiting_stream() {
  OK(cuStreamWaitValue32, nullptr, zero, 1, CU_STREAM_WAIT_VALUE_EQ);
  OK(cuMemsetD32Async, zero, 0, 1, nullptr);
  usleep(milliseconds * 1000);
}

void leave_an_endless_kernel() {
  void* arguments[] = {&zero};
  OK(cuLaunchKernel, load(ENDLESS_PTX, "endless"), 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr);
  usleep(milliseconds * 1000);
}

int main(int, char** arguments) {
  const std::map<std::string, void (*)()> moments{
      {"busy_threads", start_threads},    {"other_thread", exit_from_another_thread},
      {"fork", fork_beside_threads},      {"callback", exit_from_a_callback},
      {"waiting", leave_a_waiting_stream}, {"endless", leave_an_endless_kernel}};
  milliseconds = atoi(arguments[2]);
  context = enter_primary_context();
  OK(cuMemAlloc, &zero, 4);
  OK(cuMemsetD32, zero, 0, 1);
  moments.at(arguments[1])();
  return failures;
}
