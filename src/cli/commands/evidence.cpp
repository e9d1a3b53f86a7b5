// `gpumend evidence`, which shows what was saved before each repair.

#include "cli/commands/commands.h"
#include "cli/remote_command.h"
#include "codec/codec.h"

namespace gpumend {
namespace {

struct EvidenceOptions {
  std::string node;
  std::string id;
};

void print_evidence_text(const codec::Json& answer) {
  const std::string text =
      answer.contains("text") && answer["text"].is_string() ? answer["text"].get<std::string>() : "";
  fmt::print("{}", printable_lines(text, 2 * text.size() + 8));
}

int show_evidence(const Remote& remote, const EvidenceOptions& options) {
  if (!options.id.empty())
    return call_and_print(remote, "exhibits/" + percent_encoded(options.id), std::nullopt, print_evidence_text);
  return print_list(remote, {.path = "exhibits",
                             .columns = {"id", "time", "node", "repair", "name", "bytes"},
                             .cursor = "id",
                             .when_empty = "Nothing is saved.",
                             .filters = {{"node", options.node}}});
}

}  // namespace

void add_evidence_command(Program& program, Remote& remote) {
  const auto options = std::make_shared<EvidenceOptions>();
  Command command =
      add_remote_command(program, remote, "evidence", "List what was saved before each repair, or print one piece",
                         [&remote, options] { return show_evidence(remote, *options); });
  const Option node = command.option("NODE", options->node, "Without one, every node's");
  command.option("--id", options->id, "Print this one, as for 'gpumend diagnose'").value_name("ID").excludes(node);
}

}  // namespace gpumend
