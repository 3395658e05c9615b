import type { JSX } from 'preact';
import type { Answer } from '../api.ts';
import { Good } from '../components/counts.tsx';
import { Loaded } from '../components/loaded.tsx';
import { Card, Empty, Facts, Page, When } from '../components/page.tsx';
import { CsvButton, Table } from '../components/table.tsx';
import { formatNumber } from '../format.ts';
import { useView } from '../polling.ts';

type Workers = Answer<'workers'>;
type Worker = Workers['workers'][number];

const formatPool = (name?: string): string => name || '(default)';

function formatRights({ allowWrites, policyReports }: Worker): string {
  return ['read', allowWrites && 'write', policyReports && 'PolicyReports'].filter(Boolean).join(', ');
}

function WorkersCard({ workers }: Pick<Workers, 'workers'>): JSX.Element {
  const header = ['worker', 'version', 'pool', 'rights', 'started', 'lastSeen'];
  const listRows = (): (string | undefined)[][] =>
    workers.map((it) => [it.id, it.version, it.pool, formatRights(it), it.startTime, it.lastSeenTime]);
  return (
    <Card title="Living workers" tools={<CsvButton name="workers" header={header} listRows={listRows} />}>
      <Table
        rows={workers}
        identify={({ id }) => id}
        columns={[
          { title: 'Worker', class: 'name', render: ({ id }) => <b>{id}</b> },
          { title: 'Version', render: ({ version }) => version },
          { title: 'Pool', render: ({ pool }) => formatPool(pool) },
          { title: 'Rights', render: formatRights },
          {
            title: 'Runs',
            class: 'number',
            render: ({ jobs, concurrency }) => `${jobs.reconcile ?? 0} of ${concurrency}`,
          },
          { title: 'Selects', class: 'number', render: ({ jobs }) => jobs.select ?? 0 },
          { title: 'Writes', class: 'number', render: ({ jobs }) => jobs.write ?? 0 },
          { title: 'Watches', class: 'number', render: ({ jobs }) => jobs.watch ?? 0 },
          { title: 'Started', class: 'number', render: ({ startTime }) => <When time={startTime} /> },
          { title: 'Last seen', class: 'number', render: ({ lastSeenTime }) => <When time={lastSeenTime} /> },
        ]}
      />
    </Card>
  );
}

function PoolState({ name, clusters, workers }: Workers['pools'][number]): JSX.Element {
  if (workers > 0) return <Good>Served</Good>;
  if (clusters === 0) return <span class="muted">Unused</span>;
  return (
    <>
      <span class="tag gap">no worker</span> Start one with <code>moonsieve worker{name && ` --pool ${name}`}</code>
    </>
  );
}

export function WorkersPage(): JSX.Element {
  const view = useView('workers', {});
  return (
    <Page title="Workers" time={view.data?.time}>
      <Loaded view={view}>
        {({ workers, pools, overdueResults, staleResults }) => (
          <>
            {workers.length > 0 ? (
              <WorkersCard workers={workers} />
            ) : (
              <Empty title="No worker is alive" command="moonsieve worker --redis URL">
                No result is brought up to date until one runs, with the same Redis and prefix.
              </Empty>
            )}
            <div class="pair">
              <Card title="Pools">
                <Table
                  rows={pools}
                  identify={({ name }) => name}
                  columns={[
                    { title: 'Pool', class: 'name', render: ({ name }) => <b>{formatPool(name)}</b> },
                    { title: 'State', class: 'text long', render: (pool) => <PoolState {...pool} /> },
                    { title: 'Clusters', class: 'number', render: ({ clusters }) => formatNumber(clusters) },
                    { title: 'Workers', class: 'number', render: (pool) => formatNumber(pool.workers) },
                  ]}
                />
              </Card>
              <Card title="Results that are behind" tools={<a href="/gaps">See the gaps</a>}>
                <Facts facts={{ Overdue: formatNumber(overdueResults), Stale: formatNumber(staleResults) }} />
                <p class="note">
                  A result is overdue if no worker has confirmed it in time, and stale if its matches are those of an
                  earlier run.
                </p>
              </Card>
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}
