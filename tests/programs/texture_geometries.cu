// Textures of every geometry and channel type: volumes, layers, cubes, mipmaps, gathers and borders; and surfaces.
#include <cuda_fp16.h>

#include "check.cuh"

using Texture = cudaTextureObject_t;
constexpr int N = 256;

template <class Lookup>
__global__ void look_up(Lookup lookup, Texture texture, const float4* at, float4* out) {
  out[global_id()] = lookup(texture, at[global_id()]);
}

#define LOOKUP(name, ...) \
  struct name { __device__ float4 operator()(Texture t, float4 p) const { return __VA_ARGS__; } }
LOOKUP(Line, {tex1D<float>(t, p.x)});
LOOKUP(Volume, {tex3D<float>(t, p.x, p.y, p.z)});
LOOKUP(LineLayer, {tex1DLayered<float>(t, p.x, p.w)});
LOOKUP(PlaneLayer, {tex2DLayered<float>(t, p.x, p.y, p.w)});
LOOKUP(Cube, {texCubemap<float>(t, p.x, p.y, p.z)});
LOOKUP(CubeLayer, {texCubemapLayered<float>(t, p.x, p.y, p.z, p.w)});
LOOKUP(Level, {tex2DLod<float>(t, p.x, p.y, p.w)});
LOOKUP(Gradient, {tex2DGrad<float>(t, p.x, p.y, {p.w, 0}, {0, p.w / 2})});
LOOKUP(Gather, tex2Dgather<float4>(t, p.x, p.y, 1));
LOOKUP(Plane, tex2D<float4>(t, p.x, p.y));
LOOKUP(Integers, [](int2 v) { return float4{float(v.x), float(v.y)}; }(tex1Dfetch<int2>(t, p.x)));
LOOKUP(Floats, tex1Dfetch<float4>(t, p.x));

template <class Lookup, class Point, class Want>
void check(const char* what, cudaResourceDesc resource, cudaTextureDesc desc, double tolerance, Point point, Want want) {
  auto at = generate<float4>(N, point);
  Dev<float4> d_at(at), out(N);
  Texture texture;
  cudaResourceDesc resource_back;
  cudaTextureDesc desc_back;
  CUDA(cudaCreateTextureObject(&texture, &resource, &desc, nullptr));
  CUDA(cudaGetTextureObjectResourceDesc(&resource_back, texture));
  CUDA(cudaGetTextureObjectTextureDesc(&desc_back, texture));
  CHECK(resource_back.res.linear.devPtr == resource.res.linear.devPtr && desc_back.filterMode == desc.filterMode);
  look_up<<<N / 64, 64>>>(Lookup(), texture, d_at, out);
  SYNC();
  auto got = out.host();
  for (int i = 0; i < N; i++) {
    vector<double> channels = want(at[i]);
    for (size_t c = 0; c < channels.size(); c++) expect_near(what, i * 10 + c, (&got[i].x)[c], channels[c], tolerance);
  }
  CUDA(cudaDestroyTextureObject(texture));
}

template <class T>
vector<T> random_texels(size_t count) {
  vector<T> texels(count);
  memcpy(texels.data(), random_vector<u8>(count * sizeof(T)).data(), count * sizeof(T));
  return texels;
}

template <class T>
void upload(cudaArray_t array, vector<T>& texels, cudaExtent size) {
  cudaMemcpy3DParms copy = {};
  copy.extent = {size.width, std::max<size_t>(size.height, 1), std::max<size_t>(size.depth, 1)};
  copy.srcPtr = {texels.data(), size.width * sizeof(T), size.width, copy.extent.height};
  copy.dstArray = array, copy.kind = cudaMemcpyHostToDevice;
  CUDA(cudaMemcpy3D(&copy));
}

template <class T>
cudaResourceDesc array_of(vector<T>& texels, cudaExtent size, unsigned flags = 0) {
  cudaResourceDesc resource = {cudaResourceTypeArray};
  auto format = cudaCreateChannelDesc<T>();
  CUDA(cudaMalloc3DArray(&resource.res.array.array, &format, size, flags));
  upload(resource.res.array.array, texels, size);
  return resource;
}

// Odd sixteenths are never on a texel's edge, and are exact in a filter's eight fractional bits.
float around(int n) { return random_int(-16, 8 * n + 16) / 8.f + 1 / 16.f; }
int texel(double x, int n) { return std::clamp<int>(std::floor(x), 0, n - 1); }
template <class Value>
double blend(double x, int n, Value value) {
  double weight = x - 0.5 - std::floor(x - 0.5);
  return (1 - weight) * value(texel(x - 0.5, n)) + weight * value(texel(x + 0.5, n));
}

