import type { JSX } from 'preact';
import { useContext, useState } from 'preact/hooks';
import { formatClock, formatDay, formatMoment, formatNumber, formatQuantity } from '../format.ts';
import { useAddress, useParameters } from '../navigation.ts';
import { useView } from '../polling.ts';
import { SEVERITIES, type Severity } from '../totals.ts';
import { layOutTrend, type PlacedPoint, type Point, sumFindings } from '../trend.ts';
import { Loaded } from './loaded.tsx';
import { Card, Empty, FilterContext } from './page.tsx';
import { Table } from './table.tsx';

// Draws the findings over time, stacked by severity with the most severe at the bottom.

const DAY_MS = 86_400_000;

const RANGES = new Map([
  ['1h', DAY_MS / 24],
  ['24h', DAY_MS],
  ['7d', 7 * DAY_MS],
  ['30d', Infinity],
]);

function describePoint({ time, findings, gaps }: PlacedPoint): string {
  const count = findings === 0 && gaps > 0 ? 'unknown' : formatQuantity(findings, 'finding');
  return `${formatMoment(time)}: ${count}${gaps > 0 ? `, with ${formatQuantity(gaps, 'gap')}` : ''}`;
}

/** A stretch that is too short to see is drawn as a column. */
function widenStretch(stretch: PlacedPoint[], width: number): PlacedPoint[] {
  const [first, last] = [stretch[0], stretch.at(-1)];
  if (!first || !last || last.x - first.x >= width) return stretch;
  const x = Math.max(0, Math.min(100 - width, last.x - width / 2));
  return [
    { ...last, x },
    { ...last, x: x + width },
  ];
}

function Stretch({
  points,
  severities,
  ceiling,
}: {
  points: PlacedPoint[];
  severities: Severity[];
  ceiling: number;
}): JSX.Element {
  const trace = (layers: number): string[] =>
    points.map(
      (it) => `${it.x.toFixed(2)},${(100 - (sumFindings(it, severities.slice(0, layers)) / ceiling) * 100).toFixed(2)}`,
    );
  // The mark of a point with gaps reaches halfway to each of its neighbours.
  const marks = points.flatMap(({ x, gaps }, at) => {
    const [from, to] = [at - 1, at + 1].map((it) => (((points[it]?.x ?? x) + x) / 2).toFixed(2));
    return gaps > 0 ? `M${from},105H${to}` : [];
  });
  return (
    <g>
      {severities.map((severity, at) => (
        <polygon key={severity} class={severity} points={[...trace(at + 1), ...trace(at).reverse()].join(' ')} />
      ))}
      <polyline points={trace(severities.length).join(' ')} />
      {marks.length > 0 && <path class="gap-marks" d={marks.join('')} />}
    </g>
  );
}

function PointTable({ points, severities }: { points: PlacedPoint[]; severities: Severity[] }): JSX.Element {
  return (
    <Table
      rows={points.toReversed()}
      identify={({ time }) => time}
      shown={8}
      columns={[
        {
          title: 'Time',
          render: ({ time, followsBreak }) => `${formatMoment(time)}${followsBreak ? ', after a break' : ''}`,
        },
        ...severities.map((severity) => ({
          title: severity,
          class: 'number',
          render: ({ findingsBySeverity: { [severity]: count }, gaps }: PlacedPoint) =>
            gaps > 0 ? `${count ? formatNumber(count) : ''}?` : formatNumber(count),
        })),
        { title: 'Gaps', class: 'number', render: ({ gaps }) => formatNumber(gaps) },
      ]}
    />
  );
}

function Chart({
  points,
  severities,
  isTable,
}: {
  points: Point[];
  severities: Severity[];
  isTable: boolean;
}): JSX.Element {
  const { stretches, ceiling } = layOutTrend(points, severities);
  const placed = stretches.flat();
  const [pointerX, setPointerX] = useState<number>();
  const [first, last] = [placed[0], placed.at(-1)];
  if (!first || !last)
    return (
      <Empty title="No history yet" command="moonsieve worker">
        Workers record the counts.
      </Empty>
    );
  if (isTable) return <PointTable points={placed} severities={severities} />;

  const pointed =
    pointerX === undefined
      ? undefined
      : placed.reduce((a, b) => (Math.abs(a.x - pointerX) < Math.abs(b.x - pointerX) ? a : b));
  const [start, end] = [Date.parse(first.time), Date.parse(last.time)];
  const formatTick = (time: number): string => {
    if (end - start > 3 * DAY_MS) return formatDay(time);
    if (end - start < 600_000) return formatClock(time);
    return (end - start > DAY_MS / 2 ? formatMoment(time) : formatClock(time)).slice(0, -3);
  };
  function point({ currentTarget, clientX }: JSX.TargetedPointerEvent<SVGSVGElement>): void {
    const { left, width } = currentTarget.getBoundingClientRect();
    setPointerX(((clientX - left) / width) * 100);
  }
  return (
    <div class="trend">
      <div class="y-axis" aria-hidden="true">
        {[ceiling, ceiling / 2, 0].map((count) => (
          <span>{formatNumber(count)}</span>
        ))}
      </div>
      <svg
        viewBox="0 0 100 100"
        preserveAspectRatio="none"
        role="img"
        aria-label={`From ${describePoint(first)}. To ${describePoint(last)}.`}
        onPointerMove={point}
        onPointerLeave={() => setPointerX(undefined)}
      >
        <path class="rules" d="M0,0H100M0,50H100M0,100H100" />
        {stretches.map((stretch) => (
          <Stretch
            points={widenStretch(stretch, placed.length === 1 ? 10 : 0.8)}
            severities={severities}
            ceiling={ceiling}
          />
        ))}
        {pointed && <path class="pointer" d={`M${pointed.x},0V100`} />}
      </svg>
      <div class="x-axis" aria-hidden="true">
        {(end > start ? [start, (start + end) / 2, end] : [end]).map((time) => (
          <span>{formatTick(time)}</span>
        ))}
      </div>
      <p class="note">
        <span>{pointed ? describePoint(pointed) : placed.length === 1 && 'The history begins here.'}</span>
        {placed.some(({ gaps }) => gaps > 0) && <span class="gap-key">Incomplete</span>}
        {stretches.length > 1 && <span>Blank: nothing was recorded</span>}
      </p>
    </div>
  );
}

export function TrendCard(): JSX.Element {
  const { namespace, severity, ...others } = useContext(FilterContext);
  const view = useView('trend', { namespace });
  const { range = '30d' } = useParameters(['range']);
  const changeAddress = useAddress();
  const [isTable, setIsTable] = useState(false);
  const severities = SEVERITIES.filter((it) => !severity || it === severity);
  const isWider = Object.keys(others).some((key) => key !== 'state');
  const tools = (
    <>
      <span class="segments">
        {[...RANGES.keys()].map((it) => (
          <a key={it} href={changeAddress({ range: it })} aria-current={it === range ? 'true' : undefined}>
            {it}
          </a>
        ))}
      </span>
      <button type="button" aria-pressed={isTable} onClick={() => setIsTable(!isTable)}>
        Table
      </button>
    </>
  );
  return (
    <Card title="Findings over time" tools={tools}>
      {isWider && <p class="scope">The chart ignores every filter but namespace and severity.</p>}
      <Loaded view={view}>
        {({ points }) => {
          const start = Date.parse(points.at(-1)?.time ?? '') - (RANGES.get(range) ?? Infinity);
          return (
            <Chart
              points={points.filter(({ time }) => Date.parse(time) >= start)}
              severities={severities}
              isTable={isTable}
            />
          );
        }}
      </Loaded>
    </Card>
  );
}
