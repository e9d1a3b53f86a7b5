// `gpumend submit`, which hands files, folders or standard input to the controller as evidence.

#include <unistd.h>

#include "bundle/files.h"
#include "bundle/zip_writer.h"
#include "cli/commands/commands.h"
#include "cli/items.h"
#include "cli/remote_command.h"
#include "codec/codec.h"
#include "model/report.h"
#include "terminal/terminal.h"

namespace gpumend {
namespace {

struct SubmitOptions {
  std::vector<std::string> paths;
  std::string nodes;
  std::string job;
};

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

// The exit code says nothing of the verdict, because a Slurm epilog that fails drains its node.
int run_submit(const Remote& remote, const std::vector<std::string>& paths, const std::string& nodes,
               const std::string& job) {
  if (nodes.empty() && job.empty()) return complain({"say what the evidence is of, with --node or --job"}, exit_usage);
  if (paths.empty() && ::isatty(STDIN_FILENO) == 1)
    return complain({"give it a file, a folder or standard input"}, exit_usage);
  const auto body = pack(paths.empty() ? std::vector<std::string>{"-"} : paths);
  if (!body) return complain(body.error(), exit_usage);
  return call_and_print(remote, fmt::format("evidence?node={}&job={}", percent_encoded(nodes), percent_encoded(job)),
                        *body, print_answer);
}

}  // namespace

void add_submit_command(Program& program, Remote& remote) {
  const auto options = std::make_shared<SubmitOptions>();
  Command command = add_remote_command(
      program, remote, "submit", "Hand the controller evidence of a node or a job; it can lead to a check, and no more",
      [&remote, options] { return run_submit(remote, options->paths, options->nodes, options->job); });
  command.option("PATH", options->paths, "What 'gpumend diagnose' takes");
  command.option("--node", options->nodes, "The node, or the job's nodes: gpu[01-04]. No other is touched");
  command.option("--job", options->job, "The job's id, for the history");
  command.footer("The controller's job.token is enough. Exits with 0 once it is accepted, whatever the verdict.");
}

}  // namespace gpumend
