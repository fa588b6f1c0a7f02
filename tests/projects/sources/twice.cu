__device__ int twice(int x) {
  int sum;
  asm("add.s32 %0, %1, %1;" : "=r"(sum) : "r"(x));
  return sum;
}
