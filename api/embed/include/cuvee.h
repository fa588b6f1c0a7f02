// cuvee's C API: runs PTX on any GPU. It needs nothing from NVIDIA.
// This file is generated from the library's source.
//
// Any thread may call any function. A function that can fail returns a status, and cuvee_last_error says why.
// Handles are checked, and a zeroed one is never valid. Pointers must be valid, or null where that is allowed.

#ifndef CUVEE_H
#define CUVEE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// How a call ended. The numbers are CUDA's.
typedef enum CuveeStatus {
  CUVEE_STATUS_SUCCESS = 0,
  CUVEE_STATUS_INVALID_VALUE = 1,
  CUVEE_STATUS_OUT_OF_MEMORY = 2,
  CUVEE_STATUS_NO_DEVICE = 100,
  // The PTX or fatbin cannot be read.
  CUVEE_STATUS_INVALID_IMAGE = 200,
  CUVEE_STATUS_INVALID_HANDLE = 400,
  CUVEE_STATUS_NOT_FOUND = 500,
  // A kernel trapped or failed an assertion, or the device was lost. The context does no more work.
  CUVEE_STATUS_LAUNCH_FAILED = 719,
  CUVEE_STATUS_NOT_SUPPORTED = 801,
  CUVEE_STATUS_OTHER = 999,
} CuveeStatus;

// What a launch puts in one place of the argument block. Addresses have 8 bytes, and other values of cuvee's have 4.
typedef enum CuveeArgumentKind {
  // The kernel's own parameters come first, in their order.
  CUVEE_ARGUMENT_KIND_PARAMETER,
  // Blocks in the whole grid.
  CUVEE_ARGUMENT_KIND_GRID_X,
  CUVEE_ARGUMENT_KIND_GRID_Y,
  CUVEE_ARGUMENT_KIND_GRID_Z,
  // The block at which the dispatch starts: 0, unless the grid is split.
  CUVEE_ARGUMENT_KIND_BASE_BLOCK_X,
  CUVEE_ARGUMENT_KIND_BASE_BLOCK_Y,
  CUVEE_ARGUMENT_KIND_BASE_BLOCK_Z,
  CUVEE_ARGUMENT_KIND_DYNAMIC_SHARED_BYTES,
  // The address of a copy of `variables`, aligned to 256.
  CUVEE_ARGUMENT_KIND_VARIABLES,
  // The address of `scratch_bytes_per_block` for each block of the dispatch.
  CUVEE_ARGUMENT_KIND_SCRATCH,
  // The address of 16 bytes that are zero when the launch starts.
  CUVEE_ARGUMENT_KIND_LAUNCH_COUNTER,
} CuveeArgumentKind;

// Each level includes those before it.
typedef enum CuveeLogLevel {
  CUVEE_LOG_LEVEL_ERROR = 1,
  CUVEE_LOG_LEVEL_WARNING,
  // Each compile, with its time.
  CUVEE_LOG_LEVEL_INFO,
  CUVEE_LOG_LEVEL_DEBUG,
  CUVEE_LOG_LEVEL_TRACE,
} CuveeLogLevel;

// Owns memory, modules, streams and events on one device.
typedef struct CuveeContext {
  uint64_t id;
} CuveeContext;

// Loaded PTX, with its variables.
typedef struct CuveeModule {
  uint64_t id;
} CuveeModule;

// Lasts as long as its module.
typedef struct CuveeKernel {
  uint64_t id;
} CuveeKernel;

// A queue whose work runs in order.
typedef struct CuveeStream {
  uint64_t id;
} CuveeStream;

// The shape of a launch. Every size of the grid and the block is at least 1.
typedef struct CuveeLaunch {
  uint32_t grid[3];
  uint32_t block[3];
  // At most 49152, with the kernel's static shared memory.
  uint32_t dynamic_shared_bytes;
} CuveeLaunch;

// What is known about a device without opening it.
typedef struct CuveeDeviceInfo {
  char name[256];
  // The driver's name and version.
  char driver[256];
  // Such as "vulkan" or "l0".
  char backend[16];
  uint8_t uuid[16];
  uint64_t memory_bytes;
  uint32_t compute_units;
  uint32_t pci_vendor_id;
} CuveeDeviceInfo;

// May be called on any thread, and on several at once. It must not call cuvee.
typedef void (*CuveeLogCallback)(uint32_t level, const char *message, void *user);

// A point in a stream.
typedef struct CuveeEvent {
  uint64_t id;
} CuveeEvent;

// What to translate, and for what.
typedef struct CuveeTranslateOptions {
  const char *kernel;
  // A target of `cuvee compile`, such as "amd-rdna3", which needs no GPU. Null means `device`.
  const char *target;
  uint32_t device;
  // The code runs only blocks of this shape.
  uint32_t block[3];
  // The most that a launch will ask for.
  uint32_t dynamic_shared_bytes;
} CuveeTranslateOptions;

// One place in the argument block.
typedef struct CuveeArgument {
  enum CuveeArgumentKind kind;
  uint32_t offset;
  uint32_t bytes;
} CuveeArgument;

