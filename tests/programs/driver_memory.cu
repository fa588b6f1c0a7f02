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
  CUmemAccessDesc access = {DEVICE, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CHECK(ASK(CUmemoryPool, cuMemGetDefaultMemPool, &access.location, properties.allocType) == standard);
  OK(cuMemSetMemPool, &access.location, properties.allocType, standard);
  CHECK(ASK(CUmemoryPool, cuMemGetMemPool, &access.location, properties.allocType) == standard);
  OK(cuMemPoolSetAccess, standard, &access, 1);
  CHECK(ASK(CUmemAccess_flags, cuMemPoolGetAccess, standard, &access.location) == access.flags);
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
  CUdeviceptr second = managed + PART;
  CUmemLocation place = DEVICE;
  size_t bytes = PART, first = 0, sizes[] = {4, 4};
  OK(cuMemDiscardBatchAsync, &second, &bytes, 1, 0, stream);
  OK(cuMemDiscardAndPrefetchBatchAsync, &second, &bytes, 1, &place, &first, 1, 0, stream);
  place = HOST;
  OK(cuMemPrefetchBatchAsync, &second, &bytes, 1, &place, &first, 1, 0, stream);
  OK(cuStreamSynchronize, stream);
  int answers[2];
  void* outs[] = {answers, answers + 1};
  CUmem_range_attribute questions[] = {CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE, CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE};
  OK(cuMemRangeGetAttributes, outs, sizes, questions, 2, second, PART);
  CHECK(answers[0] == HOST.type && answers[1] == DEVICE.type);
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

// Each call moves the next word of `in` to its own place, so a wrong one shows at once.
void other_forms() {
  u32 *in = (u32*)ASK(void*, cuMemAllocHost, 64), count = 0;
  for (u32 i = 0; i < 16; i++) in[i] = 100 + i;
  CUdeviceptr source = ASK(CUdeviceptr, cuMemAlloc, 64);
  OK(cuMemcpyHtoD, source, in, 64);
  OK(cuMemsetD32, data, 0, 16);
  auto box = [&](auto copy) {
    copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_DEVICE, copy.srcDevice = source, copy.dstDevice = data;
    copy.srcXInBytes = copy.dstXInBytes = 4 * count++, copy.srcPitch = copy.dstPitch = 64, copy.WidthInBytes = 4, copy.Height = 1;
    return copy;
  };
  CUDA_MEMCPY3D_PEER peer = {};
  peer.srcContext = peer.dstContext = context, peer.Depth = 1;
  CUDA_MEMCPY2D flat[] = {box(CUDA_MEMCPY2D{}), box(CUDA_MEMCPY2D{})};
  CUDA_MEMCPY3D_PEER peers[] = {box(peer), box(peer)};
  OK(cuMemcpy2D, flat);
  OK(cuMemcpy2DAsync, flat + 1, stream);
  OK(cuMemcpy3DPeer, peers);
  OK(cuMemcpy3DPeerAsync, peers + 1, stream);
  OK(cuMemcpyDtoD, data + 16, source + 16, 4);
  OK(cuMemcpyPeerAsync, data + 20, context, source + 20, context, 4, stream);
  CUmemcpyAttributes order = {CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  if (!call_since(13020, "cuMemcpyWithAttributesAsync", data + 24, source + 24, size_t(4), &order, stream))
    OK(cuMemcpyAsync, data + 24, source + 24, 4, stream);

  CUDA_ARRAY_DESCRIPTOR shape = {16, 0, CU_AD_FORMAT_UNSIGNED_INT16, 2};
  CUarray array = ASK(CUarray, cuArrayCreate, &shape);
  CHECK(ASK(CUDA_ARRAY_DESCRIPTOR, cuArrayGetDescriptor, array).NumChannels == 2);
  OK(cuMemcpyHtoAAsync, array, 0, in, 64, stream);
  CUDA_MEMCPY3D_BATCH_OP elements = {{CU_MEMCPY_OPERAND_TYPE_ARRAY}, {CU_MEMCPY_OPERAND_TYPE_POINTER}, {2, 1, 1}, order.srcAccessOrder};
  elements.src.op.array = {array, {7}}, elements.dst.op.ptr = {data + 28};
  OK(cuMemcpy3DBatchAsync, 1, &elements, 0, stream);
  elements.src.op.array.offset.x = 9, elements.dst.op.ptr.ptr += 8;
  if (!call_since(13020, "cuMemcpy3DWithAttributesAsync", &elements, u64(0), stream)) OK(cuMemcpy3DBatchAsync, 1, &elements, 0, stream);
  OK(cuMemcpyAtoHAsync, in + 15, array, 4, 4, stream);
  OK(cuMemsetD16, data + 44, 111, 1);
  OK(cuMemsetD16Async, data + 48, 112, 1, stream);
  OK(cuMemsetD2D16Async, data + 52, 4, 113, 1, 1, stream);
  OK(cuMemsetD2D8Async, data + 56, 4, 114, 1, 1, stream);
  OK(cuMemsetD2D32, data + 60, 4, 115, 1, 1);
  count = 100;
  expect("other forms", download(data, 16), generate<u32>(16, [&] { return count++; }));
  expect("from the array", 0, in[15], 101);

  size_t free, total;
  int on = 1;
  OK(cuMemGetInfo, &free, &total);
  CHECK(free > 0 && free < total);
  OK(cuPointerSetAttribute, &on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, source);
  CHECK(ASK(int, cuPointerGetAttribute, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, source + 4) == 1);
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
  OK(cuStreamWaitValue64, writer, data, 9, CU_STREAM_WAIT_VALUE_EQ);
  OK(cuStreamWriteValue64, writer, data, 3ull << 32, 0);
  expect("words", download(data, 4), {0, 3, 5, 0});
}

int main() {
  context = enter_primary_context();
  OK(cuMemAlloc, &data, N * 4);
  OK(cuStreamCreate, &stream, 0);
  for (auto group : {pools, advice, arrays, copies_and_fills, other_forms, mappings, words}) group();
  return verdict();
}
