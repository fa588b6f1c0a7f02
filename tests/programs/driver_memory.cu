// Pools, managed-memory advice, arrays, batched and peer copies, wide fills, mappings, and waits on words of device memory.
#include "driver.cuh"

constexpr u32 N = 1024;
constexpr CUmemLocation DEVICE = {CU_MEM_LOCATION_TYPE_DEVICE, 0}, HOST = {CU_MEM_LOCATION_TYPE_HOST, 0};
CUcontext context;
CUdeviceptr data;
CUstream stream;

void pools() {
  CUmemPoolProps properties = {CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, DEVICE};
  CUmemoryPool pool, found, standard;
  CUdeviceptr first, second;
  auto attribute = [&](CUmemPool_attribute which) {
    u64 value;
    OK(cuMemPoolGetAttribute, pool, which, &value);
    return value;
  };
  OK(cuMemPoolCreate, &pool, &properties);
  OK(cuMemAllocFromPoolAsync, &first, N * 4, pool, stream);
  OK(cuDeviceSetMemPool, 0, pool);
  OK(cuMemAllocAsync, &second, N * 8, stream);
  OK(cuPointerGetAttribute, &found, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, second + 4);
  CHECK(found == pool);
  OK(cuMemsetD32Async, second, 9, N, stream);
  OK(cuMemcpyAsync, first, second, N * 4, stream);
  OK(cuMemFreeAsync, second, stream);
  OK(cuStreamSynchronize, stream);
  expect("used", 0, attribute(CU_MEMPOOL_ATTR_USED_MEM_CURRENT), N * 4);
  expect("peak", 0, attribute(CU_MEMPOOL_ATTR_USED_MEM_HIGH), N * 12);
  CHECK(attribute(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT) >= N * 4);
  u64 threshold = 12345;
  OK(cuMemPoolSetAttribute, pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold);
  expect("threshold", 0, attribute(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD), threshold);
  OK(cuMemPoolTrimTo, pool, 0);
  OK(cuMemPoolDestroy, pool);
  OK(cuDeviceGetMemPool, &found, 0);
  OK(cuDeviceGetDefaultMemPool, &standard, 0);
  CHECK(found == standard);
  expect("memory that outlives its pool", download(first, N), vector<u32>(N, 9));
  OK(cuMemFree, first);
}

void advice() {
  constexpr size_t PART = 2 << 20;
  CUdeviceptr managed;
  OK(cuMemAllocManaged, &managed, 2 * PART, CU_MEM_ATTACH_GLOBAL);
  auto attribute = [&](CUmem_range_attribute which, size_t offset, size_t bytes) {
    int value;
    OK(cuMemRangeGetAttribute, &value, 4, which, managed + offset, bytes);
    return value;
  };
  *(u32*)managed = 5;
  OK(cuMemAdvise, managed, PART, CU_MEM_ADVISE_SET_READ_MOSTLY, DEVICE);
  OK(cuMemAdvise, managed, 2 * PART, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, HOST);
  OK(cuMemAdvise, managed + PART, PART, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, DEVICE);
  OK(cuMemAdvise, managed, 2 * PART, CU_MEM_ADVISE_SET_ACCESSED_BY, DEVICE);
  OK(cuMemPrefetchAsync, managed, PART, DEVICE, 0, stream);
  OK(cuStreamAttachMemAsync, stream, managed, 0, CU_MEM_ATTACH_SINGLE);
  OK(cuStreamSynchronize, stream);
  CHECK(attribute(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, 0, PART) == 1);
  CHECK(attribute(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, 0, 2 * PART) == 0);
  CHECK(attribute(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, 0, PART) == CU_DEVICE_CPU);
  CHECK(attribute(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, PART, 1) == 0);
  CHECK(attribute(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, 0, 2 * PART) == CU_DEVICE_INVALID);
  CHECK(attribute(CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY, 0, 2 * PART) == 0);
  CHECK(attribute(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, 0, PART) == 0);
  CHECK(attribute(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, PART, PART) == CU_DEVICE_INVALID);
  OK(cuMemsetD32, managed + 4, 6, 1);  // The host sees a synchronous fill of managed memory.
  CHECK(((u32*)managed)[0] == 5 && ((u32*)managed)[1] == 6);
  OK(cuMemFree, managed);
}

