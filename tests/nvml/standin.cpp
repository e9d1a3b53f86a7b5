// Stands in for libnvidia-ml.so.1, with eight H100s. STANDIN_FAULT names a fault of the fourth, or of the driver.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "health/nvml_api.h"

using namespace gpumend::nvml;

namespace {

std::array<char, 8> gpus;

unsigned index_of(Gpu gpu) { return static_cast<unsigned>(reinterpret_cast<char*>(gpu) - gpus.data()); }

bool fault(std::string_view name) {
  const char* wanted = ::secure_getenv("STANDIN_FAULT");
  return wanted != nullptr && name == wanted;
}
bool fault(Gpu gpu, std::string_view name) { return index_of(gpu) == 3 && fault(name); }

template <class T>
Status give(T* to, unsigned value) {
  *to = value;
  return success;
}

}  // namespace

extern "C" {

Status nvmlInit_v2() {
  if (fault("crash")) std::abort();
  return fault("mismatch") ? version_mismatch : success;
}
Status nvmlDeviceGetCount_v2(unsigned* count) { return give(count, fault("seven") ? 7 : 8); }

Status nvmlDeviceGetHandleByIndex_v2(unsigned index, Gpu* gpu) {
  *gpu = reinterpret_cast<Gpu>(&gpus.at(index));
  return fault(*gpu, "lost") ? gpu_is_lost : success;
}
Status nvmlDeviceGetPciInfo_v3(Gpu gpu, PciInfo* pci) { return give(&pci->bus, 0x10 + index_of(gpu)); }
Status nvmlDeviceGetName(Gpu, char* text, unsigned size) {
  return std::snprintf(text, size, "NVIDIA H100 80GB HBM3") < 0 ? unknown_error : success;
}
Status nvmlDeviceGetUUID(Gpu gpu, char* text, unsigned size) {
  return std::snprintf(text, size, "GPU-abc%u", index_of(gpu)) < 0 ? unknown_error : success;
}

Status nvmlDeviceGetTemperature(Gpu gpu, unsigned, unsigned* degrees) {
  if (fault(gpu, "hang")) std::this_thread::sleep_for(std::chrono::minutes(1));
  return give(degrees, 40);
}
Status nvmlDeviceGetCurrentClocksThrottleReasons(Gpu gpu, unsigned long long* bits) {
  return give(bits, fault(gpu, "hot") ? 0x48 : 0x4);
}
Status nvmlDeviceGetTotalEccErrors(Gpu gpu, unsigned, unsigned since, unsigned long long* count) {
  return give(count, since == lifetime || fault(gpu, "ecc") ? 2 : 0);
}
Status nvmlDeviceGetRemappedRows(Gpu gpu, unsigned*, unsigned*, unsigned*, unsigned* failed) {
  return give(failed, fault(gpu, "remap") ? 1 : 0);
}
Status nvmlDeviceGetSramEccErrorStatus(Gpu, SramStatus*) { return not_supported; }
Status nvmlDeviceGetCurrPcieLinkWidth(Gpu gpu, unsigned* lanes) { return give(lanes, fault(gpu, "narrow") ? 8 : 16); }
Status nvmlDeviceGetMaxPcieLinkWidth(Gpu, unsigned* lanes) { return give(lanes, 16); }
Status nvmlDeviceGetNvLinkState(Gpu gpu, unsigned link, unsigned* active) {
  return give(active, link == 5 && fault(gpu, "link") ? 0 : 1);
}
Status nvmlDeviceGetFieldValues(Gpu gpu, int, FieldValue* value) {
  return give(&value->value, value->field == recovery_action_field && fault(gpu, "reset") ? 1 : 0);
}
Status nvmlDeviceGetGpuFabricInfo(Gpu, FabricInfo* fabric) {
  fabric->state = fault("fabric") ? fabric_not_started : fabric_completed;
  return success;
}
}
