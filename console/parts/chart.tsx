import { useState } from "preact/hooks";
import { clock } from "./format.js";
import { useWidth } from "./use-width.js";

const [HEIGHT, LEFT, TOP, BOTTOM] = [132, 44, 8, 20];
const MIN_SPAN_MS = 60_000;

interface Series<Point> {
  readonly name: string;
  readonly tone: "main" | "warn" | "bad";
  readonly of: (point: Point) => number | null;
}

interface Props<Point> {
  title: string;
  points: readonly Point[];
  series: Series<Point>[];
  format: (value: number) => string;
  /** The label of a gridline, and the values that the top one may have, smallest first. */
  axis: { format: (value: number) => string; tops: number[] };
}

export function Chart<Point extends { at: number }>({ title, points, series, format, axis }: Props<Point>) {
  const [ref, width] = useWidth<HTMLDivElement>();
  const [pointed, setPointed] = useState<Point>();
  const end = points.at(-1)?.at ?? Date.now();
  const start = Math.min(points[0]?.at ?? end, end - MIN_SPAN_MS);
  const most = Math.max(0, ...points.flatMap((point) => series.map(({ of }) => of(point) ?? 0)));
  const top = axis.tops.find((value) => value >= most) ?? most;
  const x = (at: number) => LEFT + ((at - start) / (end - start)) * (width - LEFT - 4);
  const y = (value: number) => TOP + (1 - value / top) * (HEIGHT - TOP - BOTTOM);
  const shown = pointed ?? points.at(-1);

  function point({ offsetX }: PointerEvent) {
    const distance = ({ at }: Point) => Math.abs(x(at) - offsetX);
    setPointed(points.toSorted((a, b) => distance(a) - distance(b))[0]);
  }

  return (
    <figure class="card chart">
      <figcaption>
        <h2>
          {title} {pointed && <span class="quiet">at {clock(pointed.at)}</span>}
        </h2>
        <dl>
          {series.map(({ name, tone, of }) => {
            const value = shown ? of(shown) : null;
            return (
              <div key={name} class={tone}>
                <dt>{name}</dt>
                <dd>{value === null ? "–" : format(value)}</dd>
              </div>
            );
          })}
        </dl>
      </figcaption>
      <div ref={ref} class="plot" onPointerMove={point} onPointerLeave={() => setPointed(undefined)}>
        {width > 0 && (
          <svg
            width={width}
            height={HEIGHT}
            role="img"
            aria-label={`${title} since ${clock(start)}: at most ${format(most)}`}
          >
            {[0, top / 2, top].map((value, i) => (
              <g key={i}>
                <line class="grid" x1={LEFT} x2={width} y1={y(value)} y2={y(value)} />
                <text x={LEFT - 8} y={y(value) + 4} text-anchor="end">
                  {axis.format(value)}
                </text>
              </g>
            ))}
            <text x={LEFT} y={HEIGHT - 3}>
              {clock(start)}
            </text>
            <text x={width} y={HEIGHT - 3} text-anchor="end">
              {clock(end)}
            </text>
            {series.toReversed().map(({ name, tone, of }) => {
              const known = points.filter((one) => of(one) !== null);
              const [first, marked] = [known[0], shown && of(shown) !== null ? shown : undefined];
              const line = known.map((one) => `${x(one.at)},${y(of(one) ?? 0)}`).join(" ");
              return (
                <g key={name} class={tone}>
                  {first && <polygon points={`${x(first.at)},${y(0)} ${line} ${x(end)},${y(0)}`} />}
                  <polyline points={line} />
                  {marked && <circle cx={x(marked.at)} cy={y(of(marked) ?? 0)} r="3" />}
                </g>
              );
            })}
          </svg>
        )}
      </div>
    </figure>
  );
}

export function Sparkline({ values }: { values: number[] }) {
  const top = Math.max(4, ...values);
  const line = values.map((value, i) => `${91 - (values.length - 1 - i) * 3},${19 - (value / top) * 18}`);
  return (
    <svg class="sparkline main" width="92" height="20" aria-hidden="true">
      <polyline points={line.join(" ")} />
    </svg>
  );
}
