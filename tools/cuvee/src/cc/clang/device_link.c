// Registers the relocatable units that UNITS lists with the CUDA runtime, as one module.

struct Wrapper {
  int magic, version;
  const void *container, *linked;
};

void **__cudaRegisterFatBinary(const struct Wrapper *);
void __cudaRegisterFatBinaryEnd(void **);
void __cudaUnregisterFatBinary(void **);
int atexit(void (*)(void));

#define UNIT(id) extern const struct Wrapper __fatbinwrap##id;
UNITS
#undef UNIT

#define UNIT(id) &__fatbinwrap##id,
static const struct Wrapper *const units[] = {UNITS 0};
#undef UNIT
enum { COUNT = sizeof units / sizeof *units - 1 };

static const unsigned long long empty_fatbin[] = {0x00100001ba55ed50, 0};
static const void *containers[COUNT + 1];
static const struct Wrapper whole = {0x466243b1, 2, empty_fatbin, containers};
static void **module;

static void unregister(void) { __cudaUnregisterFatBinary(module); }

static void register_unit(void (*register_symbols)(void **)) {
  static int registered;
  if (!module) {
    for (int unit = 0; unit < COUNT; unit++) containers[unit] = units[unit]->container;
    module = __cudaRegisterFatBinary(&whole);
    atexit(unregister);
  }
  register_symbols(module);
  if (++registered == COUNT) __cudaRegisterFatBinaryEnd(module);
}

#define UNIT(id)                                                                                          \
  __attribute__((visibility("hidden"))) void __cudaRegisterLinkedBinary##id(void (*symbols)(void **)) { \
    register_unit(symbols);                                                                               \
  }
UNITS
