// Stands in for libnvidia-ml.so.1, with eight H100s. The file `fault` beside it names a fault of one of them, or of
// the driver; see node_state.h.

#include <poll.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <span>
#include <string_view>

#include "agent/checks/nvml_api.h"
#include "node_state.h"

using namespace gpumend::nvml;
using gpumend::standin::NodeState;

namespace {

std::array<char, 8> gpus;

unsigned index_of(Gpu gpu) { return static_cast<unsigned>(reinterpret_cast<char*>(gpu) - gpus.data()); }

const NodeState state(&gpus);

bool fault(std::string_view name) { return state.has(name); }

// Rises by a million a second.
unsigned racing() {
  std::timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<unsigned>(((now.tv_sec % 4000) * 1'000'000) + (now.tv_nsec / 1000));
}

bool fault(Gpu gpu, std::string_view name) { return state.is_faulty(index_of(gpu)) && fault(name); }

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
Status nvmlDeviceGetCount_v2(unsigned* count) { return give(count, state.gpus()); }

Status nvmlDeviceGetHandleByIndex_v2(unsigned index, Gpu* gpu) {
  *gpu = reinterpret_cast<Gpu>(&gpus.at(index));
  return fault(*gpu, "lost") ? gpu_is_lost : success;
}
Status nvmlDeviceGetPciInfo_v3(Gpu gpu, PciInfo* pci) { return give(&pci->bus, NodeState::first_bus + index_of(gpu)); }
Status nvmlDeviceGetName(Gpu, char* text, unsigned size) {
  return std::snprintf(text, size, "%s", NodeState::model) < 0 ? unknown_error : success;
}
Status nvmlDeviceGetUUID(Gpu gpu, char* text, unsigned size) {
  const int length = std::snprintf(text, size, "GPU-abc00000-0000-0000-0000-%012x", state.identity(index_of(gpu)));
  return length < 0 ? unknown_error : success;
}
Status nvmlDeviceGetSerial(Gpu gpu, char* text, unsigned size) {
  return std::snprintf(text, size, "16500%u", state.identity(index_of(gpu))) < 0 ? unknown_error : success;
}
Status nvmlDeviceGetVbiosVersion(Gpu, char* text, unsigned size) {
  return std::snprintf(text, size, "96.00.74.00.01") < 0 ? unknown_error : success;
}
Status nvmlSystemGetDriverVersion(char* text, unsigned size) {
  return std::snprintf(text, size, "580.95.05") < 0 ? unknown_error : success;
}
Status nvmlDeviceGetUtilizationRates(Gpu, Utilization* load) { return give(&load->gpu, fault("gap") ? 100 : 0); }
Status nvmlDeviceGetPcieReplayCounter(Gpu gpu, unsigned* count) {
  return give(count, fault(gpu, "replays") ? racing() : 0);
}

Status nvmlDeviceGetTemperature(Gpu gpu, unsigned, unsigned* degrees) {
  if (fault(gpu, "hang")) ::poll(nullptr, 0, 60'000);
  return give(degrees, 40);
}
Status nvmlDeviceGetCurrentClocksThrottleReasons(Gpu gpu, unsigned long long* bits) {
  return give(bits, fault(gpu, "hot") ? 0x48 : 0x4);
}
Status nvmlDeviceGetTotalEccErrors(Gpu gpu, unsigned kind, unsigned since, unsigned long long* count) {
  if (kind == corrected && fault(gpu, "storm")) return give(count, racing());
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
Status nvmlDeviceGetFieldValues(Gpu gpu, int count, FieldValue* values) {
  for (FieldValue& each : std::span(values, static_cast<std::size_t>(count))) {
    each.status = success;
    if (each.field == recovery_action_field && fault(gpu, "reset")) each.value = 1;
    if (each.field == memory_temperature_field) each.value = fault(gpu, "gap") ? 75 : 48;
    if (each.field == link_crc_errors_field && each.scope == 7 && fault(gpu, "crc")) each.value = racing();
  }
  return success;
}
Status nvmlDeviceGetGpuFabricInfo(Gpu, FabricInfo* fabric) {
  fabric->state = fault("fabric") ? fabric_not_started : fabric_completed;
  return success;
}
}
