#include <algorithm>

#include "detect/evidence/tools/tool.h"

namespace gpumend {
namespace {

constexpr std::string_view smartctl_source = "smartctl";

// The names in JSON and in text.
const FieldTable& drive_fields() {
  static const FieldTable table{{"criticalwarning", Measure::critical_warning},
                                {"availablespare", Measure::spare},
                                {"availablesparethreshold", Measure::spare_threshold},
                                {"percentageused", Measure::life_used},
                                {"mediaerrors", Measure::media_errors},
                                {"mediaanddataintegrityerrors", Measure::media_errors},
                                {"reporteduncorrect", Measure::media_errors},
                                {"reallocatedsectorct", Measure::sectors_reallocated},
                                {"currentpendingsector", Measure::sectors_pending}};
  return table;
}

void end_disk(Reading& disk, std::string_view why_not, Recorder& recorder) {
  recorder.understood(smartctl_source);
  if (disk.facts.empty()) {
    recorder.problem(fmt::format("smartctl gave no health data{}{}", why_not.empty() ? "" : ": ", why_not));
  }
  recorder.keep(disk);
}

// The kernel names the controller, and smartctl is often given a namespace.
std::string disk_name(std::string_view device) {
  consume(device, "/dev/");
  return std::string(device.starts_with("nvme") ? device.substr(0, device.find('n', 1)) : device);
}

class Smartctl : public Tool {
 public:
  bool read(const Line& line, Recorder& recorder) override {
    const auto [key, value] = split_field(line.text);
    const auto cells = split_words(line.text);
    if (cells.size() > 2 && cells[0] == "smartctl" && leading_number(cells[1])) {
      finish(recorder);
      begun_ = true;
    } else if (key == "modelnumber" || key == "devicemodel") {
      disk_.model = value;
    } else if (key == "serialnumber" && !contains(line.text, " :")) {
      disk_.part.serial = disk_.part.name = value;
    } else if (key == "smartctlopendevice" || line.text.starts_with("Read NVMe SMART")) {
      error_ = line.text.substr(0, 200);
      begun_ = true;
    } else if (key == "smartoverallhealthselfassessmenttestresult" || key == "smarthealthstatus") {
      const bool passed = std::string_view("PASSED").starts_with(value) || std::string_view("OK").starts_with(value);
      recorder.set(disk_, Measure::self_test_failed, passed ? 0 : 1, line);
    } else if (contains(line.text, " FAILING_NOW ")) {
      recorder.set(disk_, Measure::self_test_failed, 1, line);
    } else if (const auto measure = look_up(drive_fields(), key)) {
      std::string digits(value);
      std::erase(digits, ',');
      const auto flags = to_unsigned(digits);
      // A percentage always has its "%", unless the line was cut.
      if (measure != Measure::spare || value.ends_with('%')) {
        recorder.set(disk_, *measure, flags ? static_cast<double>(*flags) : leading_number(digits), line);
      }
    } else if (const auto attribute = cells.size() >= 8 ? look_up(drive_fields(), squeezed(cells[1])) : std::nullopt) {
      recorder.set(disk_, *attribute, leading_number(cells[cells.size() >= 10 ? 9 : 7]), line);
    } else {
      return line.text.starts_with("=== START OF ");
    }
    return true;
  }

  void finish(Recorder& recorder) override {
    if (std::exchange(begun_, false) || !disk_.facts.empty()) end_disk(disk_, std::exchange(error_, {}), recorder);
  }

 private:
  Reading disk_ = blank(ComponentKind::disk);
  std::string error_;
  bool begun_ = false;
};

}  // namespace

ToolKind smartctl_tool() {
  return kind_of<Smartctl>("smartctl", {"smartctl ", "Smartctl open", "=== START OF ", "SMART overall-health"});
}

bool read_smartctl_json(Tree::Value top, Recorder& recorder) {
  if (!top["smartctl"] && !top["nvme_smart_health_information_log"]) return false;
  Reading disk{.part = {.kind = ComponentKind::disk,
                        .serial = top["serial_number"].str(),
                        .name = disk_name(top["device"]["name"].text())},
               .model = top["model_name"].str()};
  const auto take = [&](std::string_view key, Tree::Value value) {
    if (const auto measure = look_up(drive_fields(), squeezed(key))) {
      recorder.set(disk, *measure, value.number(), {fmt::format("{}: {}", key, value.str()), value.line()});
    }
  };
  if (const Tree::Value passed = top["smart_status"]["passed"]) {
    recorder.set(disk, Measure::self_test_failed, passed.number() == 0 ? 1 : 0,
                 {"smart_status.passed: false", passed.line()});
  }
  for (const auto& [key, value] : top["nvme_smart_health_information_log"].entries()) take(key, value);
  for (const Tree::Value each : top["ata_smart_attributes"]["table"].items())
    take(each["name"].text(), each["raw"]["value"]);
  const auto messages = top["smartctl"]["messages"].items(1);
  end_disk(disk, messages.empty() ? "" : messages.front()["string"].text(), recorder);
  return true;
}

}  // namespace gpumend
