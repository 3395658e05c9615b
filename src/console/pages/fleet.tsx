import type { JSX } from 'preact';
import { FILTER_KEYS } from '../addresses.ts';
import { Summary } from '../components/counts.tsx';
import { FilterBar } from '../components/filter-bar.tsx';
import { FindingsCsvLink } from '../components/findings.tsx';
import { Grid } from '../components/grid.tsx';
import { NamespaceTable, PolicyTable, WithGaps } from '../components/overview.tsx';
import { Card, Page } from '../components/page.tsx';
import { Pager } from '../components/table.tsx';
import { TrendCard } from '../components/trend-chart.tsx';
import { formatNumber } from '../format.ts';
import { useParameters } from '../navigation.ts';
import { useView } from '../polling.ts';
import type { Overview } from '../totals.ts';

export function describeClusterPage({ clusters, clusterCount }: Overview): string {
  const part = clusters.length < clusterCount ? `${clusters.length} of ${formatNumber(clusterCount)} clusters, ` : '';
  return `${part}the worst first`;
}

export function FleetPage(): JSX.Element {
  const { cursor, ...filter } = useParameters([...FILTER_KEYS, 'cursor']);
  const view = useView('overview', { ...filter, cursor });
  return (
    <Page title="Fleet" time={view.data?.time} filter={filter} tools={view.data && <FindingsCsvLink />}>
      <FilterBar keys={FILTER_KEYS} />
      <WithGaps view={view} hasWriters>
        {(overview) => (
          <>
            <div class="pair">
              <Summary overview={overview} />
              <TrendCard />
            </div>
            <Card title="Clusters by policies" note={describeClusterPage(overview)}>
              {overview.clusters.length > 0 && <Grid overview={overview} />}
              <Pager next={overview.next} />
            </Card>
            <div class="pair">
              <Card title="Worst policies">
                <PolicyTable overview={overview} />
              </Card>
              <Card title="Worst namespaces">
                <NamespaceTable overview={overview} isShort />
              </Card>
            </div>
          </>
        )}
      </WithGaps>
    </Page>
  );
}
