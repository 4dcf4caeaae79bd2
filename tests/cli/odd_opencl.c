// A layer for the OpenCL loader that passes a real device off as another. ODD_OPENCL holds some of these words:
//   gpu                 It is a GPU.
//   no-f64, no-atomics  It lacks that extension.
//   small-buffers       It grants no buffer above 128 MiB, the least that OpenCL allows.
//   modest              It does not promise correctly rounded division, and divides loosely unless it is asked for
//   that. pedantic            It does not promise that, and rejects the option.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdlib.h>
#include <string.h>

static const cl_ulong small_buffer = 128 << 20;
static const cl_icd_dispatch* real;
static cl_icd_dispatch ours;

static int is(const char* word) { return strstr(getenv("ODD_OPENCL"), word) != NULL; }

static void strike(char* text, const char* word) {
  char* found = strstr(text, word);
  if (found != NULL) memset(found, ' ', strlen(word));
}

static cl_int device_info(cl_device_id device, cl_device_info name, size_t size, void* value, size_t* written) {
  const cl_int status = real->clGetDeviceInfo(device, name, size, value, written);
  if (status != CL_SUCCESS || value == NULL) return status;
  if (name == CL_DEVICE_TYPE && is("gpu")) *(cl_device_type*)value = CL_DEVICE_TYPE_GPU;
  if (name == CL_DEVICE_EXTENSIONS && is("no-f64")) strike(value, "cl_khr_fp64");
  if (name == CL_DEVICE_EXTENSIONS && is("no-atomics")) strike(value, "cl_khr_int64_base_atomics");
  if (name == CL_DEVICE_MAX_MEM_ALLOC_SIZE && is("small-buffers")) *(cl_ulong*)value = small_buffer;
  if (name == CL_DEVICE_SINGLE_FP_CONFIG && (is("modest") || is("pedantic"))) {
    *(cl_device_fp_config*)value &= ~CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
  }
  return status;
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* status) {
  if (size <= small_buffer || !is("small-buffers")) return real->clCreateBuffer(context, flags, size, host, status);
  *status = CL_INVALID_BUFFER_SIZE;
  return NULL;
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                    void (*notify)(cl_program, void*), void* data) {
  char passed[1024] = "";
  strncat(passed, options, 512);
  const char* exact = "-cl-fp32-correctly-rounded-divide-sqrt";
  if (strstr(options, exact) != NULL && is("pedantic")) return CL_INVALID_BUILD_OPTIONS;
  if (strstr(options, exact) == NULL && is("modest")) strcat(passed, " -cl-fast-relaxed-math");
  strike(passed, exact);
  return real->clBuildProgram(program, count, devices, passed, notify, data);
}

cl_int clGetLayerInfo(cl_layer_info name, size_t size, void* value, size_t* written) {
  const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  if (name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  if (value != NULL && size >= sizeof version) memcpy(value, &version, sizeof version);
  if (written != NULL) *written = sizeof version;
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch* below, cl_uint* our_count, const cl_icd_dispatch** table) {
  (void)count;
  real = below;
  ours.clGetDeviceInfo = device_info;
  ours.clCreateBuffer = create_buffer;
  ours.clBuildProgram = build;
  *our_count = sizeof ours / sizeof(void*);
  *table = &ours;
  return CL_SUCCESS;
}
