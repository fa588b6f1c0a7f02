// The calling thread's CPU time for a launch through cuvee.h, and through cuLaunchKernel of libcuda.so.1.
#include <cuda.h>
#include <cuvee.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 200, LAUNCHES = 500 };
static const char PTX[] = ".version 7.0\n.target sm_80\n.address_size 64\n.entry k(.param .u64 p, .param .u32 n) {}\n";

static void check(int status) {
  if (status) fprintf(stderr, "error %d %s\n", status, cuvee_last_error()), exit(1);
}

static double nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e9 + now.tv_nsec;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void) {
  CuveeContext context;
  CuveeStream stream;
  CuveeModule module;
  CuveeKernel kernel;
  check(cuvee_context_create(0, &context));
  check(cuvee_stream_create(context, &stream));
  check(cuvee_module_load(context, PTX, sizeof PTX, &module));
  check(cuvee_module_kernel(module, "k", &kernel));

  CUcontext driver_context;
  CUstream driver_stream;
  CUmodule driver_module;
  CUfunction function;
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&driver_context, 0));
  check(cuCtxSetCurrent(driver_context));
  check(cuStreamCreate(&driver_stream, CU_STREAM_NON_BLOCKING));
  check(cuModuleLoadData(&driver_module, PTX));
  check(cuModuleGetFunction(&function, driver_module, "k"));

  uint64_t p = 0;
  uint32_t n = 0;
  void *arguments[] = {&p, &n};
  CuveeLaunch launch = {{1, 1, 1}, {1, 1, 1}, 0};
  static double times[2][ROUNDS];
  for (int round = 0; round < ROUNDS; round++) {
    for (int is_driver = 0; is_driver < 2; is_driver++) {
      double start = nanoseconds();
      for (int i = 0; i < LAUNCHES; i++) {
        if (is_driver) check(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, driver_stream, arguments, NULL));
        else check(cuvee_launch(stream, kernel, launch, arguments, 2));
      }
      times[is_driver][round] = (nanoseconds() - start) / LAUNCHES;
      check(is_driver ? (int)cuStreamSynchronize(driver_stream) : (int)cuvee_stream_synchronize(stream));
    }
  }
  for (int is_driver = 0; is_driver < 2; is_driver++) {
    qsort(times[is_driver], ROUNDS, sizeof(double), ascending);
    printf("| `%s` | %.0f ns |\n", is_driver ? "cuLaunchKernel" : "cuvee_launch", times[is_driver][ROUNDS / 2]);
  }
  return 0;
}
