#include "drivers/kubernetes/autoscalers.h"

#include "base/text.h"
#include "drivers/document.h"

namespace gpumend::kube {

void prevent_scale_down(const Node& node, bool prevent, Document& patch) {
  constexpr const char* added_note = "gpumend.io/added-annotations";
  const std::string recorded = text_of(node.annotations, added_note);
  std::vector<std::string> added;
  for (const std::string_view name : scale_down_annotations) {
    const std::string key(name);
    const bool missing = !node.annotations.contains(key);
    const bool ours = contains(recorded, key) && text_of(node.annotations, key) == "true";
    if (prevent && (missing || ours)) added.push_back(key);
    if (prevent && missing) make_at(patch, {"metadata", "annotations", key}) = "true";
    if (!prevent && ours) make_at(patch, {"metadata", "annotations", key}) = nullptr;
  }
  if (const std::string record = join(added, ","); record != recorded)
    make_at(patch, {"metadata", "annotations", added_note}) = record.empty() ? Document() : Document(record);
}

}  // namespace gpumend::kube
