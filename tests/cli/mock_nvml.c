// A stand-in for libnvidia-ml.so.1, as of an older driver: one working GPU, and one that has fallen off the bus.

#include <stdio.h>
#include <stdlib.h>

enum { not_supported = 3, too_small = 7, lost = 15, process_count = 200 };

typedef struct {
  unsigned pid;
  unsigned long long bytes;
  unsigned instances[2];
} Process;

#define NUMBER(name, value)            \
  int name(void* gpu, unsigned* out) { \
    *out = value;                      \
    return 0;                          \
  }

int nvmlInit_v2(void) { return getenv("MOCK_NVML_MISMATCH") ? 18 : 0; }
int nvmlShutdown(void) { return 0; }
const char* nvmlErrorString(int code) { return code == lost ? "GPU is lost" : "Driver/library version mismatch"; }
int nvmlDeviceGetCount_v2(unsigned* count) { return *count = 2, 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void** gpu) { return *gpu = gpu, index == 0 ? 0 : lost; }
int nvmlDeviceGetName(void* gpu, char* out, unsigned size) { return snprintf(out, size, "Mock GPU"), 0; }
int nvmlDeviceGetUtilizationRates(void* gpu, unsigned* out) { return out[0] = 87, out[1] = 12, 0; }
int nvmlDeviceGetTemperature(void* gpu, int sensor, unsigned* out) { return *out = 61, 0; }
int nvmlDeviceGetClockInfo(void* gpu, int clock, unsigned* out) { return *out = clock == 0 ? 1410 : 1593, 0; }
int nvmlDeviceGetFanSpeed(void* gpu, unsigned* out) { return not_supported; }
int nvmlDeviceGetMemoryInfo(void* gpu, unsigned long long* out) { return out[0] = 8000, out[2] = 3000, 0; }
int nvmlDeviceGetCurrentClocksThrottleReasons(void* gpu, unsigned long long* out) { return *out = 0x25, 0; }
NUMBER(nvmlDeviceGetPowerUsage, 250500)
NUMBER(nvmlDeviceGetEnforcedPowerLimit, 400000)

int nvmlDeviceGetComputeRunningProcesses_v2(void* gpu, unsigned* count, Process* out) {
  const unsigned room = *count;
  *count = process_count;
  if (room < process_count) return too_small;
  for (unsigned index = 0; index < process_count; ++index) {
    out[index] = (Process){.pid = 100000000 + index, .bytes = index == 0 ? ~0ULL : index};
  }
  return 0;
}

int nvmlDeviceGetGraphicsRunningProcesses_v2(void* gpu, unsigned* count, Process* out) {
  *out = (Process){.pid = 100000001, .bytes = 1};
  return *count = 1, 0;
}
