import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { useCell } from "../api/cell";
import { clock, day, figure, size } from "../text/format";
import { shade } from "../theme";

export interface Series {
  label: string;
  /** A custom property of the style sheet. */
  colour: string;
  look: "area" | "line" | "dashed" | "dotted";
  values: (number | null)[];
}

interface ChartProps {
  /** What it shows, for someone who cannot see it. */
  summary: string;
  /** Seconds since 1970, or the logarithm of a size to the base 2. */
  across: "time" | "size";
  xs: number[];
  series: Series[];
  fromZero?: boolean;
}

const DASHES = { area: [], line: [], dashed: [8, 5], dotted: [2, 4] };

function timeTicks(plot: uPlot, ticks: number[], _axis: number, _space: number, step: number): string[] {
  const spansDays = (plot.scales.x?.max ?? 0) - (plot.scales.x?.min ?? 0) > 86_400;
  return ticks.map((tick) => {
    const time = clock(tick * 1000);
    if (step >= 86_400 || (spansDays && time.startsWith("00:00"))) return day(tick * 1000).slice(0, -5);
    return step >= 60 ? time.slice(0, 5) : time;
  });
}

function optionsFor({ across, series, fromZero = true }: ChartProps, width: number): uPlot.Options {
  const style = getComputedStyle(document.documentElement);
  const colour = (name: string): string => style.getPropertyValue(name);
  const axis: uPlot.Axis = {
    stroke: colour("--quiet"),
    font: `12px ${style.fontFamily}`,
    grid: { stroke: colour("--line"), width: 1 },
    ticks: { show: false },
  };
  const label = (x: number): string => (across === "time" ? `${day(x * 1000)}, ${clock(x * 1000)}` : size(2 ** x));
  const range = (_: uPlot, low: number, high: number): uPlot.Range.MinMax =>
    fromZero ? [0, high * 1.1 || 1] : [Math.max(0, low - Math.max(8, (high - low) / 4)), high + (high - low) / 10 + 1];
  return {
    width,
    height: across === "time" ? 180 : 260,
    padding: [8, 24, 0, 0],
    scales: { x: { time: across === "time" }, y: { range } },
    cursor: { y: false, drag: { x: false } },
    axes: [
      across === "time"
        ? { ...axis, size: 28, space: 75, values: timeTicks }
        : { ...axis, size: 28, space: 65, incrs: [1, 2, 4, 5, 10], values: (_, ticks) => ticks.map(label) },
      { ...axis, size: 58, values: (_, ticks) => ticks.map(figure) },
    ],
    series: [
      { label: across === "time" ? "At" : "Payload", value: (_, x: number | null) => (x === null ? "–" : label(x)) },
      ...series.map((each): uPlot.Series => ({
        label: each.label,
        class: each.look,
        stroke: colour(each.colour),
        width: 2,
        dash: DASHES[each.look],
        spanGaps: true,
        points: { show: across === "size" && each.look !== "dotted" },
        value: (_, y: number | null) => (y === null ? "–" : figure(y)),
        ...(each.look === "area" && { fill: `${colour(each.colour)}22` }),
      })),
    ],
  };
}

export function Chart(props: ChartProps): JSX.Element {
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | null>(null);
  const latest = useRef(props);
  latest.current = props;
  const colours = useCell(shade);
  const labels = props.series.map((each) => each.label).join();
  const data = JSON.stringify([props.xs, ...props.series.map((each) => each.values)]);

  useEffect(() => {
    const element = holder.current;
    if (element === null) return;
    const made = new uPlot(optionsFor(latest.current, element.clientWidth), undefined, element);
    plot.current = made;
    const sizes = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: made.height }));
    sizes.observe(element);
    return () => {
      sizes.disconnect();
      made.destroy();
    };
  }, [colours, labels]);
  useEffect(() => plot.current?.setData(JSON.parse(data) as uPlot.AlignedData), [data, colours, labels]);

  return <div ref={holder} class="chart" role="img" aria-label={props.summary} />;
}
