// This uses only the standard library, so that scripts/check-gpu can build it on a bare GPU host.

#include "agent/checks/nvml_child.h"

#include <dlfcn.h>

#include <cstdio>
#include <string_view>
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

// One JSON object on a line of standard output.
class JsonLine {
 public:
  JsonLine& number(const char* key, unsigned long long value) { return add(key, std::to_string(value)); }
  JsonLine& flag(const char* key) { return add(key, "true"); }

  // NVML's texts are printable ASCII. Any other byte is replaced, so that the line is always valid JSON.
  JsonLine& text(const char* key, std::string_view value) {
    std::string quoted = "\"";
    for (const char c : value) {
      if (c == '"' || c == '\\') quoted += '\\';
      quoted += c >= ' ' && c <= '~' ? c : '?';
    }
    return add(key, quoted + '"');
  }

  JsonLine& error(Status status) {
    if (status == gpu_is_lost) return text("error", "lost");
    if (status == reset_required) return text("error", "reset-required");
    return text("error", status == unknown_error ? "unknown" : "unavailable");
  }

  void print() const {
    std::printf("{%s}\n", members_.c_str());
    std::fflush(stdout);
  }

 private:
  JsonLine& add(const char* key, const std::string& json) {
    members_.append(members_.empty() ? "\"" : ", \"").append(key).append("\": ").append(json);
    return *this;
  }

  std::string members_;
};

// Asks NVML about one GPU, and prints each answer.
class GpuPrinter {
 public:
  GpuPrinter(const Library& library, Gpu gpu, unsigned index) : nvml_(&library), gpu_(gpu), index_(index) {}

  void identity() {
    text("model", nvml_->nvmlDeviceGetName);
    text("uuid", nvml_->nvmlDeviceGetUUID);
    text("serial", nvml_->nvmlDeviceGetSerial);
    text("vbios", nvml_->nvmlDeviceGetVbiosVersion);
    unsigned pending = 0;
    number("mig", [&](unsigned* value) { return nvml_->nvmlDeviceGetMigMode(gpu_, value, &pending); });
  }

  void load() {
    number("temperature", [&](unsigned* value) { return nvml_->nvmlDeviceGetTemperature(gpu_, core_sensor, value); });
    number("memory_temperature", [&](unsigned* value) { return field(memory_temperature_field, value); });
    number("sm_clock", [&](unsigned* value) { return nvml_->nvmlDeviceGetClockInfo(gpu_, sm_clock, value); });
    member("utilization", nvml_->nvmlDeviceGetUtilizationRates, &Utilization::gpu);
    number<unsigned long long>(
        "throttle_reasons", [&](auto* value) { return nvml_->nvmlDeviceGetCurrentClocksThrottleReasons(gpu_, value); });
  }

  void memory() {
    const auto errors = [&](const char* name, unsigned kind, unsigned since) {
      number<unsigned long long>(
          name, [&](auto* value) { return nvml_->nvmlDeviceGetTotalEccErrors(gpu_, kind, since, value); });
    };
    errors("corrected_errors", corrected, since_load);
    errors("uncorrected_errors", uncorrected, since_load);
    errors("uncorrected_errors_lifetime", uncorrected, lifetime);
    unsigned rows = 0;
    unsigned pending = 0;
    unsigned failed = 0;
    const Status status = nvml_->nvmlDeviceGetRemappedRows(gpu_, &rows, &rows, &pending, &failed);
    show("remap_pending", status, pending);
    show("remap_failed", status, failed);
    member("banks_without_spares", nvml_->nvmlDeviceGetRowRemapperHistogram, &Spares::none);
    member("sram_threshold_exceeded", nvml_->nvmlDeviceGetSramEccErrorStatus, &SramStatus::threshold_exceeded);
  }

  void pcie() {
    for (const auto& [name, function] : {std::pair{"pcie_width", nvml_->nvmlDeviceGetCurrPcieLinkWidth},
                                         {"pcie_width_max", nvml_->nvmlDeviceGetMaxPcieLinkWidth},
                                         {"pcie_generation", nvml_->nvmlDeviceGetCurrPcieLinkGeneration},
                                         {"pcie_generation_max", nvml_->nvmlDeviceGetMaxPcieLinkGeneration},
                                         {"pcie_replays", nvml_->nvmlDeviceGetPcieReplayCounter}}) {
      unsigned value = 0;
      const Status status = function(gpu_, &value);
      show(name, status, value);
    }
  }

