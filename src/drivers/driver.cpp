#include "drivers/driver.h"

namespace gpumend {

void Driver::read_detector(const std::string& name, const yaml::Value& detector) {
  if (uses_labels(name, detector) || detector.find("conditions"))
    detector.reject("labels and conditions need 'scheduler: {kind: kubernetes}'");
}

std::shared_ptr<const Sweeper> Driver::read_sweeper(const yaml::Value& sweep, Duration, ConfigContext&) {
  sweep.reject("sweeps are jobs, and need Slurm or Kubernetes as the scheduler");
}

bool uses_labels(const std::string& name, const yaml::Value& detector) {
  const auto labels = detector.find("labels");
  return labels ? labels->boolean() : name == label_detector;
}

}  // namespace gpumend
