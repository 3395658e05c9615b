import type { JSX } from 'preact';
import { useContext, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { type Filter, formatPath, shortenId } from '../addresses.ts';
import { formatUrl } from '../api.ts';
import { abbreviateNumber, formatNumber } from '../format.ts';
import {
  type Cell,
  describeCell,
  describeGaps,
  GAP_SIGNS,
  GAP_STATES,
  isWhole,
  type Overview,
  SEVERITIES,
  type Severity,
} from '../totals.ts';
import { GapTag, SeverityLabel } from './counts.tsx';
import { FilterContext } from './page.tsx';

// Draws clusters by policies. The grid is one tab stop, and the arrow keys move within it.

type Policy = Pick<Overview['policies'][number], 'id' | 'severity'>;

/** A cell with this many findings is drawn in the full colour of its severity, and so is any critical one. */
const MANY = 10;

/** A longer name of a cluster is drawn in two parts, and this many characters at its end are always shown. */
const LONG_NAME = 20;
const TAIL = 8;

function drawCell(cell: Cell, severity: Severity): { look: string; sign: string } {
  if (!cell) return { look: 'absent', sign: '' };
  if (cell.state) return { look: cell.state, sign: GAP_SIGNS[cell.state] };
  if (cell.findings === undefined) return { look: 'absent', sign: '' };
  if (cell.findings === 0) return cell.idle ? { look: 'idle', sign: '–' } : { look: 'clean', sign: '·' };
  const sign = abbreviateNumber(cell.findings);
  return {
    look: `found ${severity}${cell.findings >= MANY || severity === 'critical' ? ' many' : ''}${sign.length > 2 ? ' long' : ''}`,
    sign,
  };
}

function renderRow(
  { id, total, cells }: Overview['clusters'][number],
  policies: Policy[],
  filter: Filter,
): JSX.Element {
  const { name, namespace, severity, category } = filter;
  const count = total.findings > 0 || isWhole(total) ? formatNumber(total.findings) : '';
  const isLong = id.length > LONG_NAME;
  const facts = [count && `${count} findings`, describeGaps(total)].filter(Boolean).join(', ');
  return (
    <tr key={id}>
      <th scope="row">
        <a
          href={formatUrl(formatPath('clusters', id), { name, namespace, severity, category })}
          tabIndex={-1}
          title={`${id}: ${facts}`}
          aria-label={`${id}: ${facts}`}
        >
          {/* Long names often differ only at their end, so it is the middle that gives way. */}
          <span>{isLong ? id.slice(0, -TAIL) : id}</span>
          {isLong && <span class="tail">{id.slice(-TAIL)}</span>} <b>{isWhole(total) ? count : `${count}?`}</b>
        </a>
      </th>
      {policies.map((policy, at) => {
        const cell = cells[at] ?? null;
        const { look, sign } = drawCell(cell, policy.severity);
        const text = `${shortenId(policy.id)} (${policy.severity}) on ${id}: ${describeCell(cell)}`;
        const href = formatUrl(formatPath('policies', policy.id), { cluster: cell ? id : undefined, namespace });
        return (
          <td key={policy.id}>
            <a class={`cell ${look}`} href={href} tabIndex={-1} title={text} aria-label={text} data-sign={sign} />
          </td>
        );
      })}
    </tr>
  );
}

const STEPS: Record<string, [rows: number, columns: number]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  PageUp: [-10, 0],
  PageDown: [10, 0],
  Home: [0, -Infinity],
  End: [0, Infinity],
};

function moveFocus(event: JSX.TargetedKeyboardEvent<HTMLTableElement>): void {
  const [step, cell] = [STEPS[event.key], (event.target as Element).closest<HTMLTableCellElement>('td, th')];
  if (!step || !cell || event.altKey || event.metaKey) return;
  event.preventDefault();
  const pick = <Item,>(items: ArrayLike<Item>, at: number): Item | undefined =>
    items[Math.max(0, Math.min(items.length - 1, at))];
  const row = pick(event.currentTarget.rows, (cell.parentElement as HTMLTableRowElement).rowIndex + step[0]);
  if (row)
    pick(row.cells, cell.cellIndex + step[1])
      ?.querySelector('a')
      ?.focus();
}