constexpr auto CLAMP = cudaAddressModeClamp, BORDER = cudaAddressModeBorder;
constexpr cudaTextureDesc POINT = {{CLAMP, CLAMP, CLAMP}}, LINEAR = {{CLAMP, CLAMP, CLAMP}, cudaFilterModeLinear};
constexpr int W = 6, H = 5, D = 12;
auto image = generate<float>(W * W * D, [] { return random_real(0, 1); });
float4 in_box() { return {around(W), around(H), around(D), float(random_int(0, D + 1))}; }

void boxes() {
  auto row = [](float x, int row) { return blend(x, W, [&](int i) { return image[row * W + i]; }); };
  auto plane = [&](float4 p, int z) { return blend(p.y, H, [&](int j) { return row(p.x, z * H + j); }); };
  check<Line>("line", array_of(image, {W}), LINEAR, 1 / 256., in_box, [&](float4 p) { return vector{row(p.x, 0)}; });
  check<Volume>("volume", array_of(image, {W, H, D}), POINT, 0, in_box,
                [](float4 p) { return vector<double>{image[(texel(p.z, D) * H + texel(p.y, H)) * W + texel(p.x, W)]}; });
  check<Volume>("blended volume", array_of(image, {W, H, D}), LINEAR, 1 / 128., in_box,
                [&](float4 p) { return vector{blend(p.z, D, [&](int z) { return plane(p, z); })}; });
  check<LineLayer>("layered line", array_of(image, {W, 0, D}, cudaArrayLayered), LINEAR, 1 / 256., in_box,
                   [&](float4 p) { return vector{row(p.x, texel(p.w, D))}; });
  check<PlaneLayer>("layered plane", array_of(image, {W, H, D}, cudaArrayLayered), LINEAR, 1 / 256., in_box,
                    [&](float4 p) { return vector{plane(p, texel(p.w, D))}; });
}

void cubes() {
  auto direction = [] {
    auto inside = [] { return (random_int(0, W - 1) + 0.5f) * 2 / W - 1; };
    float v[3] = {inside(), inside(), inside()}, length = random_real(0.5, 4);
    v[random_int(0, 2)] = random_int(0, 1) * 2 - 1;
    return float4{v[0] * length, v[1] * length, v[2] * length, float(random_int(0, 1))};
  };
  auto face = [](float4 p, int layer) {
    float x = p.x, y = p.y, z = p.z, m = std::max({fabsf(x), fabsf(y), fabsf(z)});
    float faces[6][3] = {{x, -z, -y}, {-x, z, -y}, {y, x, z}, {-y, x, -z}, {z, x, -y}, {-z, -x, -y}};
    int f = std::find_if(faces, faces + 6, [&](float* row) { return row[0] == m; }) - faces;
    auto index = [&](float s) { return texel((s / m + 1) / 2 * W, W); };
    return vector<double>{image[((layer * 6 + f) * W + index(faces[f][2])) * W + index(faces[f][1])]};
  };
  cudaTextureDesc desc = POINT;
  desc.normalizedCoords = 1;
  check<Cube>("cube", array_of(image, {W, W, 6}, cudaArrayCubemap), desc, 0, direction, [&](float4 p) { return face(p, 0); });
  check<CubeLayer>("layered cube", array_of(image, {W, W, D}, cudaArrayCubemap | cudaArrayLayered), desc, 0, direction,
                   [&](float4 p) { return face(p, p.w); });
}

void mipmaps() {
  constexpr int SIZE = 8, LEVELS = 4;
  cudaResourceDesc resource = {cudaResourceTypeMipmappedArray};
  auto format = cudaCreateChannelDesc<float>();
  CUDA(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &format, {SIZE, SIZE}, LEVELS));
  vector<vector<float>> levels;
  for (size_t size = SIZE; size; size /= 2) {
    cudaArray_t array;
    CUDA(cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, levels.size()));
    upload(array, levels.emplace_back(generate<float>(size * size, [] { return random_real(0, 1); })), {size, size});
  }
  auto value = [&](float4 p, int level) {
    int n = SIZE >> level;
    return levels[level][texel(p.y * n, n) * n + texel(p.x * n, n)];
  };
  auto point = [] { return float4{around(SIZE) / SIZE, around(SIZE) / SIZE, 0, around(LEVELS)}; };
  cudaTextureDesc desc = POINT;
  desc.normalizedCoords = 1, desc.maxMipmapLevelClamp = LEVELS;
  check<Level>("nearest level", resource, desc, 0, point, [&](float4 p) { return vector<double>{value(p, texel(p.w + 0.5, LEVELS))}; });
  check<Gradient>("gradient", resource, desc, 0, [&] { float4 p = point(); return p.w = ldexpf(1.f / SIZE, random_int(-1, 4)), p; },
                  [&](float4 p) { return vector<double>{value(p, texel(log2(p.w * SIZE), LEVELS))}; });
  desc.mipmapFilterMode = cudaFilterModeLinear, desc.disableTrilinearOptimization = 1;
  check<Level>("blended levels", resource, desc, 1 / 128., point,
               [&](float4 p) { return vector{blend(p.w + 0.5, LEVELS, [&](int level) { return value(p, level); })}; });
  CUDA(cudaFreeMipmappedArray(resource.res.mipmap.mipmap));
}