  void state() {
    number("recovery_action", [&](unsigned* value) { return field(recovery_action_field, value); });
    FabricInfo fabric{};
    if (nvml_->nvmlDeviceGetGpuFabricInfo(gpu_, &fabric) == success && fabric.state >= fabric_not_started)
      show("fabric_not_ready", success, fabric.state == fabric_completed && fabric.status == success ? 0 : 1);
  }

  void links() {
    std::vector<FieldValue> counters;
    for (unsigned link = 0; link < max_links; ++link) {
      unsigned active = 0;
      if (nvml_->nvmlDeviceGetNvLinkState(gpu_, link, &active) != success) continue;
      about("nvlink_active").number("link", link).number("value", active).print();
      for (const unsigned id : {link_replays_field, link_recoveries_field, link_crc_errors_field})
        counters.push_back({.field = id, .scope = link, .status = not_supported});
    }
    if (!counters.empty()) nvml_->nvmlDeviceGetFieldValues(gpu_, static_cast<int>(counters.size()), counters.data());
    constexpr std::array names{"nvlink_replays", "nvlink_recoveries", "nvlink_crc_errors"};
    for (const FieldValue& each : counters) {
      const std::uint64_t count = each.value + (std::uint64_t{each.rest} << 32U);
      // A count of 0 is printed only for the first link, which is enough to show that the counter exists.
      if (each.status == success && (count > 0 || each.scope == counters.front().scope))
        about(names.at(each.field - link_replays_field)).number("link", each.scope).number("value", count).print();
    }
  }

 private:
  [[nodiscard]] JsonLine about(const char* name) const { return JsonLine().number("gpu", index_).text("field", name); }

  void show(const char* name, Status status, unsigned long long value) const {
    JsonLine line = about(name);
    (status == success ? line.number("value", value) : line.error(status)).print();
  }

  template <class T = unsigned, class Read>
  void number(const char* name, const Read& read) {
    T value{};
    const Status status = read(&value);
    show(name, status, value);
  }

  template <class Whole>
  void member(const char* name, Function<Gpu, Whole*> read, unsigned Whole::* part) {
    Whole whole{};
    const Status status = read(gpu_, &whole);
    show(name, status, whole.*part);
  }

  void text(const char* name, Function<Gpu, char*, unsigned> read) {
    std::array<char, 128> buffer{};
    if (read(gpu_, buffer.data(), buffer.size() - 1) == success) about(name).text("value", buffer.data()).print();
  }

  Status field(unsigned id, unsigned* value) {
    FieldValue answer{.field = id};
    const Status status = nvml_->nvmlDeviceGetFieldValues(gpu_, 1, &answer);
    *value = answer.value;
    return status == success ? answer.status : status;
  }

  const Library* nvml_;
  Gpu gpu_;
  unsigned index_;
};

// Returns whether the GPU could be asked, or is known to be lost.
bool print_gpu(const Library& nvml, unsigned index) {
  Gpu gpu = nullptr;
  PciInfo pci{};
  Status status = nvml.nvmlDeviceGetHandleByIndex_v2(index, &gpu);
  if (status == success) status = nvml.nvmlDeviceGetPciInfo_v3(gpu, &pci);
  if (status != success) {
    const bool lost = status == gpu_is_lost || status == unknown_error;
    if (lost) JsonLine().number("gpu", index).error(status).print();
    if (!lost) std::fprintf(stderr, "NVML cannot open GPU %u: error %u\n", index, status);
    return lost;
  }
  std::array<char, 40> address{};
  std::snprintf(address.data(), address.size(), "%04x:%02x:%02x.0", pci.domain, pci.bus, pci.device);
  JsonLine().number("gpu", index).text("pci", address.data()).print();
  GpuPrinter printer(nvml, gpu, index);
  printer.identity();
  printer.load();
  printer.memory();
  printer.pcie();
  printer.state();
  printer.links();
  JsonLine().number("gpu", index).flag("done").print();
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
    JsonLine().text("error", "version-mismatch").print();
    return 0;
  }
  if (status != success) {
    std::fprintf(stderr, "NVML did not start: error %u\n", status);
    return exit_nvml_failed;
  }
  std::array<char, 96> version{};
  nvml.nvmlSystemGetDriverVersion(version.data(), version.size() - 1);
  JsonLine().number("gpus", count).text("driver", version.data()).print();
  bool all = true;
  for (unsigned index = 0; index < count; ++index) all = print_gpu(nvml, index) && all;
  return all ? 0 : exit_nvml_failed;
}

}  // namespace gpumend
