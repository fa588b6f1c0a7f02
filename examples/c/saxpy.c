// Runs the kernel of saxpy.ptx on the first GPU. Usage: saxpy FILE.ptx
#include <cuvee.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1000, BLOCK = 256 };

static void check(CuveeStatus status) {
  if (status != CUVEE_STATUS_SUCCESS) {
    fprintf(stderr, "saxpy: %s\n", cuvee_last_error());
    exit(1);
  }
}

int main(int argc, char **argv) {
  static char ptx[1 << 16];
  FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (!file) {
    fprintf(stderr, "usage: saxpy FILE.ptx\n");
    return 2;
  }
  size_t ptx_bytes = fread(ptx, 1, sizeof ptx, file);
  fclose(file);

  CuveeDeviceInfo device;
  CuveeContext context;
  CuveeStream stream;
  CuveeModule module;
  CuveeKernel saxpy;
  check(cuvee_device_info(0, &device));
  check(cuvee_context_create(0, &context));
  check(cuvee_stream_create(context, &stream));
  check(cuvee_module_load(context, ptx, ptx_bytes, &module));
  check(cuvee_module_kernel(module, "saxpy", &saxpy));

  float values[COUNT];
  for (int i = 0; i < COUNT; i++) values[i] = (float)i;
  void *x, *y;
  check(cuvee_allocate(context, sizeof values, &x));
  check(cuvee_allocate(context, sizeof values, &y));
  check(cuvee_copy(stream, x, values, sizeof values));
  check(cuvee_copy(stream, y, x, sizeof values));

  uint32_t n = COUNT;
  float a = 2;
  void *arguments[] = {&n, &a, &x, &y};
  CuveeLaunch launch = {.grid = {(COUNT + BLOCK - 1) / BLOCK, 1, 1}, .block = {BLOCK, 1, 1}};
  check(cuvee_launch(stream, saxpy, launch, arguments, 4));
  check(cuvee_copy(stream, values, y, sizeof values));
  check(cuvee_context_destroy(context));

  double sum = 0;
  for (int i = 0; i < COUNT; i++) sum += values[i];
  printf("The sum is %.0f on %s\n", sum, device.name);
  return 0;
}
