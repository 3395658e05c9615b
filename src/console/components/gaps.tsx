import type { JSX } from 'preact';
import { useContext } from 'preact/hooks';
import { shortenId } from '../addresses.ts';
import { type Answer, formatUrl } from '../api.ts';
import { formatNumber, formatObject, formatQuantity } from '../format.ts';
import { useView } from '../polling.ts';
import { countGaps, describeGaps, type Total } from '../totals.ts';
import { GapTag } from './counts.tsx';
import { ClusterLink, DefinitionLink, guessType } from './links.tsx';
import { Loaded } from './loaded.tsx';
import { Dash, FilterContext } from './page.tsx';
import { Table } from './table.tsx';

// Shows what keeps a page from being the whole and current answer.

export type Gap = Answer<'gaps'>['gaps'][number];

const CAUSES_SHOWN = 3;

/** A cluster that is down is then named once, and not once for each policy. Times would make each message differ. */
function groupByCause(gaps: readonly Gap[]): [Gap, ...Gap[]][] {
  const causes = new Map<string, [Gap, ...Gap[]]>();
  for (const gap of gaps) {
    const message = gap.message.replace(/, at \d{4}-[\d-]+T[\d:.]+Z/, '');
    const cause = causes.get(message);
    if (cause) cause.push(gap);
    else causes.set(message, [{ ...gap, message }]);
  }
  return [...causes.values()];
}

function Cause({ gaps }: { gaps: [Gap, ...Gap[]] }): JSX.Element {
  const [{ state, policy, message }] = gaps;
  const policies = new Set(gaps.map((gap) => gap.policy));
  const clusters = [...new Set(gaps.flatMap(({ cluster }) => cluster ?? []))];
  return (
    <li>
      <GapTag state={state} />
      <p>
        <b>
          {policies.size > 1 ? (
            `${policies.size} ${guessType(policy) === 'Selection' ? 'policies' : 'definitions'}`
          ) : (
            <DefinitionLink id={policy} type={guessType(policy)} />
          )}
          {clusters.slice(0, 3).map((id, at) => (
            <span key={id}>
              {at === 0 ? ' on ' : ', '}
              <ClusterLink id={id} />
            </span>
          ))}
          {clusters.length > 3 && ` and ${clusters.length - 3} more`}
        </b>{' '}
        {message}
      </p>
    </li>
  );
}

function Causes(): JSX.Element {
  const filter = useContext(FilterContext);
  // These are the causes of the total above them, which counts every state, and SyncSets and Actions only on their own pages.
  const view = useView('gaps', {
    ...filter,
    state: undefined,
    type: filter.name ? undefined : 'Selection',
    limit: '200',
  });
  return (
    <Loaded view={view}>
      {({ gaps, count }) => {
        const causes = groupByCause(gaps);
        const rest = count - causes.slice(0, CAUSES_SHOWN).flat().length;
        return (
          <ul class="causes">
            {causes.slice(0, CAUSES_SHOWN).map((cause) => (
              <Cause key={cause[0].message} gaps={cause} />
            ))}
            {rest > 0 && <li class="rest">and {formatQuantity(rest, 'more result')}</li>}
          </ul>
        );
      }}
    </Loaded>
  );
}

/** It stands first on a page, and is absent if every answer is whole and current. */
export function GapsBox({ total }: { total: Total }): JSX.Element | null {
  const filter = useContext(FilterContext);
  if (countGaps(total) === 0) return null;
  return (
    <section class="gaps" aria-label="Gaps">
      <div class="card-heading">
        <h2>This view is incomplete</h2>
        <p>
          <b>{describeGaps(total)}</b>
          {total.results >= countGaps(total) && ` of ${formatQuantity(total.results, 'result')}`}. What is shown may be
          incomplete, or out of date.
        </p>
        <a class="tools" href={formatUrl('/gaps', { ...filter, state: undefined })}>
          See every gap
        </a>
      </div>
      <Causes />
    </section>
  );
}

export function ScriptErrors({ errors, count }: { errors: Gap['errors']; count: number }): JSX.Element | null {
  if (errors.length === 0) return null;
  return (
    <ul class="errors">
      {errors.map(({ file, line, message, ...object }) => (
        <li>
          <b>{line === undefined ? file : `${file}:${line}`}</b> {message}{' '}
          {object.name && <span class="muted">({formatObject(object)})</span>}
        </li>
      ))}
      {count > errors.length && <li class="muted">and {formatNumber(count - errors.length)} more</li>}
    </ul>
  );
}

export function GapTable({ gaps, hasPolicy = true }: { gaps: Gap[]; hasPolicy?: boolean }): JSX.Element {
  return (
    <Table
      rows={gaps}
      identify={({ policy, cluster }) => JSON.stringify([policy, cluster])}
      shown={hasPolicy ? undefined : 5}
      columns={[
        hasPolicy && {
          title: 'Definition',
          class: 'name',
          render: ({ policy }) => <DefinitionLink id={policy} type={guessType(policy)} />,
        },
        {
          title: 'Cluster',
          class: 'name',
          render: ({ cluster }) => (cluster ? <ClusterLink id={cluster} /> : <Dash meaning="no cluster" />),
        },
        { title: 'State', render: ({ state }) => <GapTag state={state} /> },
        {
          title: 'Cause',
          class: hasPolicy ? 'text long' : 'text cause',
          render: ({ message, errors, errorCount }) => (
            <>
              {hasPolicy && message}
              <ScriptErrors errors={errors} count={errorCount} />
            </>
          ),
        },
      ]}
    />
  );
}

export const GAP_CSV_HEADER = ['policy', 'cluster', 'state', 'reason', 'message'];

export function listGapCells({ policy, cluster, state, reason, message }: Gap): (string | undefined)[] {
  return [shortenId(policy), cluster, state, reason, message];
}
