import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import uPlot from 'uplot';
import type { Chart } from '../../telemetry/chart.ts';
import { isDark, themeColour } from '../data/theme.ts';
import { formatMoment } from './text.tsx';

const HEIGHT = 180;
/** A chart begins at its first sample, so that a new series is not a sliver. */
const LEAST_SPAN = 120_000;

/** A value holds until the next, so the line has steps. The band is each step's range, so that no spike is lost. */
export function Plot({ chart, isSwitch }: { readonly chart: Chart; readonly isSwitch: boolean }): JSX.Element {
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(undefined);
  const theme = isDark.value;

  useLayoutEffect(() => {
    const element = holder.current as HTMLElement;
    const made = new uPlot(optionsFor(element.clientWidth, isSwitch), [], element);
    const resizes = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: HEIGHT }));
    resizes.observe(element);
    plot.current = made;
    return () => {
      resizes.disconnect();
      made.destroy();
    };
  }, [theme, isSwitch]);

  useLayoutEffect(() => {
    const { points, since, until } = chart;
    const end = Date.parse(until);
    const column = (name: 'last' | 'min' | 'max'): (number | null)[] => points.map((point) => point[name]);
    plot.current?.setData(
      [points.map(({ at }) => Date.parse(at)), column('last'), column('max'), column('min')],
      false,
    );
    plot.current?.setScale('x', { min: Math.min(Date.parse(points[0]?.at ?? since), end - LEAST_SPAN), max: end });
  }, [chart, theme, isSwitch]);

  const heights = chart.points.flatMap(({ min, max }) => [min ?? [], max ?? []].flat());
  return (
    <div ref={holder} class="plot" role="img" aria-label={`From ${Math.min(...heights)} to ${Math.max(...heights)}`} />
  );
}

/** In the reader's own order of day and month. */
function tickLabel(time: number, step: number): string {
  const isMidnight = new Date(time).setHours(0, 0, 0, 0) === time;
  const clock = { timeStyle: step < 60_000 ? 'medium' : 'short', hourCycle: 'h23' } as const;
  return new Date(time).toLocaleString(undefined, isMidnight ? { day: 'numeric', month: 'short' } : clock);
}

function optionsFor(width: number, isSwitch: boolean): uPlot.Options {
  const [accent, line] = [themeColour('accent'), themeColour('line')];
  const axis = { stroke: themeColour('muted'), grid: { stroke: line, width: 1 }, ticks: { show: false } };
  const paths = uPlot.paths.stepped?.({ align: 1 });
  const bound = { paths, stroke: 'transparent', points: { show: false } };
  const onOrOff = { splits: [0, 1], values: ['off', 'on'] };
  return {
    width,
    height: HEIGHT,
    ms: 1,
    cursor: { drag: { x: false }, y: false },
    scales: isSwitch ? { y: { range: [-0.1, 1.1] } } : {},
    axes: [
      {
        ...axis,
        space: 80,
        size: 28,
        values: (_, times, _axis, _space, step) => times.map((time) => tickLabel(time, step)),
      },
      { ...axis, size: 56, ...(isSwitch && onOrOff) },
    ],
    series: [
      { label: 'Time', value: (_, time) => (time === null ? '--' : formatMoment(time)) },
      { label: 'Value', paths, stroke: accent, width: 2, points: { size: 4, fill: accent } },
      { label: 'Highest', ...bound },
      { label: 'Lowest', ...bound },
    ],
    bands: [{ series: [2, 3], fill: `${accent}40` }],
  };
}