void arrays() {
  constexpr u32 W = 7, H = 5, D = 3;
  auto in = random_vector<u32>(W * H * D);
  CUarray volume, line, other;
  CUDA_ARRAY3D_DESCRIPTOR shape = {W, H, D, CU_AD_FORMAT_UNSIGNED_INT8, 4}, shape_back;
  OK(cuArray3DCreate, &volume, &shape);
  OK(cuArray3DGetDescriptor, &shape_back, volume);
  CHECK(shape_back.Width == W && shape_back.Depth == D && shape_back.Format == shape.Format && shape_back.NumChannels == 4);
  CUDA_MEMCPY3D up = {}, down = {};
  up.srcMemoryType = CU_MEMORYTYPE_HOST, up.srcHost = in.data(), up.srcPitch = W * 4, up.srcHeight = H;
  up.dstMemoryType = CU_MEMORYTYPE_ARRAY, up.dstArray = volume, up.WidthInBytes = W * 4, up.Height = H, up.Depth = D;
  OK(cuMemcpy3D, &up);
  down.srcMemoryType = CU_MEMORYTYPE_ARRAY, down.srcArray = volume, down.srcXInBytes = 8, down.srcY = 3, down.srcZ = 1;
  down.dstMemoryType = CU_MEMORYTYPE_DEVICE, down.dstDevice = data, down.dstPitch = 4, down.dstHeight = 2;
  down.WidthInBytes = 4, down.Height = down.Depth = 2;
  OK(cuMemcpy3DAsync, &down, stream);
  auto at = [&](u32 x, u32 y, u32 z) { return in[(z * H + y) * W + x]; };
  expect("box", download(data, 4), {at(2, 3, 1), at(2, 4, 1), at(2, 3, 2), at(2, 4, 2)});
  down.srcZ = 2;
  REFUSED(INVALID_VALUE, cuMemcpy3D, &down);

  CUDA_ARRAY_DESCRIPTOR flat = {16, 0, CU_AD_FORMAT_FLOAT, 1};
  for (CUarray* array : {&line, &other}) OK(cuArrayCreate, array, &flat);
  OK(cuMemcpyHtoA, line, 0, in.data(), 64);
  OK(cuMemcpyAtoA, other, 4, line, 12, 16);
  OK(cuMemcpyAtoD, data, other, 8, 8);
  OK(cuMemcpyDtoA, line, 0, data, 8);
  vector<u32> got(3);
  OK(cuMemcpyAtoH, got.data(), line, 0, 12);
  expect("line", got, {in[4], in[5], in[2]});
  for (CUarray array : {volume, line, other}) OK(cuArrayDestroy, array);
}

void copies_and_fills() {
  auto in = random_vector<u32>(4);
  CUdeviceptr to[] = {data + 12, data}, from[] = {CUdeviceptr(&in[0]), CUdeviceptr(&in[1])};
  size_t sizes[] = {4, 12}, first = 0;
  CUmemcpyAttributes order = {CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL};
  OK(cuMemcpyBatchAsync, to, from, sizes, 2, &order, &first, 1, stream);
  expect("batch", download(data, 4), {in[1], in[2], in[3], in[0]});

  OK(cuMemsetD32, data, 0, 8);
  OK(cuMemsetD2D16, data + 2, 12, 0xbeef, 2, 2);
  OK(cuMemsetD2D32Async, data + 8, 20, 7, 1, 2, stream);
  expect("fills", download(data, 8), {0xbeef0000, 0xbeef, 7, 0xbeef0000, 0xbeef, 0, 0, 7});

  CUcontext peer;
  CUdeviceptr far, base;
  size_t bytes;
  OK(cuCtxCreate, &peer, nullptr, 0, 0);
  OK(cuMemAlloc, &far, N * 4);
  OK(cuMemsetD32Async, far, 31, N, nullptr);
  OK(cuCtxPopCurrent, nullptr);
  OK(cuMemcpyPeer, data, context, far, peer, N * 4);
  expect("peer", download(data, N), vector<u32>(N, 31));
  OK(cuMemGetAddressRange, &base, &bytes, far + 100);
  CHECK(base == far && bytes == N * 4);
  OK(cuCtxDestroy, peer);
  REFUSED(INVALID_VALUE, cuMemFree, far);
}

