// GEMM of each type, on random shapes, strides, transposes and batches.
// Usage: blas_gemm [CASES [TYPES]], where TYPES has letters of the table below.
// nvcc: -lcublas -Xcompiler=-fcx-limited-range
#include "blas.cuh"

struct Types {
  char letter;
  Type operand, result, scalar;
  cublasComputeType_t compute;
};
const Types TYPES[] = {
    {'s', F32, F32, F32, CUBLAS_COMPUTE_32F},  {'d', F64, F64, F64, CUBLAS_COMPUTE_64F},
    {'c', C32, C32, C32, CUBLAS_COMPUTE_32F},  {'z', C64, C64, C64, CUBLAS_COMPUTE_64F},
    {'h', F16, F16, F16, CUBLAS_COMPUTE_16F},  {'m', F16, F32, F32, CUBLAS_COMPUTE_32F},
    {'b', BF16, BF16, F32, CUBLAS_COMPUTE_32F}, {'i', I8, I32, I32, CUBLAS_COMPUTE_32I},
};

struct Shape {
  int m, n, k;
};

// The kinds take turns, as each has its own kernels: tiled, with few columns or rows, and deep enough to be sliced.
Shape random_shape(int kind) {
  switch (kind % 7) {
    case 0: case 3: return {random_int(100, 270), random_int(20, 150), random_int(30, 100)};
    case 1: return {random_int(5, 600), random_int(1, 4), random_int(1, 400)};
    case 2: return {random_int(5, 30), random_int(5, 30), random_int(2000, 4000)};
    case 4: return {random_int(1, 4), random_int(1, 12), random_int(3000, 20000)};
    case 5: return {random_int(5, 40), random_int(100, 400), random_int(1, 40)};
    default: return {random_int(1, 9), random_int(1, 9), random_int(0, 9)};
  }
}

void test(cublasHandle_t handle, const Types& types, int kind) {
  Shape shape = random_shape(kind);
  // NVIDIA's integer products need aligned operands, and only have one pair of operations.
  bool is_integer = types.operand == I8, aligned = is_integer || kind % 2 == 0;
  int multiple = aligned ? one_of({16, 64}) : 1;
  auto rounded = [&](int size, int multiple) { return size > 4 || is_integer ? (size + multiple - 1) / multiple * multiple : size; };
  int m = rounded(shape.m, std::min(multiple, 16)), n = rounded(shape.n, std::min(multiple, 16)), k = rounded(shape.k, multiple);
  bool any_operation = !is_integer || getenv("CUVEE_GEMM_TILE");
  cublasOperation_t of_a = any_operation ? random_operation() : CUBLAS_OP_T, of_b = any_operation ? random_operation() : CUBLAS_OP_N;
  enum { SINGLE, STRIDED, LISTED } form = one_of({SINGLE, SINGLE, STRIDED, aligned || size_of(types.operand) > 2 ? LISTED : STRIDED});
  int batches = form == SINGLE || kind % 7 == 2 ? 1 : random_int(2, 3);

  Matrix a = Matrix::operand(types.operand, of_a, m, k, aligned, batches), b = Matrix::operand(types.operand, of_b, k, n, aligned, batches);
  Matrix c(types.result, m, n, aligned, batches);
  Scalar alpha = is_integer ? Scalar(I32, 1) : Scalar(types.scalar);
  Scalar beta = random_int(0, 2) ? is_integer ? Scalar(I32, 1) : Scalar(types.scalar) : Scalar(types.scalar, 0);
  if (*beta == Z(0) && !is_integer) c.poison();

  Type type = types.operand;
  bool has_own_function = type == types.result && size_of(type) >= 4 && random_int(0, 1);
  Dev<void*> list_a(a.pointers()), list_b(b.pointers()), list_c(c.pointers());
#define SHAPE handle, of_a, of_b, m, n, k, alpha.at()
  if (form == SINGLE && has_own_function)
    TYPED(type, gemm, SHAPE, a.at(), a.ld, b.at(), b.ld, beta.at(), c.at(), c.ld);
  else if (form == SINGLE)
    BLAS(cublasGemmEx_64(SHAPE, a.at(), type, a.ld, b.at(), type, b.ld, beta.at(), c.at(), c.type, c.ld, types.compute, CUBLAS_GEMM_DEFAULT));
  else if (form == STRIDED && has_own_function)
    TYPED(type, gemmStridedBatched, SHAPE, a.at(), a.ld, a.stride, b.at(), b.ld, b.stride, beta.at(), c.at(), c.ld, c.stride, batches);
  else if (form == STRIDED)
    BLAS(cublasGemmStridedBatchedEx(SHAPE, a.at(), type, a.ld, a.stride, b.at(), type, b.ld, b.stride, beta.at(), c.at(), c.type, c.ld,
                                    c.stride, batches, types.compute, CUBLAS_GEMM_DEFAULT));
  else if (has_own_function)
    TYPED(type, gemmBatched, SHAPE, Any{list_a.p}, a.ld, Any{list_b.p}, b.ld, beta.at(), Any{list_c.p}, c.ld, batches);
  else
    BLAS(cublasGemmBatchedEx(SHAPE, list_a.p, type, a.ld, list_b.p, type, b.ld, beta.at(), list_c.p, c.type, c.ld, batches, types.compute,
                             CUBLAS_GEMM_DEFAULT));

  std::string what = describe(std::string(1, types.letter).c_str(), m, n, k, of_a, of_b, aligned, form);
  c.check(what, types.scalar, k, [&](int row, int column, int batch) {
    return product(*alpha, k, [&](int i) { return a(of_a, row, i, batch); }, [&](int i) { return b(of_b, i, column, batch); },
                   *beta, c(row, column, batch));
  });
}

int main(int count, char** arguments) {
  int cases = count > 1 ? atoi(arguments[1]) : 7;
  cublasHandle_t handle = new_handle();
  for (const Types& types : TYPES)
    for (int kind = 0; kind < cases && (count < 3 || strchr(arguments[2], types.letter)); kind++) test(handle, types, kind);
  BLAS(cublasDestroy(handle));
  return verdict();
}
