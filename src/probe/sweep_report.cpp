#include <iomanip>
#include <sstream>

#include "probe/sweep.h"

namespace gpumend::probe {
namespace {

const char* sweep_word_for(Outcome outcome) {
  if (outcome == Outcome::pass) return "measured";
  if (outcome == Outcome::wrong) return "wrong-results";
  return outcome == Outcome::error ? "error" : "no-result";
}

const char* name_of(Collective collective) { return collective_names.at(static_cast<std::size_t>(collective)); }

std::string field(const char* key, const std::string& value) {
  std::ostringstream out;
  out << std::quoted(key) << ": " << std::quoted(plain(value));
  return out.str();
}

}  // namespace

std::string as_text(const SweepReport& report) {
  std::ostringstream out;
  out << std::fixed << std::setprecision(2);
  if (!report.rows.empty()) {
    out << report.hosts.size() << " ranks on " << report.library << "\n"
        << "collective       bytes      p50 us      p95 us  algorithm GB/s  bus GB/s\n";
  }
  for (const SweepReport::Row& row : report.rows) {
    out << name_of(row.collective) << std::setw(12) << row.bytes << std::setw(12) << row.p50_us << std::setw(12)
        << row.p95_us << std::setw(16) << row.algorithm_gbytes << std::setw(10) << row.bus_gbytes << "\n";
  }
  for (const SweepReport::Rail& rail : report.rails) {
    out << "rail " << &rail - report.rails.data() << ": " << rail.bus_gbytes << " GB/s";
    for (const Adapter& each : rail.adapters) out << " " << plain(each.host + ":" + each.name);
    out << "\n";
  }
  out << (report.outcome == Outcome::pass ? "Every result was right."
                                          : sweep_word_for(report.outcome) + (": " + plain(report.detail)));
  return out.str() + "\n";
}

std::string as_json(const SweepReport& report) {
  std::ostringstream out;
  out << "{\"gpumend_sweep\": 1, " << field("outcome", sweep_word_for(report.outcome)) << ", "
      << field("detail", report.detail) << ", " << field("library", report.library) << ", "
      << field("model", report.model) << ", \"ranks\": " << report.hosts.size() << ",\n \"hosts\": [";
  for (const std::string& host : report.hosts)
    out << (&host == report.hosts.data() ? "" : ", ") << std::quoted(plain(host));
  out << "],\n \"payloads\": [";
  for (const SweepReport::Row& row : report.rows) {
    out << (&row == report.rows.data() ? "\n  {" : ",\n  {") << field("collective", name_of(row.collective))
        << ", \"bytes\": " << row.bytes << ", \"p50_us\": " << row.p50_us << ", \"p95_us\": " << row.p95_us
        << ", \"algorithm_gbytes\": " << row.algorithm_gbytes << ", \"bus_gbytes\": " << row.bus_gbytes << "}";
  }
  out << "],\n \"rails\": [";
  for (const SweepReport::Rail& rail : report.rails) {
    out << (&rail == report.rails.data() ? "\n  {" : ",\n  {") << "\"bus_gbytes\": " << rail.bus_gbytes
        << ", \"ports\": [";
    for (const Adapter& each : rail.adapters) {
      out << (&each == rail.adapters.data() ? "{" : ", {") << field("host", each.host) << ", "
          << field("adapter", each.name) << ", " << field("interface", each.interface) << ", "
          << field("guid", each.guid) << "}";
    }
    out << "]}";
  }
  return out.str() + "]\n}\n";
}

}  // namespace gpumend::probe
