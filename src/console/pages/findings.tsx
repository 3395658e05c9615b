import type { JSX } from 'preact';
import { FILTER_KEYS } from '../addresses.ts';
import { formatUrl } from '../api.ts';
import { FilterBar } from '../components/filter-bar.tsx';
import { FindingsCard } from '../components/findings.tsx';
import { GAP_CSV_HEADER, GapTable, listGapCells } from '../components/gaps.tsx';
import { Loaded } from '../components/loaded.tsx';
import { WithGaps } from '../components/overview.tsx';
import { Card, Empty, Page } from '../components/page.tsx';
import { CsvButton, Pager } from '../components/table.tsx';
import { formatQuantity } from '../format.ts';
import { useParameters } from '../navigation.ts';
import { useView } from '../polling.ts';

export function FindingsPage(): JSX.Element {
  const { q, ...filter } = useParameters([...FILTER_KEYS, 'q']);
  const view = useView('overview', { ...filter, limit: '1' });
  return (
    <Page title="Findings" time={view.data?.time} filter={filter}>
      <FilterBar keys={FILTER_KEYS} />
      <WithGaps view={view}>{({ total }) => <FindingsCard total={total} q={q} />}</WithGaps>
    </Page>
  );
}

export function GapsPage(): JSX.Element {
  const { cursor, ...filter } = useParameters([...FILTER_KEYS, 'cursor']);
  const view = useView('gaps', { ...filter, cursor, limit: '100' });
  return (
    <Page title="Gaps" time={view.data?.time} filter={filter}>
      <FilterBar keys={FILTER_KEYS} />
      <Loaded view={view}>
        {({ gaps, count, countInAnyState, next }) =>
          count === 0 && countInAnyState > 0 ? (
            <Empty title={`No result is ${filter.state?.toLowerCase()}`}>
              <a href={formatUrl('/gaps', { ...filter, state: undefined })}>
                See the {formatQuantity(countInAnyState, 'gap')} in other states
              </a>
            </Empty>
          ) : count === 0 ? (
            <Empty title="No gaps" command="moonsieve status">
              No result here is failed, overdue, pending or partial. This says the same in a terminal:
            </Empty>
          ) : (
            <Card
              title="Without a whole and current answer"
              note={formatQuantity(count, 'result')}
              tools={<CsvButton name="gaps" header={GAP_CSV_HEADER} listRows={() => gaps.map(listGapCells)} />}
            >
              <GapTable gaps={gaps} />
              <Pager next={next} />
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}
