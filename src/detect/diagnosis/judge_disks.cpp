#include "detect/diagnosis/judge.h"

namespace gpumend {

void judge_disks(Judge& judge) {
  using enum Measure;
  constexpr unsigned too_warm = 0x2;  // the only critical warning that clears by itself
  for (const Reading* each : judge.all(ComponentKind::disk)) {
    const Reading& disk = *each;
    const auto count = [&](Measure measure, std::string_view what) {
      return fmt::format("{} {}", disk.value(measure).value_or(0), what);
    };
    const bool only_warm = disk.value(critical_warning) == too_warm;
    if (disk.value(spare) && disk.value(spare) < disk.value(spare_threshold)) {
      judge.flag("disk-failing", disk, spare, "its spare blocks are below its own threshold");
    } else if (!only_warm && judge.flag_if("disk-failing", disk, {self_test_failed, critical_warning})) {
      continue;
    } else if (only_warm) {
      judge.flag("disk-wearing", disk, critical_warning, "it is outside its range of temperature");
    } else if (disk.shows(media_errors)) {
      judge.flag("disk-wearing", disk, media_errors, count(media_errors, "media errors"));
    } else if (disk.value(life_used) >= 100) {
      judge.flag("disk-wearing", disk, life_used, count(life_used, "% of its rated writes are used"));
    } else {
      judge.flag_if("disk-wearing", disk, {sectors_pending, sectors_reallocated});
    }
  }
}

}  // namespace gpumend
