import type { JSX } from 'preact';
import type { Answer, Parameters } from '../api.ts';
import { formatCluster, formatMoment, formatNumber, formatObject, formatOutcomes } from '../format.ts';
import { useParameters } from '../navigation.ts';
import { useView } from '../polling.ts';
import { ClusterLink } from './links.tsx';
import { Loaded } from './loaded.tsx';
import { Card } from './page.tsx';
import { CsvButton, Pager, Table } from './table.tsx';
import { Outcome } from './writers.tsx';

// Lists what each run of an Action did to which object.

type Run = Answer<'history'>['runs'][number];

function RunItems({ run: { items, outcomeCounts, reason, failureMessage } }: { run: Run }): JSX.Element {
  const count = Object.values(outcomeCounts).reduce((sum, it) => sum + it, 0);
  return (
    <>
      {failureMessage && <p>{[reason, failureMessage].filter(Boolean).join(': ')}</p>}
      {items.length === 0 ? (
        <span class="muted">{formatOutcomes(outcomeCounts)}</span>
      ) : (
        <details>
          <summary>{formatOutcomes(outcomeCounts)}</summary>
          <ul class="objects">
            {items.map((item) => (
              <li>
                <Outcome outcome={item.outcome} /> <b>{formatObject(item)}</b> {item.message ?? item.reason}
              </li>
            ))}
            {count > items.length && (
              <li class="muted">
                and {formatNumber(count - items.length)} more, which <code>moonsieve history</code> lists
              </li>
            )}
          </ul>
        </details>
      )}
    </>
  );
}

export function HistoryCard({ filter }: { filter: Parameters<'history'> }): JSX.Element {
  const view = useView('history', { ...filter, cursor: useParameters(['runs']).runs, objects: '50' });
  const runs = view.data?.runs;
  const header = ['time', 'cluster', 'id', 'actionType', 'outcome', 'objects', 'message'];
  const listRows = (): (string | undefined)[][] =>
    runs?.map((it) => [
      it.time,
      formatCluster(it.cluster),
      it.id,
      it.actionType,
      it.outcome,
      formatOutcomes(it.outcomeCounts),
      it.failureMessage,
    ]) ?? [];
  return (
    <Card
      title="History"
      note="the newest first"
      tools={runs && <CsvButton name="runs" header={header} listRows={listRows} />}
    >
      <Loaded view={view}>
        {({ runs, next }) => (
          <>
            {runs.length === 0 ? (
              <p class="muted">{next ? 'This page has no runs.' : 'No run is recorded.'}</p>
            ) : (
              <Table
                rows={runs}
                identify={({ id, cluster }) => `${id} ${formatCluster(cluster)}`}
                columns={[
                  {
                    title: 'Time',
                    render: ({ time }) => (
                      <time dateTime={time} title={time}>
                        {formatMoment(time)}
                      </time>
                    ),
                  },
                  {
                    title: 'Cluster',
                    class: 'name',
                    render: ({ cluster }) => <ClusterLink id={formatCluster(cluster)} />,
                  },
                  { title: 'Type', render: ({ actionType }) => actionType },
                  { title: 'Outcome', render: ({ outcome }) => <Outcome outcome={outcome} /> },
                  { title: 'Objects', class: 'text', render: (run) => <RunItems run={run} /> },
                ]}
              />
            )}
            <Pager next={next} parameter="runs" />
          </>
        )}
      </Loaded>
    </Card>
  );
}