void channels() {
  auto bytes = random_texels<char4>(W * H);
  auto unit = [&](int i, int j, int c) { return std::max((&bytes[j * W + i].x)[c] / 127.0, -1.0); };
  bytes[0].y = -128;
  cudaTextureDesc desc = POINT;
  desc.readMode = cudaReadModeNormalizedFloat;
  check<Gather>("gather", array_of(bytes, {W, H}, cudaArrayTextureGather), desc, 1e-4, in_box, [&](float4 p) {
    int left = texel(p.x - 0.5, W), right = texel(p.x + 0.5, W), top = texel(p.y - 0.5, H), bottom = texel(p.y + 0.5, H);
    return vector{unit(left, bottom, 1), unit(right, bottom, 1), unit(right, top, 1), unit(left, top, 1)};
  });

  auto pairs = generate<float2>(W * H, [] { return float2{float(random_real(0, 1)), float(random_real(0, 1))}; });
  desc = {{BORDER, CLAMP}, cudaFilterModePoint, cudaReadModeElementType, 0, {7, 8, 9, 10}};
  check<Plane>("border", array_of(pairs, {W, H}), desc, 0, in_box, [&](float4 p) {
    float2 pair = p.x < 0 || p.x > W ? float2{7, 8} : pairs[texel(p.y, H) * W + int(p.x)];
    return vector<double>{pair.x, pair.y};
  });

  auto shorts = random_texels<short2>(50);
  auto halves = generate<half>(50, [] { return half(random_real(-9, 9)); });
  Dev<short2> d_shorts(shorts);
  Dev<half> d_halves(halves);
  auto index = [] { return float4{float(random_int(-3, 53))}; };
  cudaResourceDesc linear = {cudaResourceTypeLinear};
  linear.res.linear = {d_shorts.p, cudaCreateChannelDesc<short2>(), 200};
  check<Integers>("shorts", linear, POINT, 0, index, [&](float4 p) {
    short2 pair = p.x < 0 || p.x >= 50 ? short2{} : shorts[p.x];
    return vector<double>{double(pair.x), double(pair.y)};
  });
  linear.res.linear = {d_halves.p, cudaCreateChannelDescHalf(), 100};
  check<Floats>("halves", linear, POINT, 0, index,
                [&](float4 p) { return vector<double>{p.x < 0 || p.x >= 50 ? 0 : float(halves[p.x]), 0, 0, 0}; });
}

__global__ void shift(cudaSurfaceObject_t volume, cudaSurfaceObject_t layers) {
  int x = threadIdx.x, y = threadIdx.y, z = blockIdx.x;
  uchar2 pair = surf3Dread<uchar2>(volume, (x + 1) * 2, y, z - 1, cudaBoundaryModeClamp);
  surf2DLayeredwrite(uint4{pair.x, pair.y, u32(x), u32(z)}, layers, x * 16, y + 1, z, cudaBoundaryModeZero);
}

void surfaces() {
  auto pairs = random_texels<uchar2>(W * H * D);
  vector<uint4> wide(W * H * D, {9, 9, 9, 9});
  cudaResourceDesc resources[] = {array_of(pairs, {W, H, D}, cudaArraySurfaceLoadStore),
                                  array_of(wide, {W, H, D}, cudaArraySurfaceLoadStore | cudaArrayLayered)}, back;
  cudaSurfaceObject_t objects[2];
  for (int k : {0, 1}) CUDA(cudaCreateSurfaceObject(objects + k, resources + k));
  shift<<<D, dim3(W, H)>>>(objects[0], objects[1]);
  CUDA(cudaGetSurfaceObjectResourceDesc(&back, objects[1]));
  cudaMemcpy3DParms copy = {back.res.array.array};
  copy.dstPtr = {wide.data(), W * 16, W, H}, copy.extent = {W, H, D}, copy.kind = cudaMemcpyDeviceToHost;
  CUDA(cudaMemcpy3D(&copy));
  for (int i = 0; i < W * H * D; i++) {
    u32 x = i % W, y = i / W % H, z = i / W / H;
    uchar2 pair = pairs[(texel(z - 1., D) * H + texel(y - 1., H)) * W + texel(x + 1, W)];
    expect("surface", vector<u32>(&wide[i].x, &wide[i].x + 4), y ? vector<u32>{pair.x, pair.y, x, z} : vector<u32>(4, 9));
  }
}

int main() {
  for (auto group : {boxes, cubes, mipmaps, channels, surfaces}) group();
  return verdict();
}
