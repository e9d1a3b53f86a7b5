#include "fuzz/targets.h"

#include <algorithm>
#include <stdexcept>

#include "bundle/bundle.h"
#include "bundle/files.h"
#include "codec/codec.h"
#include "detect/evidence/job/flight_recorder.h"
#include "detect/evidence/keywords.h"
#include "detect/evidence/reader.h"
#include "detect/evidence/tools/registry.h"
#include "detect/report/report.h"
#include "drivers/fabric/sweep_output.h"
#include "fabric/graph.h"
#include "fabric/merge.h"
#include "fabric/readers.h"
#include "simulation/replay/trace.h"

namespace gpumend {
namespace {

const Catalog& rules() {
  static const Catalog catalog = Catalog::built_in().value();
  return catalog;
}

void promise(bool kept, const char* what) {
  if (!kept) throw std::logic_error(what);
}

void check(const Assessment& assessment) {
  for (const std::string& text : {assessment_text(rules(), assessment), vendor_report(rules(), assessment)}) {
    for (const std::string_view line : split(text, '\n'))
      promise(line == printable(line, 100'000), "only printable text is shown");
  }
  promise(!codec::dump(assessment_json(rules(), assessment)).empty(), "there is JSON");
  for (const Diagnosis& each : assessment.diagnoses) {
    promise(each.verdict <= assessment.verdict, "the verdict is the worst of all");
    promise(!takes_node_out(each.action()) || each.ladder.back() == Action::ticket, "a ladder ends in a ticket");
  }
}

void judge(const Findings& findings) {
  check(assess(rules(), {&findings, 1}));
  check(assess(rules(), {&findings, 1}, {}, &rules().profiles().at("h100")));
}

void for_lines(std::string_view bytes, const std::function<void(const Line&)>& read) {
  LineSplitter lines;
  lines.feed(bytes);
  while (const auto line = lines.next()) read({trim(line->text), line->number});
  lines.feed_end();
  while (const auto line = lines.next()) read({trim(line->text), line->number});
}

FuzzTarget recording(const std::function<void(std::string_view, Recorder&)>& read) {
  return [read](std::string_view bytes) {
    Findings findings{.file = "rank_3"};
    Recorder recorder(rules(), findings);
    read(bytes, recorder);
    judge(findings);
  };
}

void read_kernel_log(std::string_view bytes) {
  KernelLogReader reader(rules(), KernelLogReader::Source::saved);
  for_lines(bytes, [&](const Line& line) { reader.read(line.text, line.number); });
  judge(reader.take());
}

void read_job_log(std::string_view bytes, Recorder& recorder) {
  JobReader reader(rules(), recorder.findings());
  for_lines(bytes, [&](const Line& line) {
    const Labels labels = strip_labels(line.text);
    reader.read(labels, parse_log_line(labels.text), {labels.text, line.number});
  });
  reader.finish();
}

void read_documents(std::string_view bytes, Recorder& recorder) {
  DocumentCollector documents;
  for_lines(bytes, [&](const Line& line) {
    if (!line.text.empty()) documents.read(line, recorder);
  });
  documents.finish(recorder);
}

void read_bundle(std::string_view bytes) {
  Bundle bundle(rules(), {.files = 100, .allowance = 1U << 20U, .ratio = 0});
  bundle.add("input", true, bytes_of(bytes));
  check(bundle.assess());
}

void read_fabric(std::string_view bytes) {
  std::ignore = read_optics(bytes);
  std::ignore = read_sweep({.exit_code = 0, .output = std::string(bytes)}, 2);
  Survey survey;
  if (!read_survey(bytes, "n1", survey)) return;
  const Links links = merge({}, survey, {}, {}).links;
  promise(merge(links, survey, {}, {}).links == links, "the same survey again changes nothing");
  const Graph graph(links);
  for (Graph::Index each = 0; each < std::min<std::size_t>(graph.links().size(), 100); ++each) {
    promise(NodeName::parse(graph.links()[each].near.device).has_value(), "a switch has a name that can be stored");
    std::ignore = graph.why_needed(each, 0.5, {});
    std::ignore = graph.layers_over({&each, 1});
  }
}

void read_fault_trace(std::string_view bytes) {
  static const auto descriptions = replay::Descriptions::read(rules(), std::nullopt).value();
  const auto trace = replay::read_trace({"trace", std::string(bytes)}, descriptions);
  if (!trace) return;
  promise(std::ranges::is_sorted(trace->faults, {}, &replay::TracedFault::start), "faults are in order");
  for (const replay::TracedFault& each : trace->faults)
    promise(each.signature != nullptr && each.start >= Duration{} && each.start <= trace->span,
            "a fault is in its trace");
  for (const std::string& note : trace->notes)
    promise(note == printable(note, 100'000), "only printable text is shown");
}

void find_keywords(std::string_view bytes) {
  static const std::vector<std::string> all = keywords(rules());
  static const KeywordFinder finder(all, "");
  const std::string text = fmt::format("\n{}\n", bytes);
  std::vector<std::size_t> found;
  finder.find(text, found);
  std::vector<std::size_t> expected;
  for (const std::string& word : all) {
    for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) expected.push_back(at);
  }
  promise(std::set(found.begin(), found.end()) == std::set(expected.begin(), expected.end()),
          "it finds what a plain search does");
}

}  // namespace

const std::map<std::string, FuzzTarget>& fuzz_targets() {
  static const auto all = [] {
    std::map<std::string, FuzzTarget> targets{
        {"bundle", read_bundle},
        {"fabric", read_fabric},
        {"fault-trace", read_fault_trace},
        {"keywords", find_keywords},
        {"kernel-log", read_kernel_log},
        {"job-log", recording(read_job_log)},
        {"json", recording(read_documents)},
        {"pickle", recording(read_pickle)},
        {"xml", recording([](std::string_view bytes, Recorder& recorder) { read_nvidia_xml(bytes, 1, recorder); })},
        {"profile", [](std::string_view bytes) {
           const auto profile = parse_profile({"profile", std::string(bytes)}, rules().profiles());
           promise(profile ? !profile->figures.empty() || !profile->payloads.empty()
                           : profile.error().message.starts_with("profile:"),
                   "an error names its place");
         }}};
    for (const ToolKind& kind : tool_kinds()) {
      targets.emplace(kind.name, recording([make = kind.make](std::string_view bytes, Recorder& recorder) {
                        const auto tool = make();
                        for_lines(bytes, [&](const Line& line) { tool->read(line, recorder); });
                        tool->finish(recorder);
                      }));
    }
    return targets;
  }();
  return all;
}

}  // namespace gpumend