void mappings() {
  int supported;
  OK(cuDeviceGetAttribute, &supported, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 0);
  CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, DEVICE};
  CUmemAccessDesc access = {DEVICE, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle parts[2], retained;
  CUdeviceptr range;
  size_t granule;
  u64 granted;
  OK(cuMemGetAllocationGranularity, &granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  if (!supported) return REFUSED(NOT_SUPPORTED, cuMemCreate, parts, granule, &properties, 0);
  OK(cuMemAddressReserve, &range, 3 * granule, 0, 0, 0);
  for (int i : {0, 1}) {
    OK(cuMemCreate, parts + i, granule, &properties, 0);
    OK(cuMemMap, range + i * granule, granule, 0, parts[i], 0);
  }
  OK(cuMemRelease, parts[1]);
  OK(cuMemSetAccess, range, 2 * granule, &access, 1);
  OK(cuMemGetAccess, &granted, &DEVICE, range + granule);
  CHECK(granted == access.flags);
  auto in = random_vector<u32>(N);
  OK(cuMemcpyHtoD, range + granule - N * 2, in.data(), N * 4);
  expect("across two mappings", download(range + granule - N * 2, N), in);

  OK(cuMemRetainAllocationHandle, &retained, (void*)(range + granule + 8));
  OK(cuMemGetAllocationPropertiesFromHandle, &properties, retained);
  CHECK(retained == parts[1] && properties.location.type == DEVICE.type);
  OK(cuMemUnmap, range, 2 * granule);
  OK(cuMemMap, range + 2 * granule, granule, 0, retained, 0);
  OK(cuMemSetAccess, range + 2 * granule, granule, &access, 1);
  expect("moved", download(range + 2 * granule, N / 2), vector<u32>(in.begin() + N / 2, in.end()));
  OK(cuMemUnmap, range + 2 * granule, granule);
  for (auto part : parts) OK(cuMemRelease, part);
  OK(cuMemAddressFree, range, 3 * granule);
}

void words() {
  CUstream writer;
  OK(cuStreamCreate, &writer, CU_STREAM_NON_BLOCKING);
  OK(cuMemsetD32, data, 0, 4);
  OK(cuCtxSynchronize);
  CUstreamBatchMemOpParams batch[2] = {};
  batch[0].waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_64, data, {}, CU_STREAM_WAIT_VALUE_GEQ};
  batch[0].waitValue.value64 = 1ull << 32;
  batch[1].writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, data + 8, {5}};
  OK(cuStreamBatchMemOp, stream, 2, batch, 0);
  OK(cuStreamWriteValue32, writer, data, 9, 0);
  OK(cuStreamSynchronize, writer);
  REFUSED(NOT_READY, cuStreamQuery, stream);
  OK(cuStreamWriteValue64, writer, data, 3ull << 32, 0);
  expect("words", download(data, 4), {0, 3, 5, 0});
}

int main() {
  context = enter_primary_context();
  OK(cuMemAlloc, &data, N * 4);
  OK(cuStreamCreate, &stream, 0);
  for (auto group : {pools, advice, arrays, copies_and_fills, mappings, words}) group();
  return verdict();
}
