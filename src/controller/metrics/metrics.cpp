#include "controller/metrics/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>
#include <unistd.h>

#include <ctime>

#include "base/text.h"
#include "platform/clock.h"
#include "platform/file.h"

namespace gpumend {
namespace {

using prometheus::Registry;

prometheus::Family<prometheus::Counter>& counters(Registry& registry, const std::string& name,
                                                  const std::string& help) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
}

prometheus::Family<prometheus::Gauge>& gauges_named(Registry& registry, const std::string& name,
                                                    const std::string& help) {
  return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
}

double resident_bytes() {
  const std::string text = read_file("/proc/self/statm").value_or("");
  const auto words = split_words(text);
  return words.size() < 2 ? 0 : leading_number(words[1]).value_or(0) * static_cast<double>(::sysconf(_SC_PAGESIZE));
}

}  // namespace

struct Metrics::Impl {
  Registry registry;
  prometheus::Family<prometheus::Counter>* answers =
      &counters(registry, "gpumend_http_requests_total", "Requests answered, by status.");
  prometheus::Counter* fine = &answers->Add({{"code", "200"}});
  prometheus::Family<prometheus::Counter>* entries =
      &counters(registry, "gpumend_history_entries_total", "Entries written to the history, by kind.");
  prometheus::Family<prometheus::Counter>* repairs =
      &counters(registry, "gpumend_repairs_total", "Repairs that have ended, by action and by how.");
  prometheus::Counter* store_failures =
      &counters(registry, "gpumend_store_failures_total", "Times that the store has stopped working.").Add({});
  prometheus::Gauge* connections = &gauges_named(registry, "gpumend_http_connections", "Open connections.").Add({});
  prometheus::Gauge* room =
      &gauges_named(registry, "gpumend_http_connections_limit", "The most connections that can be open.").Add({});
  prometheus::Histogram* commits =
      &prometheus::BuildHistogram()
           .Name("gpumend_commit_duration_seconds")
           .Help("How long the store takes to make writes durable.")
           .Register(registry)
           .Add({}, prometheus::Histogram::BucketBoundaries{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1,
                                                            2.5, 5});
};

// A counter that first appears at 1 would show no increase.
Metrics::Metrics() : impl_(std::make_unique<Impl>()) {
  for (const std::string_view kind : names_of(HistoryKind{})) impl_->entries->Add({{"kind", std::string(kind)}});
  for (const std::string_view action : names_of(Action{})) {
    for (const char* ending : {"succeeded", "failed", "cancelled"}) {
      if (action != "none" && action != "watch")
        impl_->repairs->Add({{"action", std::string(action)}, {"state", ending}});
    }
  }
  gauges_named(impl_->registry, "process_start_time_seconds", "When the process started, since 1970.")
      .Add({})
      .SetToCurrentTime();
}

Metrics::~Metrics() = default;

void Metrics::count_answer(unsigned status) {
  (status == 200 ? *impl_->fine : impl_->answers->Add({{"code", std::to_string(status)}})).Increment();
}

void Metrics::count_commit(std::chrono::duration<double> took) { impl_->commits->Observe(took.count()); }

void Metrics::count_store_failure() { impl_->store_failures->Increment(); }

void Metrics::count_entry(HistoryKind kind) { impl_->entries->Add({{"kind", std::string(name_of(kind))}}).Increment(); }

void Metrics::count_repair(Action action, RepairState ending) {
  impl_->repairs->Add({{"action", std::string(name_of(action))}, {"state", std::string(name_of(ending))}}).Increment();
}

void Metrics::set_connections(std::size_t open, std::size_t room) {
  impl_->connections->Set(static_cast<double>(open));
  impl_->room->Set(static_cast<double>(room));
}

std::string Metrics::text(std::span<const ScrapedGauge> gauges) const {
  Registry now;
  for (const ScrapedGauge& each : gauges)
    gauges_named(now, "gpumend_" + each.name, each.help).Add(each.labels).Set(each.value);
  gauges_named(now, "process_resident_memory_bytes", "Resident memory.").Add({}).Set(resident_bytes());
  counters(now, "process_cpu_seconds_total", "Processor time, in user and system mode.")
      .Add({})
      .Increment(static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  const prometheus::TextSerializer serializer;
  return serializer.Serialize(impl_->registry.Collect()) + serializer.Serialize(now.Collect());
}

}  // namespace gpumend
