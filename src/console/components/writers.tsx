import type { ComponentChildren, JSX } from 'preact';
import { FILTER_KEYS, type Filter, shortenId, toExactName } from '../addresses.ts';
import type { Answer } from '../api.ts';
import { formatNumber } from '../format.ts';
import { useParameters } from '../navigation.ts';
import { useView } from '../polling.ts';
import { GAP_STATES } from '../totals.ts';
import { GapTag, Good, ResultStates } from './counts.tsx';
import { FilterBar } from './filter-bar.tsx';
import { GapsBox } from './gaps.tsx';
import { DefinitionLink } from './links.tsx';
import { Loaded } from './loaded.tsx';
import { Nothing } from './overview.tsx';
import { Card, Page } from './page.tsx';
import { ScriptsCard, Warnings } from './scripts.tsx';
import { type Column, CsvButton, Table } from './table.tsx';

// These are the parts that the pages of SyncSets and of Actions share.

export type DefinitionRow = Answer<'definitions'>['definitions'][number];
export type Result = Answer<'results'>['results'][number];

const LIST_KEYS = FILTER_KEYS.filter((key) => ['cluster', 'namespace', 'selector'].includes(key));

const DETAIL_KEYS = ['cluster', 'namespace'] as const;

export function ResultStatus({ result: { status, overdue, partial } }: { result: Result }): JSX.Element {
  const isGood = status === 'Provisioned' && !overdue && !partial;
  return (
    <span class="states">
      {isGood && <Good>{status}</Good>}
      {status === 'Failed' && <GapTag state="Failed" />}
      {status === 'Provisioning' && <GapTag state="Pending" />}
      {status.startsWith('Remov') && <span class="tag">{status}</span>}
      {overdue && <GapTag state="Overdue" />}
      {partial && <GapTag state="Partial" />}
    </span>
  );
}

export function describeResult({ reason, failureMessage, conditions = [] }: Result): string {
  if (failureMessage) return [reason, failureMessage].filter(Boolean).join(': ');
  return [...new Set(conditions.map(({ message }) => message))].filter(Boolean).join('; ');
}

/** Shows what became of one object or one run. */
export function Outcome({ outcome }: { outcome: string }): JSX.Element {
  if (outcome === 'Succeeded') return <Good>{outcome}</Good>;
  if (outcome === 'Failed' || outcome === 'Pending') return <GapTag state={outcome} />;
  return <span class={outcome === 'Skipped' ? 'tag' : 'tag gap'}>{outcome}</span>;
}

interface WriterListProps {
  type: 'SyncSet' | 'Action';
  purpose: string;
  columns: Column<DefinitionRow>[];
  csv: Record<string, (row: DefinitionRow) => string | number | undefined>;
}

export function WriterList({ type, purpose, columns, csv }: WriterListProps): JSX.Element {
  const filter = useParameters(LIST_KEYS);
  const view = useView('definitions', { ...filter, type });
  const header = ['name', 'clusters', ...GAP_STATES.map((state) => state.toLowerCase()), ...Object.keys(csv)];
  const listCells = (row: DefinitionRow): (string | number | undefined)[] => [
    row.id,
    row.total.results,
    ...GAP_STATES.map((state) => row.total.gaps[state]),
    ...Object.values(csv).map((read) => read(row)),
  ];
  return (
    <Page title={`${type}s`} time={view.data?.time} filter={filter}>
      <FilterBar keys={LIST_KEYS} />
      <Loaded view={view}>
        {({ definitions }) =>
          definitions.length === 0 ? (
            <Nothing title={`No ${type}s`} command={`moonsieve submit ${type.toLowerCase()}.yaml --cluster NAME`}>
              {purpose}
            </Nothing>
          ) : (
            <Card
              title={`All ${type}s`}
              note={formatNumber(definitions.length)}
              tools={
                <CsvButton
                  name={`${type.toLowerCase()}s`}
                  header={header}
                  listRows={() => definitions.map(listCells)}
                />
              }
            >
              <Table
                rows={definitions}
                identify={({ id }) => id}
                columns={[
                  { title: type, class: 'name', render: ({ id }) => <DefinitionLink id={id} type={type} /> },
                  { title: 'Results', render: ({ total }) => <ResultStates total={total} good="Provisioned" /> },
                  { title: 'Clusters', class: 'number', render: ({ total }) => formatNumber(total.results) },
                  ...columns,
                ]}
              />
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}

interface WriterPageProps {
  id: string;
  type: 'SyncSet' | 'Action';
  children: (
    definition: Answer<'definition'>,
    filter: Pick<Filter, 'cluster' | 'namespace'> & { name: string },
  ) => ComponentChildren;
}

export function WriterPage({ id, type, children }: WriterPageProps): JSX.Element {
  const filter = { ...useParameters(DETAIL_KEYS), name: toExactName(id) };
  const view = useView('definition', filter);
  const gaps = useView('gaps', filter);
  return (
    <Page title={shortenId(id)} kind={type} time={view.data?.time} filter={filter}>
      <FilterBar keys={DETAIL_KEYS} />
      <Loaded view={view}>
        {(definition) => (
          <>
            <GapsBox total={definition.total} />
            {children(definition, filter)}
            <Warnings warnings={definition.warnings} />
            <ScriptsCard definition={definition} errors={gaps.data?.gaps.flatMap(({ errors }) => errors) ?? []} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