// A kernel as SPIR-V with one entry point. One workgroup runs each block of the grid.
typedef struct CuveeTranslation {
  const uint32_t *words;
  size_t word_count;
  const struct CuveeArgument *arguments;
  size_t argument_count;
  // The size of the argument block, which is the push constants.
  uint32_t argument_bytes;
  // If so, the block lies in device memory, aligned to 256, and the push constants are its address.
  bool arguments_in_memory;
  // The code adds this to every address, so subtract it from the device's addresses.
  uint64_t address_bias;
  // Workgroups have one dimension.
  uint32_t workgroup_size;
  // Unless this is 0, the pipeline must require subgroups of this size.
  uint32_t subgroup_size;
  uint64_t scratch_bytes_per_block;
  // The initial values of the module's variables, if the kernel uses any.
  const uint8_t *variables;
  size_t variable_bytes;
} CuveeTranslation;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Why this thread's last failed call failed, or "". The text lasts until the thread's next failure.
const char *cuvee_last_error(void);

// Loads PTX text, or a fatbin that holds PTX. A kernel is compiled when it is first launched.
enum CuveeStatus cuvee_module_load(struct CuveeContext context,
                                   const void *image,
                                   size_t bytes,
                                   struct CuveeModule *module);

// Launches that have been queued still run.
enum CuveeStatus cuvee_module_unload(struct CuveeModule module);

// Finds a kernel by its name in the PTX.
enum CuveeStatus cuvee_module_kernel(struct CuveeModule module, const char *name, struct CuveeKernel *kernel);

// Finds a global or constant variable, for cuvee_copy. `bytes` may be null.
enum CuveeStatus cuvee_module_variable(struct CuveeModule module, const char *name, void **pointer, size_t *bytes);

// Queues a kernel. `arguments` holds a pointer to the value of each of its `count` parameters.
enum CuveeStatus cuvee_launch(struct CuveeStream stream,
                              struct CuveeKernel kernel,
                              struct CuveeLaunch launch,
                              void *const *arguments,
                              size_t count);

// Fails, with the reason, if there is no device.
enum CuveeStatus cuvee_device_count(uint32_t *count);

// Devices are numbered from 0, with discrete GPUs first.
enum CuveeStatus cuvee_device_info(uint32_t device, struct CuveeDeviceInfo *info);

// Opens a device.
enum CuveeStatus cuvee_context_create(uint32_t device, struct CuveeContext *context);

// Waits for the work of all the context's streams.
enum CuveeStatus cuvee_context_synchronize(struct CuveeContext context);

// Lets the context's work finish, and frees all that it owns.
enum CuveeStatus cuvee_context_destroy(struct CuveeContext context);

// Sends messages up to a CuveeLogLevel to `callback`, or nowhere if that is null, as at first.
// Once this returns, the earlier callback is no longer in use.
enum CuveeStatus cuvee_set_log_callback(uint32_t level, CuveeLogCallback callback, void *user);

// Memory on the device, aligned to 256. The host reaches it only by copies.
enum CuveeStatus cuvee_allocate(struct CuveeContext context, size_t bytes, void **pointer);

// Memory on the host that kernels reach by the same pointer, and that is the quickest to copy.
enum CuveeStatus cuvee_allocate_host(struct CuveeContext context, size_t bytes, void **pointer);

// Waits for the device, and frees either kind of memory. Null is allowed.
enum CuveeStatus cuvee_free(void *pointer);

// Queues a copy between any two kinds of memory, the program's own among them. That may be used again on return,
// so a copy into it has finished by then.
enum CuveeStatus cuvee_copy(struct CuveeStream stream, void *to, const void *from, size_t bytes);

// Queues the setting of each byte to `value`, in memory that cuvee allocated.
enum CuveeStatus cuvee_fill(struct CuveeStream stream, void *to, uint8_t value, size_t bytes);

// Streams are ordered against each other only by events.
enum CuveeStatus cuvee_stream_create(struct CuveeContext context, struct CuveeStream *stream);

// Work that the stream still has runs to its end.
enum CuveeStatus cuvee_stream_destroy(struct CuveeStream stream);

// Waits for the stream's work, and prints what its kernels printed.
enum CuveeStatus cuvee_stream_synchronize(struct CuveeStream stream);

// Makes the stream's later work wait for the point at which the event was last recorded.
enum CuveeStatus cuvee_stream_wait(struct CuveeStream stream, struct CuveeEvent event);

// An event counts as finished until it is recorded.
enum CuveeStatus cuvee_event_create(struct CuveeContext context, struct CuveeEvent *event);

// Streams that wait for it still do.
enum CuveeStatus cuvee_event_destroy(struct CuveeEvent event);

// Makes the event stand for the work that the stream has so far.
enum CuveeStatus cuvee_event_record(struct CuveeEvent event, struct CuveeStream stream);

// Asks, without waiting, whether that work has finished.
enum CuveeStatus cuvee_event_is_finished(struct CuveeEvent event, bool *finished);

// Waits for that work.
enum CuveeStatus cuvee_event_synchronize(struct CuveeEvent event);

// Waits for two recorded events, and gives the device's time between them.
enum CuveeStatus cuvee_event_elapsed(struct CuveeEvent start, struct CuveeEvent end, float *milliseconds);

// Translates one kernel of PTX text or of a fatbin. Kernels that need cuvee while they run are refused: those with
// printf, assert, trap, malloc, managed variables, or variables that hold each other's addresses.
enum CuveeStatus cuvee_translate(const void *image,
                                 size_t bytes,
                                 struct CuveeTranslateOptions options,
                                 const struct CuveeTranslation **translation);

// Null is allowed.
void cuvee_translation_free(const struct CuveeTranslation *translation);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* CUVEE_H */
