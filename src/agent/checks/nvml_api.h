#pragma once

#include <array>
#include <cstdint>

// The part of NVIDIA's management library that gpumend calls, so that building needs no NVIDIA header.
// scripts/check-nvml holds these declarations against the real nvml.h.
namespace gpumend::nvml {

using Status = unsigned;
using Gpu = struct Opaque*;

constexpr Status success = 0;
constexpr Status not_supported = 3;
constexpr Status driver_not_loaded = 9;
constexpr Status function_not_found = 13;
constexpr Status gpu_is_lost = 15;
constexpr Status reset_required = 16;
constexpr Status version_mismatch = 18;
constexpr Status unknown_error = 999;

constexpr unsigned core_sensor = 0;
constexpr unsigned sm_clock = 1;
constexpr unsigned corrected = 0;
constexpr unsigned uncorrected = 1;
constexpr unsigned since_load = 0;
constexpr unsigned lifetime = 1;
constexpr unsigned max_links = 18;
constexpr unsigned memory_temperature_field = 82;
constexpr unsigned link_replays_field = 161;
constexpr unsigned link_recoveries_field = 162;
constexpr unsigned link_crc_errors_field = 163;
constexpr unsigned recovery_action_field = 230;
constexpr unsigned fabric_not_started = 1;
constexpr unsigned fabric_completed = 3;

struct PciInfo {
  std::array<char, 16> legacy_id;
  unsigned domain;
  unsigned bus;
  unsigned device;
  unsigned device_id;
  unsigned subsystem_id;
  std::array<char, 32> id;
};

struct Utilization {
  unsigned gpu;
  unsigned memory;
};

// How many banks have so many spare rows left.
struct Spares {
  unsigned all;
  unsigned many;
  unsigned some;
  unsigned few;
  unsigned none;
};

struct FieldValue {
  unsigned field;
  unsigned scope;
  long long time;
  long long latency;
  unsigned type;
  Status status;
  alignas(8) unsigned value;  // the low half of a union, which holds the small numbers that are asked for
  unsigned rest;              // the high half, of a counter
};

struct FabricInfo {
  std::array<unsigned char, 16> cluster;
  Status status;
  unsigned clique;
  unsigned char state;
};

struct SramStatus {
  unsigned version = sizeof(SramStatus) | (1U << 24U);
  std::array<unsigned long long, 11> counts{};
  unsigned threshold_exceeded = 0;
};

// Each function's name and parameters. All return a Status.
#define GPUMEND_NVML_FUNCTIONS(F)                                               \
  F(nvmlInit_v2)                                                                \
  F(nvmlSystemGetDriverVersion, char*, unsigned)                                \
  F(nvmlDeviceGetCount_v2, unsigned*)                                           \
  F(nvmlDeviceGetHandleByIndex_v2, unsigned, Gpu*)                              \
  F(nvmlDeviceGetPciInfo_v3, Gpu, PciInfo*)                                     \
  F(nvmlDeviceGetName, Gpu, char*, unsigned)                                    \
  F(nvmlDeviceGetUUID, Gpu, char*, unsigned)                                    \
  F(nvmlDeviceGetSerial, Gpu, char*, unsigned)                                  \
  F(nvmlDeviceGetVbiosVersion, Gpu, char*, unsigned)                            \
  F(nvmlDeviceGetMigMode, Gpu, unsigned*, unsigned*)                            \
  F(nvmlDeviceGetTemperature, Gpu, unsigned, unsigned*)                         \
  F(nvmlDeviceGetClockInfo, Gpu, unsigned, unsigned*)                           \
  F(nvmlDeviceGetUtilizationRates, Gpu, Utilization*)                           \
  F(nvmlDeviceGetCurrentClocksThrottleReasons, Gpu, unsigned long long*)        \
  F(nvmlDeviceGetTotalEccErrors, Gpu, unsigned, unsigned, unsigned long long*)  \
  F(nvmlDeviceGetRemappedRows, Gpu, unsigned*, unsigned*, unsigned*, unsigned*) \
  F(nvmlDeviceGetRowRemapperHistogram, Gpu, Spares*)                            \
  F(nvmlDeviceGetSramEccErrorStatus, Gpu, SramStatus*)                          \
  F(nvmlDeviceGetCurrPcieLinkWidth, Gpu, unsigned*)                             \
  F(nvmlDeviceGetMaxPcieLinkWidth, Gpu, unsigned*)                              \
  F(nvmlDeviceGetCurrPcieLinkGeneration, Gpu, unsigned*)                        \
  F(nvmlDeviceGetMaxPcieLinkGeneration, Gpu, unsigned*)                         \
  F(nvmlDeviceGetPcieReplayCounter, Gpu, unsigned*)                             \
  F(nvmlDeviceGetNvLinkState, Gpu, unsigned, unsigned*)                         \
  F(nvmlDeviceGetFieldValues, Gpu, int, FieldValue*)                            \
  F(nvmlDeviceGetGpuFabricInfo, Gpu, FabricInfo*)

}  // namespace gpumend::nvml
