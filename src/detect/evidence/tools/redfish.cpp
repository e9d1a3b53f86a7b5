// Any Redfish resource: the health of the parts in it, and the entries of a log.

#include <algorithm>
#include <map>

#include "detect/evidence/tools/tool.h"

namespace gpumend {
namespace {

using Value = Tree::Value;

constexpr std::size_t max_xids = 1000;

// What an entry is about, so that a later one can end it.
std::string subject_of(Value entry) {
  const auto arguments = entry["MessageArgs"].items(1);
  std::string subject = entry["SensorType"].str();
  if (!subject.empty())
    return entry["SensorNumber"] ? fmt::format("{} sensor {}", subject, entry["SensorNumber"].str()) : subject;
  const std::string_view first = arguments.empty() ? "" : arguments.front().text();
  return leading_number(first) ? "" : std::string(first.substr(0, first.find(' ')));
}

class RedfishWalker {
 public:
  explicit RedfishWalker(Recorder& recorder) : recorder_(&recorder) {}

  void walk(Value value, const std::string& outer_name) {
    const std::string name = value["Name"].text().empty() ? outer_name : value["Name"].str();
    if (value["Message"] && (value["Severity"] || value["MessageSeverity"])) {
      entries_.push_back(value);
      return;
    }
    read_status(value, name);
    for (const Value each : value.items()) walk(each, name);
    for (const auto& [key, each] : value.entries()) {
      if (each.kind() >= Tree::Kind::list)
        walk(each, key == "Status" || key == "Oem" ? name : std::string(key.substr(0, 80)));
    }
  }

  void finish(bool is_log) {
    if (understood_ || is_log || !entries_.empty()) recorder_->understood("Redfish");
    // If a faulty part is named, a summary of health only repeats it.
    if (!found_ && rollup_) recorder_->add(*rollup_);
    std::ranges::stable_sort(entries_, {}, [](Value each) { return each["Created"].text(); });
    std::map<std::string, std::size_t> ended;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      if (entries_[i]["EntryCode"].text() == "Deassert") ended[subject_of(entries_[i])] = i + 1;
    }
    for (std::size_t i = entries_.size(); i-- > 0;) {
      const auto end = ended.find(subject_of(entries_[i]));
      read_entry(entries_[i], end != ended.end() && end->second > i);
    }
  }

 private:
  void read_status(Value resource, const std::string& name) {
    const Value status = resource["Status"];
    if (status["State"].text() == "Absent") return;
    for (const std::string_view key : {"Health", "HealthRollup"}) {
      const std::string_view health = status[key].text();
      understood_ = understood_ || !health.empty();
      if (health != "Critical" && health != "Warning") continue;
      Signal signal = recorder_->make(health == "Critical" ? "bmc-critical" : "bmc-warning",
                                      {fmt::format("{}: {}: {}", name, key, health), status[key].line()});
      signal.component.name = printable(name, 80);
      signal.component.serial = printable(resource["SerialNumber"].text(), 64);
      if (key == "Health") {
        recorder_->add(signal);
        found_ = true;
      } else if (!rollup_) {
        rollup_ = std::move(signal);
      }
    }
  }

  void read_entry(Value entry, bool ended) {
    static const Pattern coded = pattern(R"(\] XID (\d+) ?(.*))");
    const std::string_view severity = entry[entry["Severity"] ? "Severity" : "MessageSeverity"].text();
    if (severity != "Critical" && severity != "Warning") return;
    const std::string_view message = entry["Message"].text().substr(0, 1000);
    bool over = ended || entry["Resolved"].number() > 0 || entry["SensorType"].text() == "Physical Chassis Security";
    bool critical = severity == "Critical";
    const auto parts = coded.capture(message);
    const auto xid = parts.empty() ? std::nullopt : to_number<unsigned>(parts[1]);
    if (xid) {
      if (recorder_->findings().xids.size() < max_xids) recorder_->findings().xids.insert(*xid);
      const Catalog& catalog = recorder_->catalog();
      const Verdict verdict =
          catalog.find(catalog.code(CodeFamily::xid, *xid).decoder->decode(parts[2]).signature)->verdict;
      over = over || verdict <= Verdict::application;
      critical = verdict == Verdict::faulty;
    }
    // The BMC calls every SXid critical, and loses its code.
    if (contains(message, "] SXID ")) critical = contains(message, "Fatal");
    const std::string_view current = critical ? "bmc-critical-event" : "bmc-warning";
    Signal signal =
        recorder_->make(over ? "bmc-event-over" : current,
                        {fmt::format("{} {}: {}", entry["Created"].str(), severity, message), entry["Message"].line()});
    signal.component.name = printable(subject_of(entry), 80);
    signal.xid = xid;
    recorder_->add(signal);
  }

  Recorder* recorder_;
  std::vector<Value> entries_;
  std::optional<Signal> rollup_;
  bool understood_ = false;
  bool found_ = false;
};

}  // namespace

bool read_redfish(Tree::Value top, Recorder& recorder) {
  const auto first = top.items(1);
  const Value sample = first.empty() ? top : first.front();
  if (!sample["@odata.id"] && !sample["@odata.type"] && !sample["@odata.context"] && !sample["Status"]["Health"] &&
      !top["Members"]) {
    return false;
  }
  RedfishWalker walker(recorder);
  walker.walk(top, "");
  walker.finish(contains(top["@odata.type"].text(), "LogEntryCollection"));
  if (top["Members@odata.nextLink"] || top["@odata.nextLink"])
    recorder.remark("the BMC's log has more pages than this one");
  return true;
}

}  // namespace gpumend
