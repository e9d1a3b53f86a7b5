// This uses only the standard library, so that scripts/check-gpu can build it on a bare GPU host.

#include "agent/checks/nvml_child.h"

#include <dlfcn.h>

#include <cstdio>
#include <vector>

#include "agent/checks/nvml_api.h"

namespace gpumend {
namespace {

using namespace nvml;

// An older driver lacks some functions.
template <class... Parameters>
struct Function {
  Status operator()(Parameters... each) const {
    return symbol == nullptr ? function_not_found : reinterpret_cast<Status (*)(Parameters...)>(symbol)(each...);
  }
  void* symbol;
};

struct Library {
  void* handle;
#define GPUMEND_LOAD(name, ...) Function<__VA_ARGS__> name{::dlsym(handle, #name)};
  GPUMEND_NVML_FUNCTIONS(GPUMEND_LOAD)
#undef GPUMEND_LOAD
};

template <class Part>
void append(std::string& text, const Part& part) {
  if constexpr (std::is_arithmetic_v<Part>) {
    text += std::to_string(part);
  } else {
    text += part;
  }
}

template <class... Parts>
std::string joined(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

// At once, so that the parent sees how far it got.
void say(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

std::string failure_of(Status status) {
  if (status == gpu_is_lost) return "GPU is lost";
  if (status == reset_required) return "GPU requires reset";
  return status == unknown_error ? "Unknown Error" : "N/A";
}

class Printer {
 public:
  Printer(const Library& library, Gpu gpu) : nvml_(&library), gpu_(gpu) {}

  void identity(unsigned index) {
    const std::string name = text(nvml_->nvmlDeviceGetName);
    const std::string uuid = text(nvml_->nvmlDeviceGetUUID);
    say(joined("Product Name : ", name, "\nGPU UUID : ", uuid));
    say("Serial Number : " + text(nvml_->nvmlDeviceGetSerial));
    say("VBIOS Version : " + text(nvml_->nvmlDeviceGetVbiosVersion));
    unsigned pending = 0;
    number("mig.mode.current", [&](unsigned* value) { return nvml_->nvmlDeviceGetMigMode(gpu_, value, &pending); });
    listing_ = joined("GPU ", index, ": ", name, " (UUID: ", uuid, ")");
  }

  void load() {
    number("temperature.gpu",
           [&](unsigned* value) { return nvml_->nvmlDeviceGetTemperature(gpu_, core_sensor, value); });
    number("temperature.memory", [&](unsigned* value) { return field(memory_temperature_field, value); });
    number("clocks.current.sm", [&](unsigned* value) { return nvml_->nvmlDeviceGetClockInfo(gpu_, sm_clock, value); });
    member("utilization.gpu", nvml_->nvmlDeviceGetUtilizationRates, &Utilization::gpu);
    number<unsigned long long>("clocks_event_reasons.active", [&](auto* value) {
      return nvml_->nvmlDeviceGetCurrentClocksThrottleReasons(gpu_, value);
    });
  }

  void memory() {
    const auto errors = [&](const char* key, unsigned kind, unsigned since) {
      number<unsigned long long>(
          key, [&](auto* value) { return nvml_->nvmlDeviceGetTotalEccErrors(gpu_, kind, since, value); });
    };
    errors("ecc.errors.corrected.volatile.total", corrected, since_load);
    errors("ecc.errors.uncorrected.volatile.total", uncorrected, since_load);
    errors("ecc.errors.uncorrected.aggregate.total", uncorrected, lifetime);
    unsigned rows = 0;
    unsigned pending = 0;
    unsigned failed = 0;
    const Status status = nvml_->nvmlDeviceGetRemappedRows(gpu_, &rows, &rows, &pending, &failed);
    show("remapped_rows.pending", status, pending);
    show("remapped_rows.failure", status, failed);
    member("row_remapper_histogram.none", nvml_->nvmlDeviceGetRowRemapperHistogram, &Spares::none);
    member("SRAM Threshold Exceeded", nvml_->nvmlDeviceGetSramEccErrorStatus, &SramStatus::threshold_exceeded);
  }

  void pcie() {
    for (const auto& [key, function] : {std::pair{"pcie.link.width.current", nvml_->nvmlDeviceGetCurrPcieLinkWidth},
                                        {"pcie.link.width.max", nvml_->nvmlDeviceGetMaxPcieLinkWidth},
                                        {"pcie.link.gen.current", nvml_->nvmlDeviceGetCurrPcieLinkGeneration},
                                        {"pcie.link.gen.max", nvml_->nvmlDeviceGetMaxPcieLinkGeneration},
                                        {"Replays Since Reset", nvml_->nvmlDeviceGetPcieReplayCounter}}) {
      unsigned value = 0;
      const Status status = function(gpu_, &value);
      show(key, status, value);
    }
  }

  void state() {
    constexpr std::array actions{"None", "Reset", "Reboot", "Drain P2P", "Drain and Reset", "Recover IMEX Domain"};
    unsigned action = 0;
    const Status status = field(recovery_action_field, &action);
    show("GPU Recovery Action", status, action < actions.size() ? actions.at(action) : "N/A");
    FabricInfo fabric{};
    if (nvml_->nvmlDeviceGetGpuFabricInfo(gpu_, &fabric) == success && fabric.state >= fabric_not_started) {
      say(fabric.state == fabric_completed && fabric.status == success ? "fabric.state : Completed"
                                                                       : "fabric.state : In Progress");
    }
  }

  void links() {
    say(listing_);
    std::string lines;
    std::vector<FieldValue> counters;
    for (unsigned link = 0; link < max_links; ++link) {
      unsigned active = 0;
      if (nvml_->nvmlDeviceGetNvLinkState(gpu_, link, &active) != success) continue;
      lines += joined("Link ", link, active != 0 ? ": <active>\n" : ": <inactive>\n");
      for (const unsigned id : {link_replays_field, link_recoveries_field, link_crc_errors_field})
        counters.push_back({.field = id, .scope = link, .status = not_supported});
    }
    if (!counters.empty()) nvml_->nvmlDeviceGetFieldValues(gpu_, static_cast<int>(counters.size()), counters.data());
    constexpr std::array names{"Replay", "Recovery", "CRC"};
    for (const FieldValue& each : counters) {
      const std::uint64_t count = each.value + (std::uint64_t{each.rest} << 32U);
      // One line of 0 shows that there are counters.
      if (each.status == success && (count > 0 || each.scope == counters.front().scope))
        lines += joined("Link ", each.scope, ": ", names.at(each.field - link_replays_field), " Errors: ", count, "\n");
    }
    say(lines + "end");
  }

 private:
  template <class T>
  static void show(const char* key, Status status, const T& value) {
    say(status == success ? joined(key, " : ", value) : joined(key, " : ", failure_of(status)));
  }

  template <class T = unsigned, class Read>
  void number(const char* key, const Read& read) {
    T value{};
    const Status status = read(&value);
    show(key, status, value);
  }

  template <class Whole>
  void member(const char* key, Function<Gpu, Whole*> read, unsigned Whole::* part) {
    Whole whole{};
    const Status status = read(gpu_, &whole);
    show(key, status, whole.*part);
  }

  std::string text(Function<Gpu, char*, unsigned> read) {
    std::array<char, 128> buffer{};
    return read(gpu_, buffer.data(), buffer.size() - 1) == success ? buffer.data() : "N/A";
  }

  Status field(unsigned id, unsigned* value) {
    FieldValue answer{.field = id};
    const Status status = nvml_->nvmlDeviceGetFieldValues(gpu_, 1, &answer);
    *value = answer.value;
    return status == success ? answer.status : status;
  }

  const Library* nvml_;
  Gpu gpu_;
  std::string listing_;
};

// Returns whether the GPU could be asked, or is known to be lost.
bool print_gpu(const Library& nvml, unsigned index) {
  Gpu gpu = nullptr;
  PciInfo pci{};
  Status status = nvml.nvmlDeviceGetHandleByIndex_v2(index, &gpu);
  if (status == success) status = nvml.nvmlDeviceGetPciInfo_v3(gpu, &pci);
  if (status != success) {
    const bool lost = status == gpu_is_lost || status == unknown_error;
    if (lost) say(joined("Unable to determine the device handle for GPU", index, ": ", failure_of(status)));
    if (!lost) std::fprintf(stderr, "NVML cannot open GPU %u: error %u\n", index, status);
    return lost;
  }
  std::array<char, 40> heading{};
  std::snprintf(heading.data(), heading.size(), "GPU %08X:%02X:%02X.0", pci.domain, pci.bus, pci.device);
  say(heading.data());
  Printer printer(nvml, gpu);
  printer.identity(index);
  printer.load();
  printer.memory();
  printer.pcie();
  printer.state();
  printer.links();
  return true;
}

}  // namespace

int print_gpus(const std::string& library) {
  void* handle = ::dlopen(library.c_str(), RTLD_NOW);
  if (handle == nullptr) return exit_no_nvml;
  const Library nvml{handle};
  unsigned count = 0;
  Status status = nvml.nvmlInit_v2();
  if (status == success) status = nvml.nvmlDeviceGetCount_v2(&count);
  if (status == driver_not_loaded) return exit_no_nvml;
  if (status == version_mismatch) {
    say("Failed to initialize NVML: Driver/library version mismatch");
    return 0;
  }
  if (status != success) {
    std::fprintf(stderr, "NVML did not start: error %u\n", status);
    return exit_nvml_failed;
  }
  std::array<char, 96> version{};
  nvml.nvmlSystemGetDriverVersion(version.data(), version.size() - 1);
  say(joined("Attached GPUs : ", count, "\nDriver Version : ", version.data()));
  bool all = true;
  for (unsigned index = 0; index < count; ++index) all = print_gpu(nvml, index) && all;
  return all ? 0 : exit_nvml_failed;
}

}  // namespace gpumend
