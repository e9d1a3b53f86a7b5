#include "cli/commands/submit.h"

#include <unistd.h>

#include "bundle/files.h"
#include "bundle/zip_writer.h"
#include "cli/items.h"
#include "codec/codec.h"
#include "model/report.h"
#include "terminal/terminal.h"

namespace gpumend {
namespace {

Result<std::string> pack(const std::vector<std::string>& paths) {
  std::vector<std::string> unread;
  const std::vector<InputFile> files = list_files(paths, unread);
  if (!unread.empty()) return fail("{}", unread.front());
  ZipWriter zip(max_evidence_bytes);
  for (const InputFile& file : files) {
    const auto bytes = open_bytes(file);
    if (!bytes) return failure(bytes);
    if (const auto added = zip.add(file.name(), *bytes); !added)
      return fail("{}: {}", file.name(), added.error().message);
  }
  return zip.finish();
}

void print_answer(const codec::Json& answer) {
  const std::string text = answer.value("text", "");
  for (const std::string_view line : split(text, '\n')) fmt::print("{}\n", printable(line, 4000));
  std::map<std::string, std::vector<std::string>> nodes;
  for (const codec::Json& each : answer.value("nodes", codec::Json::array()))
    nodes[cell(each, "outcome")].push_back(cell(each, "node"));
  if (nodes.contains("checking"))
    print_wrapped("Checking:  ", join(nodes["checking"], ", ") + ". A node stays in service unless a check fails.");
  if (nodes.contains("recorded"))
    print_wrapped("Recorded:  ", join(nodes["recorded"], ", ") + ". 'gpumend history NODE' says why no check follows.");
  if (nodes.empty()) fmt::print("It points at no enrolled node, so nothing follows.\n");
}

}  // namespace

int submit(const Remote& remote, const std::vector<std::string>& paths, const std::string& nodes,
           const std::string& job) {
  if (nodes.empty() && job.empty()) return complain({"say what the evidence is of, with --node or --job"}, exit_usage);
  if (paths.empty() && ::isatty(STDIN_FILENO) == 1)
    return complain({"give it a file, a folder or standard input"}, exit_usage);
  const auto body = pack(paths.empty() ? std::vector<std::string>{"-"} : paths);
  if (!body) return complain(body.error(), exit_usage);
  return ask(remote, fmt::format("evidence?node={}&job={}", percent_encoded(nodes), percent_encoded(job)), *body,
             print_answer);
}

}  // namespace gpumend
