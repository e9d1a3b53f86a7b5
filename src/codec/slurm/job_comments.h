#pragma once

#include <span>
#include <string_view>

#include "base/result.h"
#include "codec/slurm/jobs.h"

// A job reports a checkpoint in its comment. Slurm lets only the job's owner and its own operators write that, which
// proves whose word it is.
namespace gpumend {

// squeue prints a comment as it is, line breaks and all. With fixed widths, none can pass for another job's line.
constexpr std::string_view squeue_comment_format = "--format=%40i%512k";

// Gives each of `jobs` the checkpoint that its own comment reports: the word "gpumend-checkpointed=SECONDS", with
// ",local" after it for one on the node's own disk. `text` is from squeue with `squeue_comment_format`.
[[nodiscard]] Result<> take_checkpoints(std::string_view text, std::span<SlurmJob> jobs);

}  // namespace gpumend
