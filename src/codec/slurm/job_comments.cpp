#include "codec/slurm/job_comments.h"

#include <map>

#include "base/text.h"

namespace gpumend {
namespace {

constexpr std::size_t id_width = 40;
constexpr std::size_t comment_width = 512;
constexpr std::size_t comment_record_size = id_width + comment_width + 1;

void read_comment(std::string_view comment, Job& job) {
  // The last word of a comment that fills its field may have been cut, and so have lost its ",local".
  comment = comment.substr(0, comment.rfind(' ') + 1);
  for (std::string_view word : split_words(comment)) {
    if (!consume(word, "gpumend-checkpointed=")) continue;
    const std::string_view rest = word.substr(std::min(word.find(','), word.size()));
    const auto seconds = to_number<std::uint32_t>(word.substr(0, word.size() - rest.size()));
    if (!seconds || (!rest.empty() && rest != ",local")) continue;
    job.checkpointed = Time(std::chrono::seconds(*seconds));
    job.checkpoint_local = !rest.empty();
  }
}

}  // namespace

Result<> take_checkpoints(std::string_view text, std::span<SlurmJob> jobs) {
  std::map<std::string_view, std::string_view> comments;
  for (; !text.empty(); text.remove_prefix(comment_record_size)) {
    if (text.size() < comment_record_size || text[comment_record_size - 1] != '\n')
      return fail("squeue did not print jobs' comments in the width that was asked for");
    comments.emplace(trim(text.substr(0, id_width)), text.substr(id_width, comment_width));
  }
  for (SlurmJob& each : jobs) {
    if (const auto comment = comments.find(each.job.id); comment != comments.end())
      read_comment(comment->second, each.job);
  }
  return {};
}

}  // namespace gpumend