function Legend(): JSX.Element {
  const plain = [
    ['found medium', '3', 'Findings'],
    ['found medium many', '12', `${MANY} or more, or critical`],
    ['clean', '·', 'No findings'],
    ['idle', '–', 'No object to judge'],
    ['absent', '', 'No result'],
  ];
  return (
    <div class="legend">
      <p>
        {SEVERITIES.map((severity) => (
          <SeverityLabel key={severity} severity={severity} />
        ))}
      </p>
      <p>
        {plain.map(([look, sign, meaning]) => (
          <span key={look} class="state">
            <span class={`cell ${look}`} aria-hidden="true" data-sign={sign} />
            {meaning}
          </span>
        ))}
      </p>
      <p>
        {GAP_STATES.map((state) => (
          <GapTag key={state} state={state} />
        ))}
      </p>
    </div>
  );
}

function Readout({ table }: { table: { current: HTMLTableElement | null } }): JSX.Element {
  const [link, setLink] = useState<HTMLAnchorElement | null>();
  useLayoutEffect(() => {
    const point = ({ target }: Event): void => setLink((target as Element).closest('a'));
    const leave = (): void => setLink(table.current?.querySelector<HTMLAnchorElement>('a:focus'));
    for (const type of ['focusin', 'pointerover']) table.current?.addEventListener(type, point);
    for (const type of ['focusout', 'pointerleave']) table.current?.addEventListener(type, leave);
  }, [table]);
  // The text is read from the cell after each refresh, so that it never tells of an earlier answer.
  const [text, setText] = useState('');
  useLayoutEffect(() => setText(link?.isConnected ? link.title : ''));
  return (
    <p class={text ? 'readout pointed' : 'readout'} aria-hidden="true">
      {text || 'Point at a cell, or use the arrow keys. A click or Enter opens it.'}
    </p>
  );
}

export function Grid({ overview: { policies, clusters } }: { overview: Overview }): JSX.Element {
  const filter = useContext(FilterContext);
  const table = useRef<HTMLTableElement>(null);
  const stop = useRef<HTMLElement | null | undefined>();
  const hadFocus = stop.current === document.activeElement;

  function moveStop(link: HTMLElement | null | undefined): void {
    if (stop.current) stop.current.tabIndex = -1;
    stop.current = link;
    if (link) link.tabIndex = 0;
  }

  // A refresh may sort the rows and columns anew, and an element that moves loses the focus.
  useLayoutEffect(() => {
    if (!stop.current?.isConnected) moveStop(table.current?.querySelector<HTMLElement>('tbody a'));
    if (hadFocus) stop.current?.focus({ preventScroll: true });
  });

  const [fits, setFits] = useState(false);
  useLayoutEffect(() => {
    const inner = table.current as HTMLElement;
    const outer = inner.parentElement as HTMLElement;
    const observer = new ResizeObserver(() => setFits(inner.offsetWidth <= outer.offsetWidth));
    for (const element of [inner, outer]) observer.observe(element);
    return () => observer.disconnect();
  }, []);

  // Thousands of cells are drawn again only if an answer has changed.
  const rows = useMemo(
    () => clusters.map((cluster) => renderRow(cluster, policies, filter)),
    [clusters, policies, JSON.stringify(filter)],
  );
  const { cluster, namespace, selector } = filter;
  return (
    <>
      <Legend />
      <div
        class={`grid${fits ? ' fits' : ''}${policies.length > 24 ? ' dense' : ''}${policies.length <= 12 ? ' sparse' : ''}${clusters.length > 16 ? ' tall' : ''}`}
        style={{ '--columns': String(policies.length) }}
      >
        <table
          ref={table}
          role="grid"
          aria-label="Findings of each policy on each cluster"
          aria-readonly="true"
          onKeyDown={moveFocus}
          onFocusIn={({ target }) => moveStop(target as HTMLElement)}
        >
          <thead>
            <tr>
              <th scope="col">
                <a href={formatUrl('/clusters', filter)} tabIndex={-1}>
                  <span>Cluster</span> <b>Findings</b>
                </a>
              </th>
              {policies.map(({ id, severity }) => (
                <th key={id} scope="col" class={severity}>
                  <a
                    href={formatUrl(formatPath('policies', id), { cluster, namespace, selector })}
                    tabIndex={-1}
                    title={`${shortenId(id)} (${severity})`}
                  >
                    {shortenId(id)}
                  </a>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>{rows}</tbody>
        </table>
      </div>
      <Readout table={table} />
    </>
  );
}
