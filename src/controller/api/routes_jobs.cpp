// Routes that jobs call.

#include "controller/api/typed_route.h"

namespace gpumend {
namespace {

// The name of job.token, which every user may hold.
constexpr std::string_view shared_job_token = "job";

struct CheckpointBody {
  bool local = false;
};
template <class Visitor>
void fields(Visitor& field, CheckpointBody& value) {
  field("local", value.local, "On the node's own disk");
}

struct CheckpointReply : OkReply {
  std::string owner;
};
template <class Visitor>
void fields(Visitor& field, CheckpointReply& value) {
  fields(field, static_cast<OkReply&>(value));
  field("owner", value.owner, "The token's name");
}

ApiReply<CheckpointReply> report_checkpoint(const ApiCall& call, const CheckpointBody& body) {
  if (call.name.empty() || call.name != printable(call.name, 253)) return api_error(400, "that is not a job's id");
  if (call.caller.name == shared_job_token) {
    // The status is not 403, because that always means that the token's role is wrong for the route.
    return api_error(
        422, ErrorCode::forbidden,
        "job.token does not prove whose job this is, so the checkpoint is not counted. On Slurm, run: scontrol update "
        "job $SLURM_JOB_ID comment=gpumend-checkpointed=$(date +%s). On Kubernetes, set the pod's annotation "
        "gpumend.io/checkpointed. Anywhere, this call works with a token that has the role job and the name of the "
        "job's owner");
  }
  const auto done = call.controller->apply(event::JobCheckpointed{call.name, body.local, call.caller.name});
  if (!done) return api_error(done.error());
  return CheckpointReply{{}, call.caller.name};
}

}  // namespace

std::vector<Route> job_routes() {
  return {
      post_route("/api/v1/jobs/{id}/checkpoint", Role::job, report_checkpoint,
                 "The job has just saved its work. It counts only if the token is named after the job's owner"),
  };
}

}  // namespace gpumend
