import type { JSX } from 'preact';
import { FILTER_KEYS } from '../addresses.ts';
import { ResultStates, Summary } from '../components/counts.tsx';
import { FilterBar } from '../components/filter-bar.tsx';
import { FindingsCard } from '../components/findings.tsx';
import { DefinitionLink } from '../components/links.tsx';
import { Problem } from '../components/loaded.tsx';
import { ClusterTable, Labels, NamespaceTable, PolicyTable, WithGaps } from '../components/overview.tsx';
import { Card, Page } from '../components/page.tsx';
import { CsvButton, Pager, Table } from '../components/table.tsx';
import { useParameters } from '../navigation.ts';
import { useView } from '../polling.ts';
import { listTotalCells, TOTAL_CSV_HEADER } from '../totals.ts';
import { describeClusterPage } from './fleet.tsx';

export function ClustersPage(): JSX.Element {
  const { cursor, ...filter } = useParameters([...FILTER_KEYS, 'cursor']);
  const view = useView('overview', { ...filter, cursor, limit: '100' });
  return (
    <Page title="Clusters" time={view.data?.time} filter={filter}>
      <FilterBar keys={FILTER_KEYS} />
      <WithGaps view={view}>
        {(overview) => (
          <Card
            title="Findings by cluster"
            note={describeClusterPage(overview)}
            tools={
              <CsvButton
                name="clusters"
                header={['cluster', ...TOTAL_CSV_HEADER]}
                listRows={() => overview.clusters.map(({ id, total }) => [id, ...listTotalCells(total)])}
              />
            }
          >
            <ClusterTable overview={overview} />
            <Pager next={overview.next} />
          </Card>
        )}
      </WithGaps>
    </Page>
  );
}

function WritersCard({ cluster, namespace }: { cluster: string; namespace?: string }): JSX.Element | null {
  const { data, failure } = useView('definitions', { cluster, namespace });
  if (failure) return <Problem failure={failure} />;
  const writers = data?.definitions.filter(({ type }) => type !== 'Selection') ?? [];
  if (writers.length === 0) return null;
  return (
    <Card title="SyncSets and Actions">
      <Table
        rows={writers}
        identify={({ id }) => id}
        shown={8}
        columns={[
          { title: 'Name', class: 'name', render: ({ id, type }) => <DefinitionLink id={id} type={type} /> },
          { title: 'Kind', render: ({ kind }) => kind },
          { title: 'Result', render: ({ total }) => <ResultStates total={total} good="Provisioned" /> },
        ]}
      />
    </Card>
  );
}

const CLUSTER_KEYS = FILTER_KEYS.filter((key) => key !== 'cluster' && key !== 'selector');

export function ClusterPage({ id }: { id: string }): JSX.Element {
  const filter = { ...useParameters(CLUSTER_KEYS), cluster: id };
  const view = useView('overview', filter);
  const labels = view.data?.clusters.find((cluster) => cluster.id === id)?.labels;
  const writers = <WritersCard cluster={id} namespace={filter.namespace} />;
  return (
    <Page title={id} kind="Cluster" tags={labels && <Labels labels={labels} />} time={view.data?.time} filter={filter}>
      <FilterBar keys={CLUSTER_KEYS} />
      <WithGaps view={view} hasWriters>
        {(overview) => (
          <>
            <div class="pair">
              <Summary overview={overview} />
              {writers}
            </div>
            <div class="pair">
              <Card title="By policy">
                <PolicyTable overview={overview} />
              </Card>
              <Card title="By namespace">
                <NamespaceTable overview={overview} isShort />
              </Card>
            </div>
            <FindingsCard total={overview.total} subject="cluster" />
          </>
        )}
      </WithGaps>
      {view.data?.policies.length === 0 && writers}
    </Page>
  );
}
