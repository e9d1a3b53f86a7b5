// dcgmi diag, as a table and as JSON, in the layouts of DCGM 3 and 4.

#include <algorithm>

#include "detect/evidence/tools/tool.h"

namespace gpumend {
namespace {

constexpr std::string_view dcgmi_source = "dcgmi diag";
constexpr std::size_t max_reason_bytes = 2000;
constexpr std::size_t max_results = 256;

// Gathers one run's results, a test at a time.
class Run {
 public:
  void begin_category(std::string_view name) { deployment_ = contains(name, "Deployment"); }

  void begin_test(std::string_view name, Recorder& recorder) {
    end_test(recorder);
    test_ = name.substr(0, 80);
  }

  void result(std::string_view status, const std::vector<std::string>& gpus, const Line& line, Recorder& recorder) {
    recorder.understood(dcgmi_source);
    if (!deployment_) (status == "Skip" ? skipped_ : tested_) = true;
    if (status != "Fail" && status != "Warn") return;
    // DCGM 4 gives the test's result, and then each GPU's.
    if (!gpus.empty()) std::erase_if(bad_, [](const Bad& each) { return each.gpu.empty(); });
    for (const std::string& gpu : gpus.empty() ? std::vector<std::string>{""} : gpus) {
      if (bad_.size() < max_results) bad_.push_back({gpu, status == "Fail", Quote(line)});
    }
  }

  void begin_reason() {
    if (reasons_.size() < max_results) reasons_.emplace_back();
  }
  void add_to_reason(std::string_view text) {
    if (!reasons_.empty() && reasons_.back().size() < max_reason_bytes)
      reasons_.back() += text.substr(0, max_reason_bytes);
  }

  void finish(Recorder& recorder) {
    end_test(recorder);
    if (skipped_ && !tested_) {
      recorder.problem(
          "dcgmi skipped its tests of the hardware, so it shows nothing about them. Enable them for this GPU, and run "
          "'dcgmi diag -r 3'");
    } else if (skipped_) {
      recorder.remark("dcgmi skipped some of its tests");
    }
    skipped_ = tested_ = false;
  }

 private:
  struct Bad {
    std::string gpu;
    bool failed = false;
    Quote quote;
  };

  // Finds the GPU that a reason is about. The reason may be wrapped at any point.
  static std::string gpu_in(const std::string& reason) {
    static const Pattern named = pattern(R"(GPU ?(\d+))");
    const auto parts = named.capture(reason);
    return parts.empty() ? "" : std::string(parts[1]);
  }

  void end_test(Recorder& recorder) {
    for (Bad& bad : bad_) {
      std::vector<std::string> own;
      std::ranges::copy_if(reasons_, std::back_inserter(own), [&](const std::string& each) {
        return bad.gpu.empty() || bad_.size() == 1 || gpu_in(each).empty() || gpu_in(each) == bad.gpu;
      });
      const std::string reason = join(own, " ");
      const auto match = recorder.catalog().messages(LogOrigin::dcgm).match(squeezed(test_ + reason));
      std::string_view signature = match ? match->signature : "gpu-test-failed";
      if (!bad.failed) signature = signature == "gpu-test-could-not-run" ? "gpu-notice" : "gpu-test-warning";
      const std::string text = fmt::format("{}: {}. {}", test_, bad.failed ? "Fail" : "Warn", reason);
      recorder.add(signature, gpu_numbered(bad.gpu.empty() ? gpu_in(reason) : bad.gpu), {trim(text), bad.quote.number},
                   "dcgmi's " + test_ + " test");
    }
    bad_.clear();
    reasons_.clear();
  }

