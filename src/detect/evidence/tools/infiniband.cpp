// ibstat, ibstatus and perfquery.

#include <algorithm>

#include "detect/evidence/tools/tool.h"

namespace gpumend {
namespace {

// As ibstat and, after "4: ", ibstatus spell them.
std::optional<double> state_number(std::string_view text) {
  if (const auto number = leading_number(text)) return number;
  for (const auto& [name, number] : {std::pair{"Down", 1},
                                     {"Initializing", 2},
                                     {"Armed", 3},
                                     {"Active", 4},
                                     {"Sleep", 1},
                                     {"Polling", 2},
                                     {"Disabled", 3},
                                     {"PortConfigurationTraining", 4},
                                     {"LinkUp", 5},
                                     {"LinkErrorRecovery", 6}}) {
    if (text == name) return number;
  }
  return std::nullopt;
}

class Ports : public Tool {
 public:
  bool read(const Line& line, Recorder& recorder) override {
    static const Pattern heading =
        pattern(R"(^(?:CA:? '([^']+)'|Infiniband device '([^']+)' port (\d+) status:|Port (\d+):)$)");
    if (const auto parts = heading.capture(line.text); !parts.empty()) {
      finish(recorder);
      if (parts[4].empty()) {
        adapter_ = parts[1].empty() ? parts[2] : parts[1];
        type_.clear();
      }
      const std::string_view number = parts[3].empty() ? parts[4] : parts[3];
      if (!number.empty()) port_.part.name = number == "1" ? adapter_ : fmt::format("{}:{}", adapter_, number);
      return true;
    }
    const auto [key, value] = split_field(line.text);
    if (key == "catype") type_ = value;
    if (port_.part.name.empty() || contains(line.text, " :")) return key == "catype";
    if (key == "state") {
      recorder.set(port_, Measure::port_state, state_number(value), line);
    } else if (key == "physicalstate" || key == "physstate") {
      recorder.set(port_, Measure::physical_state, state_number(value), line);
    } else if (key == "rate") {
      recorder.set(port_, Measure::port_rate, leading_number(value), line);
    } else if (key == "baselid") {
      recorder.set(port_, Measure::lid, static_cast<double>(to_unsigned(value).value_or(0)), line);
    } else if (key == "portguid" || key == "defaultgid") {
      const std::string digits = squeezed(value);
      if (digits.size() >= 16) port_.part.uuid = digits.substr(digits.size() - 16);
    } else if (key == "linklayer" && (value == "InfiniBand" || value == "Ethernet")) {
      recorder.set(port_, Measure::infiniband, value == "InfiniBand" ? 1 : 0, line);
      port_.model = trim(fmt::format("{} {}", type_, value));
      finish(recorder);
    } else {
      return false;
    }
    return true;
  }

  void finish(Recorder& recorder) override {
    if (port_.value(Measure::port_state)) recorder.understood("ibstat");
    // The link layer is printed last. If it is missing, the output was cut, and the rate may have lost its last digits.
    if (!port_.part.name.empty() && !port_.value(Measure::infiniband) && !port_.value(Measure::lid)) {
      recorder.problem(fmt::format("what it says of {} is cut off", port_.part.name));
      port_.facts.erase(Measure::port_rate);
    }
    if (port_.model.empty() && !port_.facts.empty()) port_.model = type_;
    recorder.keep(port_);
  }

 private:
  Reading port_ = blank(ComponentKind::network);
  std::string adapter_;
  std::string type_;
};

class Counters : public Tool {
 public:
  bool read(const Line& line, Recorder& recorder) override {
    static const Pattern heading = pattern(R"(^# Port (?:extended )?counters: (?:Lid (\d+)|.*) port (\d+))");
    static const FieldTable counters{{"linkdownedcounter", Measure::links_downed},
                                     {"locallinkintegrityerrors", Measure::integrity_errors},
                                     {"excessivebufferoverrunerrors", Measure::buffer_overruns},
                                     {"symbolerrorcounter", Measure::symbol_errors},
                                     {"linkerrorrecoverycounter", Measure::link_recoveries},
                                     {"portrcverrors", Measure::receive_errors}};
    if (const auto parts = heading.capture(line.text); !parts.empty()) {
      finish(recorder);
      port_.part.name = parts[1].empty() ? std::string(parts[2]) : fmt::format("{} of LID {}", parts[2], parts[1]);
      return true;
    }
    const auto [key, value] = split_field(line.text, ":.");
    if (const auto measure = look_up(counters, key)) {
      recorder.understood("perfquery");
      recorder.set(port_, *measure, leading_number(value.substr(value.rfind('.') + 1)), line);
    }
    return !key.empty();
  }

  void finish(Recorder& recorder) override { recorder.keep(port_); }

 private:
  Reading port_ = blank(ComponentKind::network);
};

}  // namespace

ToolKind ibstat_tool() {
  return kind_of<Ports>("ibstat", {"CA 'mlx", "CA 'ib", "CA 'hfi", "CA 'roce", "CA 'bnxt", "CA 'irdma", "CA 'rdma",
                                   "CA 'qib", "CA: '", "Infiniband device '"});
}

ToolKind perfquery_tool() {
  return kind_of<Counters>("perfquery", {"# Port counters: ", "# Port extended counters: "});
}

}  // namespace gpumend
