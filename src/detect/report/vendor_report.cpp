#include <algorithm>
#include <map>

#include "detect/diagnosis/nodes.h"
#include "detect/evidence/recorder.h"
#include "detect/report/report.h"

namespace gpumend {
namespace {

// Gives each host and each file a number in place of its name, and removes the rest.
class Redactor {
 public:
  explicit Redactor(const Assessment& assessment) {
    for (const std::string& host : assessment.hosts) known_hosts_.insert(short_host(host));
  }

  std::string host(const std::string& name) {
    return hosts_.try_emplace(short_host(name), fmt::format("node-{}", hosts_.size() + 1)).first->second;
  }

  std::string file(const std::string& name) {
    return files_.try_emplace(name, fmt::format("file-{}", files_.size() + 1)).first->second;
  }

  std::string text(std::string line, const std::string& process = "") {
    static const std::vector<std::pair<Pattern, std::string>> secrets{
        {pattern(R"((?:pid[= ]|process |\bPID:? )('?[^ ,]*\d[^ ,]*))"), "PID"},
        {pattern(R"(\bname=([^,]*))"), "PROGRAM"},
        {pattern(R"(\b(?:[Cc]omm:?|Killing|SIGBUS to|thread|for process) ([^\s:]+))"), "PROGRAM"},
        {pattern(R"((?:\bprocess \S+ \(|INFO: task |stuck for \d+s! \[|\bclient ')([^):']+))"), "PROGRAM"},
        {pattern(R"((?i)\b\w*(?:token|secret|password|key|user|uid)\w*[=:] ?(\S+))"), "REMOVED"},
        {pattern(R"(([\w.+-]+@[\w-]+\.[\w.-]+))"), "ADDRESS"},
        {pattern(R"((?:^|[^\w.:])((?:\d{1,3}\.){3}\d{1,3})\b)"), "ADDRESS"},
        {pattern(R"(((?:[0-9a-fA-F]{1,4}:){5,7}[0-9a-fA-F]{1,4}|[0-9a-fA-F:]*[0-9a-fA-F]::[0-9a-fA-F][0-9a-fA-F:]*))"),
         "ADDRESS"},
        {pattern(R"((\w+://\S+))"), "ADDRESS"},
        {pattern(R"((?:^|[\s"'(=\[])([~.]*/[^\s/]+/[^\s"',)\]]*))"), "PATH"}};
    if (!process.empty()) line = replaced(line, process, "PROGRAM");
    for (const auto& [secret, stand_in] : secrets) {
      std::string out;
      std::string_view rest = line;
      for (auto parts = secret.capture(rest); !parts.empty() && !parts[1].empty(); parts = secret.capture(rest)) {
        const auto start = static_cast<std::size_t>(parts[1].begin() - rest.begin());
        out.append(rest.substr(0, start)).append(stand_in);
        rest.remove_prefix(start + parts[1].size());
      }
      line = out.append(rest);
    }
    return without_hosts(line);
  }

 private:
  static std::string replaced(std::string text, const std::string& from, std::string_view to) {
    for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
      text.replace(at, from.size(), to);
    return text;
  }

  std::string without_hosts(std::string_view line) {
    static const Pattern name = pattern(R"([A-Za-z0-9][\w-]*(?:\.[A-Za-z][\w-]*)*)");
    std::string out;
    for (auto parts = name.capture(line); !parts.empty(); parts = name.capture(line)) {
      const auto start = static_cast<std::size_t>(parts[0].begin() - line.begin());
      const std::string word(parts[0]);
      out.append(line.substr(0, start)).append(known_hosts_.contains(short_host(word)) ? host(word) : word);
      line.remove_prefix(start + word.size());
    }
    return out.append(line);
  }

  std::set<std::string> known_hosts_;
  std::map<std::string, std::string> hosts_;
  std::map<std::string, std::string> files_;
};

// What a user's program printed may hold anything, so only the kind of its line is given.
std::string quote(const Catalog& catalog, Signal signal, Redactor& redactor) {
  const bool users = signal.signature.starts_with("job-");
  const std::string text = users ? fmt::format("(a job's log: {})", catalog.find(signal.signature)->name)
                                 : redactor.text(signal.text, signal.process);
  signal.file = redactor.file(signal.file);
  return fmt::format("    {}{}: {}\n", place_of(signal),
                     signal.first.wall && signal.first.wall > std::chrono::sys_days(2002y / 1 / 1)
                         ? " at " + format_time(*signal.first.wall)
                         : "",
                     text);
}

}  // namespace

std::string vendor_report(const Catalog& catalog, const Assessment& assessment) {
  Redactor redactor(assessment);
  std::string out = fmt::format("{}\n\n", vendor_report_title);
  out += wrapped("Verdict    ", name_of(assessment.verdict));
  out += wrapped("Read       ", fmt::format("{}", fmt::join(assessment.sources, ", ")));
  if (!assessment.driver_versions.empty())
    out += wrapped("Driver     ", fmt::format("{}", fmt::join(assessment.driver_versions, ", ")));
  if (!assessment.xids.empty()) out += wrapped("Xids       ", fmt::format("{}", fmt::join(assessment.xids, ", ")));
  out += wrapped("Removed    ",
                 "Names of hosts, files and programs, addresses, paths, and the text of job logs. Serial numbers, "
                 "UUIDs and PCI addresses are kept.");
  for (Diagnosis diagnosis : assessment.diagnoses) {
    const Signature* signature = catalog.find(diagnosis.signature);
    if (signature == nullptr) continue;
    const bool users = diagnosis.verdict == Verdict::application || diagnosis.signature.starts_with("job-");
    out += "\n" +
           wrapped(fmt::format("{}: ", diagnosis.verdict),
                   users ? describe(diagnosis.component) + " " + signature->title : redactor.text(diagnosis.summary));
    if (!diagnosis.host.empty()) diagnosis.host = redactor.host(diagnosis.host);
    out += wrapped("  Part       ", identify(diagnosis));
    out += wrapped("  Signature  ", signature->name);
    if (!signature->rma.empty()) out += wrapped("  RMA        ", signature->rma);
    out += "  Evidence\n";
    for (const Signal& signal : diagnosis.evidence) out += quote(catalog, signal, redactor);
  }
  // An earlier fault of the same part matters to a vendor.
  if (std::ranges::any_of(assessment.ignored, &Signal::earlier_boot)) out += "\nIn earlier boots\n";
  for (const Signal& signal : assessment.ignored) {
    if (signal.earlier_boot) out += quote(catalog, signal, redactor);
  }
  return out;
}

}  // namespace gpumend
