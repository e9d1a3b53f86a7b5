#include "detect/evidence/tool_outputs.h"

#include <algorithm>
#include <utility>

#include "detect/evidence/line_splitter.h"
#include "detect/evidence/tools/registry.h"

namespace gpumend {
namespace {

// A tool's reader is ended after this many lines in a row that are not the tool's.
constexpr unsigned max_misses = 200;
constexpr std::size_t max_hosts_with_output = 4096;

}  // namespace

// A host that has fallen silent must be closed, or no later line could be skipped.
void ToolOutputs::count_line() {
  if (++lines_counted_ % max_hosts_with_output != 0) return;
  for (auto at = hosts_.begin(); at != hosts_.end();) {
    const auto host = at++;
    if (host->second.last_line + (4 * max_hosts_with_output) < lines_counted_) close(host);
  }
}

void ToolOutputs::check_prefix(const Line& line) {
  if (!possible_prefix_.empty() && line.text.starts_with(possible_prefix_) && unread_line_ == 0)
    unread_line_ = line.number;
  possible_prefix_.clear();
}

bool ToolOutputs::read(const std::string& host, const Line& line) {
  const auto& kinds = tool_kinds();
  const auto has_keyword = [&](const ToolKind& kind) { return kind.has_keyword_in(line.text); };
  auto found = hosts_.find(host);
  if (found == hosts_.end()) {
    if (!opens_document(line.text) && std::ranges::none_of(kinds, has_keyword)) return false;
    if (hosts_.size() >= max_hosts_with_output) close(hosts_.begin());
    found = hosts_.try_emplace(host).first;
  }
  HostOutput& output = found->second;
  output.last_line = lines_counted_;
  Recorder recorder(*catalog_, *findings_, host);
  bool started = false;
  bool taken = output.documents.read(line, recorder);
  for (std::size_t kind = 0; kind < kinds.size() && !output.documents.active(); ++kind) {
    auto running = output.tools.find(kind);
    if (running == output.tools.end()) {
      if (line.text.size() > max_line_bytes || !has_keyword(kinds[kind])) continue;
      running = output.tools.emplace(kind, RunningTool{kinds[kind].make(), max_misses}).first;
      started = true;
    }
    if (running->second.tool->read(line, recorder)) {
      taken = true;
      running->second.misses = 0;
    } else if (++running->second.misses > max_misses) {
      running->second.tool->finish(recorder);
      output.tools.erase(running);
    }
  }
  if (!taken && started) look_behind_prefix(line);
  if (output.tools.empty() && !output.documents.active()) hosts_.erase(found);
  return taken;
}

// The line has a tool's keyword, but no tool read it. An unknown prefix may be the reason.
void ToolOutputs::look_behind_prefix(const Line& line) {
  constexpr unsigned most_lines = 64;
  constexpr std::size_t longest = 60;
  if (unread_line_ > 0 || ++prefixes_sought_ > most_lines) return;
  const std::string_view text = line.text.substr(0, longest + 400);
  for (auto at = text.find(' '); at < longest; at = text.find(' ', at + 1)) {
    // A prefix ends in punctuation or a number. After a word, this may be a sentence that mentions the same thing.
    const bool after_word = contains("abcdefghijklmnopqrstuvwxyz :", lower(text.substr(at - 1, 1)));
    if (tool_starting_at(*catalog_, trim(text.substr(at))) == nullptr) continue;
    if (!after_word) unread_line_ = line.number;
    if (possible_prefix_.empty()) possible_prefix_ = trim(text.substr(0, at));
  }
}

void ToolOutputs::close(Hosts::iterator host) {
  Recorder recorder(*catalog_, *findings_, host->first);
  host->second.documents.finish(recorder);
  for (auto& [kind, running] : host->second.tools) running.tool->finish(recorder);
  hosts_.erase(host);
}

void ToolOutputs::finish() {
  while (!hosts_.empty()) close(hosts_.begin());
}

}  // namespace gpumend
