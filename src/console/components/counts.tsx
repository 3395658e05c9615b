import type { JSX } from 'preact';
import { useContext } from 'preact/hooks';
import { formatUrl } from '../api.ts';
import { formatNumber, formatQuantity } from '../format.ts';
import {
  countGaps,
  GAP_SIGNS,
  GAP_STATES,
  type GapState,
  isVacant,
  isWhole,
  type Overview,
  SEVERITIES,
  type Severity,
  type Total,
} from '../totals.ts';
import { Card, Dash, FilterContext } from './page.tsx';
import type { Column } from './table.tsx';

// Shows totals. Colour only repeats what a word or a sign says, and a total that a gap touches is never a plain number.

export function SeverityLabel({ severity }: { severity: Severity }): JSX.Element {
  return <span class={`severity ${severity}`}>{severity}</span>;
}

export function GapTag({ state, count }: { state: GapState; count?: number }): JSX.Element {
  return (
    <span class="state">
      <span class={`cell ${state}`} aria-hidden="true" data-sign={GAP_SIGNS[state]} />
      {count === undefined ? state : `${formatNumber(count)} ${state.toLowerCase()}`}
    </span>
  );
}

export function Good({ children }: { children: string }): JSX.Element {
  return <span class="good">{children}</span>;
}

/** Says whether the results of a total are whole and current. */
export function ResultStates({ total, good = 'Current' }: { total: Total; good?: string }): JSX.Element {
  if (isVacant(total)) return <Dash meaning="no result" />;
  if (countGaps(total) === 0) return <Good>{good}</Good>;
  return (
    <span class="states">
      {GAP_STATES.map(
        (state) => total.gaps[state] > 0 && <GapTag key={state} state={state} count={total.gaps[state]} />,
      )}
    </span>
  );
}

export function Count({ total }: { total: Total }): JSX.Element {
  if (isVacant(total)) return <Dash meaning="no result" />;
  if (isWhole(total)) return <b class={total.findings ? undefined : 'muted'}>{formatNumber(total.findings)}</b>;
  if (total.findings === 0) return <span class="tag gap">unknown</span>;
  return (
    <span class="incomplete">
      <span class="tag gap">incomplete</span> <b>{formatNumber(total.findings)}</b>
    </span>
  );
}

function Bar({ total, largest }: { total: Total; largest: number }): JSX.Element {
  return (
    <span class="bar">
      {SEVERITIES.map((severity) => {
        const count = total.findingsBySeverity[severity];
        return count > 0 && <span key={severity} class={severity} style={{ width: `${(count / largest) * 88}%` }} />;
      })}
      {countGaps(total) > 0 && <span class="open" />}
    </span>
  );
}

const findLargest = (totals: readonly Total[]): number => Math.max(1, ...totals.map(({ findings }) => findings));

export function listSeverityColumns(): Column<{ total: Total }>[] {
  return SEVERITIES.map((severity) => ({
    title: severity,
    class: 'number wide by-severity',
    render({ total }) {
      const count = total.findingsBySeverity[severity];
      const text = isWhole(total) ? formatNumber(count) : `${count ? formatNumber(count) : ''}?`;
      return isVacant(total) ? <Dash meaning="no result" /> : <span class={count ? undefined : 'muted'}>{text}</span>;
    },
  }));
}

/** Returns the columns for the number of findings, and for a bar that compares it with the other rows. */
export function listCountColumns(rows: readonly { total: Total }[]): Column<{ total: Total }>[] {
  const largest = findLargest(rows.map(({ total }) => total));
  return [
    { title: 'Findings', class: 'number', render: ({ total }) => <Count total={total} /> },
    { title: 'Share', class: 'chart wide', render: ({ total }) => <Bar total={total} largest={largest} /> },
  ];
}

/** The filter `state` shortens an overview's lists, and leaves its totals as they are. */
function describeTotal({ total, policies, clusterCount }: Overview, state: string | undefined): (string | false)[] {
  const withFindings = policies.filter((policy) => policy.total.findings > 0).length;
  return [
    state
      ? `In all ${formatQuantity(total.results, 'result')}, whatever their state`
      : `${formatQuantity(policies.length, 'policy', 'policies')} on ${formatQuantity(clusterCount, 'cluster')}`,
    !state &&
      total.findings > 0 &&
      `${formatQuantity(total.matches, 'match', 'matches')} of ${formatQuantity(withFindings, 'policy', 'policies')}`,
    total.findings === 0 && (isWhole(total) ? 'Every answer is whole and current' : 'Not everything was checked'),
    total.excepted > 0 && `${formatNumber(total.excepted)} excepted, and not counted`,
  ];
}

export function Summary({ overview }: { overview: Overview }): JSX.Element {
  const { total, bySeverity } = overview;
  const filter = useContext(FilterContext);
  const largest = findLargest(Object.values(bySeverity));
  const nothing = isWhole(total) ? 'No findings' : 'Unknown';
  return (
    <Card title="Findings by severity">
      <div class="summary">
        <div>
          <p class="figure">
            {total.findings > 0 ? <b>{formatNumber(total.findings)}</b> : <b class="words">{nothing}</b>}{' '}
            {total.findings > 0 && (total.findings === 1 ? 'finding' : 'findings')}{' '}
            {!isWhole(total) && <span class="tag gap">incomplete</span>}
          </p>
          <ul class="muted">{describeTotal(overview, filter.state).map((fact) => fact && <li>{fact}</li>)}</ul>
        </div>
        <ul class="severities">
          {SEVERITIES.map((severity) => (
            <li key={severity}>
              <a href={formatUrl('/findings', { ...filter, severity })}>
                <SeverityLabel severity={severity} />{' '}
                <span class="number">
                  <Count total={bySeverity[severity]} />
                </span>
                <Bar total={bySeverity[severity]} largest={largest} />
              </a>
            </li>
          ))}
        </ul>
      </div>
    </Card>
  );
}
