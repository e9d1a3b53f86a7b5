// Compiles only if our declarations agree with NVIDIA's header. scripts/check-nvml compiles it.

#include <nvml.h>

#include <cstddef>
#include <type_traits>

#include "agent/checks/nvml_api.h"

namespace gpumend::nvml {

// The calling convention sees only sizes, and what is a pointer.
template <class Ours, class Theirs>
constexpr bool alike() {
  if constexpr (std::is_same_v<Ours, Gpu>) {
    return std::is_same_v<Theirs, nvmlDevice_t>;
  } else if constexpr (std::is_pointer_v<Ours>) {
    return std::is_pointer_v<Theirs> && alike<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  } else {
    return !std::is_pointer_v<Theirs> && sizeof(Ours) == sizeof(Theirs) && alignof(Ours) == alignof(Theirs);
  }
}

template <class... Ours>
struct Parameters {
  template <class... Theirs>
  static constexpr bool fit(nvmlReturn_t (*)(Theirs...)) {
    return (alike<Ours, Theirs>() && ...);
  }
};

#define CHECK_FUNCTION(name, ...) static_assert(Parameters<__VA_ARGS__>::fit(::name), #name);
GPUMEND_NVML_FUNCTIONS(CHECK_FUNCTION)

static_assert(alike<Status, nvmlReturn_t>());
static_assert(success == NVML_SUCCESS && not_supported == NVML_ERROR_NOT_SUPPORTED);
static_assert(driver_not_loaded == NVML_ERROR_DRIVER_NOT_LOADED && function_not_found == NVML_ERROR_FUNCTION_NOT_FOUND);
static_assert(gpu_is_lost == NVML_ERROR_GPU_IS_LOST && reset_required == NVML_ERROR_RESET_REQUIRED);
static_assert(version_mismatch == NVML_ERROR_LIB_RM_VERSION_MISMATCH && unknown_error == NVML_ERROR_UNKNOWN);
static_assert(core_sensor == NVML_TEMPERATURE_GPU && sm_clock == NVML_CLOCK_SM && max_links == NVML_NVLINK_MAX_LINKS);
static_assert(corrected == NVML_MEMORY_ERROR_TYPE_CORRECTED && uncorrected == NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
static_assert(since_load == NVML_VOLATILE_ECC && lifetime == NVML_AGGREGATE_ECC);
static_assert(memory_temperature_field == NVML_FI_DEV_MEMORY_TEMP &&
              recovery_action_field == NVML_FI_DEV_GET_GPU_RECOVERY_ACTION);
static_assert(link_replays_field == NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY &&
              link_recoveries_field == NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY &&
              link_crc_errors_field == NVML_FI_DEV_NVLINK_ERROR_DL_CRC);
static_assert(fabric_not_started == NVML_GPU_FABRIC_STATE_NOT_STARTED &&
              fabric_completed == NVML_GPU_FABRIC_STATE_COMPLETED);
static_assert(NVML_GPU_RECOVERY_ACTION_GPU_RESET == 1 && NVML_GPU_RECOVERY_ACTION_NODE_REBOOT == 2 &&
              NVML_GPU_RECOVERY_ACTION_DRAIN_P2P == 3 && NVML_GPU_RECOVERY_ACTION_DRAIN_AND_RESET == 4);
static_assert(SramStatus().version == nvmlEccSramErrorStatus_v1);

#define SAME_PLACE(ours, our_field, theirs, their_field) \
  static_assert(offsetof(ours, our_field) == offsetof(theirs, their_field))
SAME_PLACE(PciInfo, domain, nvmlPciInfo_t, domain);
SAME_PLACE(PciInfo, bus, nvmlPciInfo_t, bus);
SAME_PLACE(PciInfo, device, nvmlPciInfo_t, device);
SAME_PLACE(Utilization, gpu, nvmlUtilization_t, gpu);
SAME_PLACE(Spares, none, nvmlRowRemapperHistogramValues_t, none);
SAME_PLACE(FieldValue, field, nvmlFieldValue_t, fieldId);
SAME_PLACE(FieldValue, scope, nvmlFieldValue_t, scopeId);
SAME_PLACE(FieldValue, status, nvmlFieldValue_t, nvmlReturn);
SAME_PLACE(FieldValue, value, nvmlFieldValue_t, value);
SAME_PLACE(FabricInfo, status, nvmlGpuFabricInfo_t, status);
SAME_PLACE(FabricInfo, state, nvmlGpuFabricInfo_t, state);
SAME_PLACE(SramStatus, threshold_exceeded, nvmlEccSramErrorStatus_v1_t, bThresholdExceeded);

}  // namespace gpumend::nvml
