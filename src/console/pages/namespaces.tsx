import type { JSX } from 'preact';
import { FILTER_KEYS } from '../addresses.ts';
import { Summary } from '../components/counts.tsx';
import { FilterBar } from '../components/filter-bar.tsx';
import { FindingsCard } from '../components/findings.tsx';
import { ClusterTable, NamespaceTable, PolicyTable, WithGaps } from '../components/overview.tsx';
import { Card, Page } from '../components/page.tsx';
import { CsvButton } from '../components/table.tsx';
import { TrendCard } from '../components/trend-chart.tsx';
import { formatNumber } from '../format.ts';
import { useParameters } from '../navigation.ts';
import { useView } from '../polling.ts';
import { isWhole, listTotalCells, type Overview, TOTAL_CSV_HEADER } from '../totals.ts';
import { describeClusterPage } from './fleet.tsx';

function describeNamespaces({ namespaces, namespaceCount }: Overview): string {
  if (namespaces.length === namespaceCount) return 'the worst first';
  return `the worst ${namespaces.length} of ${formatNumber(namespaceCount)}`;
}

export function NamespacesPage(): JSX.Element {
  const filter = useParameters(FILTER_KEYS);
  const view = useView('overview', { ...filter, limit: '1' });
  return (
    <Page title="Namespaces" time={view.data?.time} filter={filter}>
      <FilterBar keys={FILTER_KEYS} />
      <WithGaps view={view}>
        {(overview) => (
          <Card
            title="Findings by namespace"
            note={describeNamespaces(overview)}
            tools={
              <CsvButton
                name="namespaces"
                header={['namespace', ...TOTAL_CSV_HEADER]}
                listRows={() => overview.namespaces.map(({ name, total }) => [name, ...listTotalCells(total)])}
              />
            }
          >
            <NamespaceTable overview={overview} />
          </Card>
        )}
      </WithGaps>
    </Page>
  );
}

const NAMESPACE_KEYS = FILTER_KEYS.filter((key) => key !== 'namespace');

export function NamespacePage({ id }: { id: string }): JSX.Element {
  const filter = { ...useParameters(NAMESPACE_KEYS), namespace: id };
  const view = useView('overview', filter);
  return (
    <Page title={id} kind="Namespace" time={view.data?.time} filter={filter}>
      <FilterBar keys={NAMESPACE_KEYS} />
      <WithGaps view={view} hasWriters>
        {(overview) => (
          <>
            {overview.namespaceCount === 0 && isWhole(overview.total) && (
              <p class="scope">A namespace that does not exist has no findings either, so check its spelling.</p>
            )}
            <div class="pair">
              <Summary overview={overview} />
              <TrendCard />
            </div>
            <div class="pair">
              <Card title="By policy">
                <PolicyTable overview={overview} />
              </Card>
              <Card title="By cluster" note={describeClusterPage(overview)}>
                <ClusterTable overview={overview} isShort />
              </Card>
            </div>
            <FindingsCard total={overview.total} subject="namespace" />
          </>
        )}
      </WithGaps>
    </Page>
  );
}
