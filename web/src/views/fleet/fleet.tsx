import type { JSX } from "preact";
import { useLive } from "../../api/live";
import { useSituation } from "../../api/situation";
import type { Layout, Losses } from "../../api/types";
import { Select } from "../../parts/acting";
import { Heading, Loaded } from "../../parts/layout";
import { href, hrefWith, parameter, replace } from "../../router";
import { counted } from "../../text/format";
import { PauseButton } from "../incidents";
import { Attention } from "./attention";
import { FleetMap } from "./map";
import { Figures, Trends } from "./trends";

const RANGES = [
  ["1h", "Last hour"],
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
  ["365d", "Last year"],
] as const;

export function FleetView(): JSX.Element {
  const { overview } = useSituation();
  const [range, period] = RANGES.find(([each]) => each === parameter("range")) ?? RANGES[1];
  const losses = useLive<Losses>(`fleet/losses?over=${range}`, { every: range.endsWith("h") ? 5 : 60 });
  const layout = useLive<Layout>(overview.data ? "fleet/map" : null, {
    every: Infinity,
    version: overview.data?.layout ?? "",
  });
  const note = overview.data && (
    <>
      {counted(overview.data.nodes, "node")}, in mode <a href={href("policy")}>{overview.data.mode}</a>
    </>
  );
  return (
    <>
      <Heading title="Fleet" note={note}>
        <Select
          bare
          label="Period"
          value={range}
          options={RANGES}
          onChange={(to) => replace(hrefWith({ range: to }))}
        />
        <PauseButton />
      </Heading>
      <Loaded live={overview}>
        {(fleet) => (
          <>
            <Attention fleet={fleet} />
            <Figures fleet={fleet} losses={losses.data} period={period.toLowerCase()} />
            <FleetMap fleet={fleet} layout={layout} />
            <Trends gpus={fleet.gpus} losses={losses} />
          </>
        )}
      </Loaded>
    </>
  );
}
