// Loops that wait on a clock end, even on a device that has none.
// env: CUVEE_DISABLE=clock,device_clock
#include "lang_clocks.cu"
