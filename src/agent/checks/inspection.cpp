#include "agent/checks/inspection.h"

#include <algorithm>

#include "detect/evidence/reader.h"
#include "platform/file.h"

namespace gpumend {

namespace fs = std::filesystem;

std::string NodeView::program(const std::string& name) const {
  return real() ? name : (root / "usr/bin" / name).string();
}

Invocation NodeView::command(std::vector<std::string> words, Duration timeout) const {
  Invocation invocation{.arguments = std::move(words), .timeout = timeout};
  std::string& name = invocation.arguments.front();
  if (name == "nvidia-smi") {
    const DriverRoot found = driver();
    if (std::string path = found.program(name); !path.empty()) {
      name = std::move(path);
      // The system's own loader finds the system's own libraries.
      if (found.folder() != root) invocation.environment = found.program_environment();
      return invocation;
    }
  }
  name = program(name);
  return invocation;
}

DriverRoot NodeView::driver() const {
  return settings.driver_root ? DriverRoot(root / settings.driver_root->relative_path()) : DriverRoot::find(root);
}

bool NodeView::is_starting() const {
  const auto uptime = leading_number(value_of(root / "proc/uptime"));
  return uptime && std::chrono::duration<double>(*uptime) < settings.startup;
}

Result<NodeView> view_node(const fs::path& root, const fs::path& config) {
  auto catalog = Catalog::built_in();
  if (!catalog) return failure(catalog);
  auto settings = load_health_settings(config, *catalog);
  if (!settings) return failure(settings);
  // Unlike the program's path, this still leads to it after an upgrade has replaced the file.
  return NodeView{std::move(*catalog), std::move(*settings), root.empty() ? "/" : fs::absolute(root).lexically_normal(),
                  "/proc/self/exe"};
}

Inspection::Inspection(const NodeView& view, const CheckSettings& settings, StuckProcesses& stuck_processes,
                       std::stop_token stop)
    : node(view),
      check(settings),
      sample{.findings = {.file = settings.name}},
      recorder(view.catalog, sample.findings),
      stuck_processes_(&stuck_processes),
      stop_(std::move(stop)) {}

Result<Completion> Inspection::run(std::vector<std::string> arguments) {
  return run_process({.arguments = std::move(arguments),
                      .timeout = check.timeout,
                      .folder = check.run.empty() ? "" : node.settings.folder,
                      .stuck_processes = stuck_processes_},
                     stop_);
}

Result<Completion> Inspection::run_tool(std::vector<std::string> words) {
  Invocation invocation = node.command(std::move(words), check.timeout);
  invocation.stuck_processes = stuck_processes_;
  return run_process(invocation, stop_);
}

bool Inspection::read(std::string_view output) {
  LineFilter filter(node.catalog);
  EvidenceReader reader(node.catalog, filter, check.name, Invocation().max_output_bytes);
  reader.feed(output);
  Findings read = reader.finish();
  Findings& all = sample.findings;
  for (Signal& each : read.signals) {
    each.host.clear();
    recorder.add(each);
  }
  for (Reading& each : read.readings) recorder.keep(each);
  for (const std::string& each : read.problems) recorder.problem(each);
  std::ranges::move(read.sweeps, std::back_inserter(all.sweeps));
  all.sources.insert(read.sources.begin(), read.sources.end());
  if (!read.driver_version.empty()) all.driver_version = read.driver_version;
  return !read.sources.empty();
}

void Inspection::gauge(std::string limit, const Component& part, const fs::path& file) {
  if (const auto value = to_number<std::uint64_t>(value_of(file)))
    sample.gauges.push_back({std::move(limit), part, static_cast<double>(*value)});
}

bool Inspection::ignores(std::string_view name) const {
  return std::ranges::any_of(check.ignore, [&](const std::string& pattern) { return matches_glob(pattern, name); });
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> all;
  std::error_code error;
  for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error))
    all.push_back(at->path());
  std::ranges::sort(all);
  return all;
}

std::string value_of(const fs::path& file) { return std::string(trim(read_file(file, 8192).value_or(""))); }

bool present(const fs::path& path) {
  std::error_code error;
  return fs::exists(path, error);
}

}  // namespace gpumend
