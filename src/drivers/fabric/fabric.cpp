#include "drivers/fabric/fabric.h"

#include <algorithm>

#include "fabric/readers.h"
#include "platform/clock.h"
#include "platform/file.h"
#include "platform/process.h"

namespace gpumend {
namespace {

namespace fs = std::filesystem;

// ibnetdiscover prints about 500 bytes for each adapter.
constexpr std::size_t largest_source = 256U << 20U;

std::map<std::string_view, std::string> placeholders_of(const Port& port) {
  return {{"device", port.device}, {"port", port.name}, {"guid", port.guid}, {"lid", std::to_string(port.lid)}};
}

std::vector<fs::path> files_at(const fs::path& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return {path};
  std::vector<fs::path> files;
  for (fs::directory_iterator each(path, error); each != fs::directory_iterator(); each.increment(error)) {
    if (!each->path().filename().string().starts_with('.')) files.push_back(each->path());
  }
  std::ranges::sort(files);
  return files.empty() ? std::vector{path} : files;
}

}  // namespace

Survey Surveyor::survey(const std::vector<Port>& modules, const std::stop_token& stop) const {
  Survey survey;
  // Exit codes say little: ibqueryerrors gives 1 when it finds errors, and 0 when it cannot ask at all.
  const auto run = [&](std::vector<std::string> arguments, const std::string& name) {
    const auto done = run_process(
        {.arguments = std::move(arguments), .timeout = timeout, .folder = folder, .max_output_bytes = largest_source},
        stop);
    Result<> read = done ? fail("it {}", done->describe()) : failure(done);
    if (done && done->exit_code && !trim(done->output).empty() && done->output.size() <= largest_source)
      read = read_survey(done->output, "", survey);
    if (!read) survey.failures.push_back(fmt::format("{}: {}", name, read.error().message));
    return read.has_value();
  };
  for (const char* tool : {"ibnetdiscover", "iblinkinfo", "ibqueryerrors"}) {
    if (!infiniband) break;
    std::vector<std::string> arguments = *infiniband;
    arguments.emplace_back(tool);
    if (!run(std::move(arguments), tool)) break;
  }
  for (const auto& command : commands) run(command, command.front());
  for (const fs::path& source : files) {
    for (const fs::path& file : files_at(source)) {
      const auto read = read_file(file, largest_source).and_then([&](const std::string& text) {
        return read_survey(text, file.stem().string(), survey);
      });
      if (!read) survey.failures.push_back(fmt::format("{}: {}", file.string(), read.error().message));
    }
  }
  const Instant end = steady_clock() + timeout;
  for (const Port& port : modules) {
    const auto left = std::chrono::floor<Duration>(end - steady_clock());
    if (!optics || left <= 0s) break;
    const auto text =
        output_of({.arguments = optics->expand(placeholders_of(port)), .timeout = left, .folder = folder}, stop);
    const std::string read = text ? read_optics(*text) : "not read, since " + text.error().message;
    survey.optics[port.str()] = read.empty() ? "its module reports none" : printable(read, 600);
  }
  return survey;
}

event::PortChanged PortExecutor::perform(const effect::ChangePort& change, Duration time_left,
                                         const std::stop_token& stop) const {
  const CommandTemplate& command = change.enables() && undo ? *undo : run;
  const auto done = run_process({.arguments = command.expand(placeholders_of(change.port)),
                                 .timeout = time_left,
                                 .folder = folder,
                                 .supervised = true,
                                 .may_outlive_us = true},
                                stop);
  if (!done) return {change.fault, change.repair, ActionOutcome::not_issued, done.error().message};
  if (done->succeeded()) return {change.fault, change.repair, ActionOutcome::done, ""};
  return {change.fault, change.repair, ActionOutcome::failed, command.program() + " " + done->describe()};
}

}  // namespace gpumend