  std::string test_;
  std::vector<Bad> bad_;
  std::vector<std::string> reasons_;
  bool deployment_ = false;
  bool skipped_ = false;
  bool tested_ = false;
};

// "Fail - GPUs: 1, 5" or "1,5".
std::vector<std::string> numbers_in(std::string_view text) {
  std::vector<std::string> numbers;
  for (const std::string_view each : split(text.substr(text.find(':') + 1), ',')) {
    if (to_number<unsigned>(trim(each))) numbers.emplace_back(trim(each));
  }
  return numbers;
}

class DcgmiTable : public Tool {
 public:
  bool read(const Line& line, Recorder& recorder) override {
    static const Pattern category = pattern(R"(^[+|]-+ +(\w+) +-)");
    static const Pattern status = pattern(R"(^(?:GPU ?(\d+): )?(Pass|Fail|Warn|Skip)\b(.*))");
    if (const auto parts = category.capture(line.text); !parts.empty()) {
      run_.begin_category(parts[1]);
      return open_ = true;
    }
    if (line.text.starts_with("+-") || line.text.starts_with("+=")) {
      open_ = false;
      return true;
    }
    const auto cells = split(line.text, '|');
    if (cells.size() != 4 || !line.text.starts_with('|')) return false;
    const std::string_view name = trim(cells[1]);
    if (trim(cells[2]) == "Result") {
      run_.finish(recorder);
      return true;
    }
    if (const auto parts = status.capture(trim(cells[2])); !parts.empty()) {
      if (!name.empty()) run_.begin_test(name, recorder);
      run_.result(parts[2], numbers_in(parts[1].empty() ? parts[3] : parts[1]), line, recorder);
      in_reason_ = false;
      return open_ = true;
    }
    if (!name.empty()) in_reason_ = name.starts_with("Warning") || name.starts_with("Error");
    if (!name.empty() && in_reason_) run_.begin_reason();
    // A cell has one blank before its text and two after it.
    if (in_reason_ && cells[2].size() > 3) {
      run_.add_to_reason(cells[2].substr(1, cells[2].size() - (cells[2].ends_with("  ") ? 3 : 2)));
    }
    return true;
  }

  void finish(Recorder& recorder) override {
    if (open_) recorder.problem("dcgmi's table is cut off");
    run_.finish(recorder);
  }

 private:
  Run run_;
  bool open_ = false;
  bool in_reason_ = false;
};

void read_reasons(Tree::Value reasons, const std::string& gpu, Run& run) {
  for (const Tree::Value each :
       reasons.kind() == Tree::Kind::list ? reasons.items(max_results) : std::vector{reasons}) {
    const std::string_view text = each.kind() == Tree::Kind::map ? each["warning"].text() : each.text();
    if (text.empty()) continue;
    run.begin_reason();
    if (!gpu.empty() && !text.starts_with("GPU ")) run.add_to_reason("GPU " + gpu + " ");
    run.add_to_reason(text);
  }
}

void read_result(Tree::Value result, Run& run, Recorder& recorder) {
  const std::string ids = result["gpu_ids"].str() + result["gpu_id"].str() + result["entity_id"].str();
  const std::vector<std::string> gpus = numbers_in(ids);
  const std::string status = squeezed(result["status"].text());
  for (const std::string_view known : {"Pass", "Fail", "Warn", "Skip"}) {
    if (status == lower(known)) run.result(known, gpus, {"", result["status"].line()}, recorder);
  }
  read_reasons(result["warnings"], gpus.size() == 1 ? gpus.front() : "", run);
}

}  // namespace

ToolKind dcgmi_tool() { return kind_of<DcgmiTable>("dcgmi", {"| Diagnostic  ", "-  Deployment  -", "-  Hardware  -"}); }

bool read_dcgm_json(Tree::Value top, Recorder& recorder) {
  const Tree::Value all = top["DCGM GPU Diagnostic"] ? top["DCGM GPU Diagnostic"] : top["DCGM Diagnostic"];
  if (!all) return false;
  if (all["runtime_error"]) {
    recorder.understood(dcgmi_source);
    recorder.problem("dcgmi could not run its tests: " + all["runtime_error"].str());
  }
  Run run;
  for (const Tree::Value category : all["test_categories"].items()) {
    run.begin_category(category["category"].text());
    for (const Tree::Value test : category["tests"].items()) {
      run.begin_test(test["name"].text(), recorder);
      if (test["test_summary"]) read_result(test["test_summary"], run, recorder);
      for (const Tree::Value result : test["results"].items()) read_result(result, run, recorder);
    }
  }
  run.finish(recorder);
  return true;
}

}  // namespace gpumend
