import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import uPlot from 'uplot';
import type { Line } from '../../features/telemetry/line.ts';
import { isDark, themeColour } from '../data/theme.ts';
import { formatMoment, formatReading } from './text.tsx';

const AXIS_GAP = 10;
/** A chart begins at its first sample, so that a new series is not a sliver. */
const LEAST_SPAN = 120_000;

export interface PlotProps {
  readonly line: Line;
  readonly unit: string | undefined;
  readonly isSwitch: boolean;
}

/** A value holds until the next, so the line has steps. The band is each step's range, so that no spike is lost. */
export function Plot({ line, unit, isSwitch }: PlotProps): JSX.Element {
  const container = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(undefined);
  const theme = isDark.value;

  useLayoutEffect(() => {
    const element = container.current as HTMLElement;
    const made = new uPlot(optionsFor(element.clientWidth, unit, isSwitch), [], element);
    const resizes = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: made.height }));
    resizes.observe(element);
    plot.current = made;
    return () => {
      resizes.disconnect();
      made.destroy();
    };
  }, [theme, isSwitch, unit]);

  useLayoutEffect(() => {
    const { vertices, until } = line;
    const column = (name: 'value' | 'min' | 'max' | 'presumed') => vertices.map((vertex) => vertex[name]);
    const times = vertices.map(({ time }) => time);
    plot.current?.setData([times, column('value'), column('max'), column('min'), column('presumed')], false);
    plot.current?.setScale('x', { min: Math.min(times[0] ?? until, until - LEAST_SPAN), max: until });
  }, [line, theme, isSwitch, unit]);

  const heights = line.vertices.flatMap(({ min, max }) => [min ?? [], max ?? []].flat());
  const [least, most] = [Math.min(...heights), Math.max(...heights)].map((height) => formatReading(height, unit));
  return <div ref={container} class="plot" role="img" aria-label={`From ${least} to ${most}`} />;
}

/** Fits the longest label. A narrower axis would cut off its first digits. */
function axisWidth({ ctx }: uPlot, labels: readonly string[] | null, font: string): number {
  ctx.save();
  ctx.font = font;
  const widths = (labels ?? []).map((label) => ctx.measureText(label).width);
  ctx.restore();
  return Math.ceil(Math.max(0, ...widths)) + AXIS_GAP;
}

/** A sample between two gaps makes no line, so it gets a dot. */
function loneSamples({ data }: uPlot, series: number): number[] {
  const values = [...(data[series] ?? [])];
  const isBlank = (index: number): boolean => typeof values[index] !== 'number';
  return [...values.keys()].filter((index) => !isBlank(index) && isBlank(index - 1) && isBlank(index + 1));
}

/** In the reader's own order of day and month. */
function tickLabel(time: number, step: number): string {
  const isMidnight = new Date(time).setHours(0, 0, 0, 0) === time;
  const clock = { timeStyle: step < 60_000 ? 'medium' : 'short', hourCycle: 'h23' } as const;
  return new Date(time).toLocaleString(undefined, isMidnight ? { day: 'numeric', month: 'short' } : clock);
}

function optionsFor(width: number, unit: string | undefined, isSwitch: boolean): uPlot.Options {
  const [accent, line] = [themeColour('accent'), themeColour('line')];
  const textSize = Math.round(0.75 * Number.parseFloat(getComputedStyle(document.documentElement).fontSize));
  const font = `${textSize}px system-ui, sans-serif`;
  const label = (height: number): string => formatReading(isSwitch ? height > 0 : height, unit);
  const value = (_: uPlot, height: number | null): string => (height === null ? '--' : label(height));
  const axis = { font, stroke: themeColour('muted'), grid: { stroke: line, width: 1 }, ticks: { show: false } };
  const paths = uPlot.paths.stepped?.({ align: 1 });
  const bound = { paths, value, stroke: 'transparent', points: { show: false } };
  return {
    width,
    height: 15 * textSize,
    ms: 1,
    cursor: { drag: { x: false }, y: false },
    scales: isSwitch ? { y: { range: [-0.1, 1.1] } } : {},
    axes: [
      {
        ...axis,
        space: 5 * textSize,
        size: 2.4 * textSize,
        values: (_, times, _axis, _space, step) => times.map((time) => tickLabel(time, step)),
      },
      {
        ...axis,
        space: 2.5 * textSize,
        size: (plot, labels) => axisWidth(plot, labels, font),
        values: (_, heights) => heights.map(label),
        ...(isSwitch && { splits: [0, 1] }),
      },
    ],
    series: [
      { label: 'Time', value: (_, time) => (time === null ? '--' : formatMoment(time)) },
      {
        label: 'Value',
        paths,
        value,
        stroke: accent,
        width: 2,
        points: { show: false, filter: loneSamples, size: 5, fill: accent },
      },
      { label: 'Highest', ...bound },
      { label: 'Lowest', ...bound },
      { ...bound, class: 'unseen', stroke: accent, dash: [4, 6] },
    ],
    bands: [{ series: [2, 3], fill: `${accent}40` }],
  };
}
