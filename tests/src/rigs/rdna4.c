// Mesa 25.0's driver knows RDNA4, but its stand-in does not. Loaded ahead of the RDNA3 stand-in, this renames the chip.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/ioctl.h>
#include <stdint.h>

// From the kernel's amdgpu_drm.h.
struct Query {
  uint32_t* answer;
  uint32_t answer_bytes, question, engine, rest[3];
};
#define AMDGPU_INFO _IOW('d', 0x45, struct Query)
enum { ENGINE_INFO = 0x02, DEVICE_INFO = 0x16 };
enum { GRAPHICS, COMPUTE };
enum { DEVICE_ID, REVISION = 2, FAMILY = 4 };
enum { MAJOR, MINOR, DISCOVERED_VERSION = 7 };

int ioctl(int file, unsigned long request, struct Query* query) {
  int status = ((typeof(&ioctl))dlsym(RTLD_NEXT, "ioctl"))(file, request, query);
  if (status != 0 || (uint32_t)request != AMDGPU_INFO) return status;
  uint32_t* answer = query->answer;
  if (query->question == DEVICE_INFO) {
    answer[DEVICE_ID] = 0x7550, answer[REVISION] = 0x51, answer[FAMILY] = 152;  // Radeon RX 9070, gfx1201
  } else if (query->question == ENGINE_INFO && (query->engine == GRAPHICS || query->engine == COMPUTE)) {
    answer[MAJOR] = 12, answer[MINOR] = 0;
    if (query->answer_bytes > 4 * DISCOVERED_VERSION) answer[DISCOVERED_VERSION] = 12 << 16 | 1;
  }
  return status;
}
