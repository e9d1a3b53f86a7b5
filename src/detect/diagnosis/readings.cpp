#include "detect/diagnosis/readings.h"

#include "detect/diagnosis/judge.h"

namespace gpumend {

std::vector<Signal> judge_readings(const Catalog& catalog, std::span<const Reading> readings, const Profile* profile) {
  Judge judge(catalog, readings, profile);
  judge_gpus(judge);
  judge_ports(judge);
  judge_disks(judge);
  for (const ComponentKind kind : {ComponentKind::pcie, ComponentKind::nvswitch}) {
    for (const Reading* device : judge.all(kind)) judge_pcie(judge, *device);
  }
  return std::move(judge.signals);
}

}  // namespace gpumend
