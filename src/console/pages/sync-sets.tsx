import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Parameters } from '../api.ts';
import { ResultStates } from '../components/counts.tsx';
import { NamespaceLink } from '../components/links.tsx';
import { Loaded } from '../components/loaded.tsx';
import { Card, Dash, Facts, Prose, When } from '../components/page.tsx';
import { CsvButton, OBJECT_COLUMN, Pager, Table } from '../components/table.tsx';
import {
  type DefinitionRow,
  describeResult,
  Outcome,
  type Result,
  ResultStatus,
  WriterList,
  WriterPage,
} from '../components/writers.tsx';
import { formatCluster, formatNumber, formatObject, formatQuantity } from '../format.ts';
import { useParameters } from '../navigation.ts';
import { useView } from '../polling.ts';
import { countGaps } from '../totals.ts';

type Entry = NonNullable<Result['inventory']>[number];

/** A SyncSet that has not run everywhere may track more than is known. */
function countObjects({ objects, total }: DefinitionRow): number | undefined {
  return objects === 0 && countGaps(total) > 0 ? undefined : objects;
}

function ObjectCount({ definition }: { definition: DefinitionRow }): JSX.Element {
  const count = countObjects(definition);
  return count === undefined ? <Dash meaning="unknown" /> : <>{formatNumber(count)}</>;
}

export function SyncSetsPage(): JSX.Element {
  return (
    <WriterList
      type="SyncSet"
      purpose="A SyncSet keeps objects in place on its clusters."
      columns={[{ title: 'Objects', class: 'number', render: (definition) => <ObjectCount definition={definition} /> }]}
      csv={{ objects: countObjects }}
    />
  );
}

function InventoryTable({ entries }: { entries: Entry[] }): JSX.Element {
  return (
    <Table
      rows={entries}
      identify={(entry) => `${entry.group} ${formatObject(entry)}`}
      shown={50}
      columns={[
        OBJECT_COLUMN,
        { title: 'Namespace', class: 'name', render: ({ namespace }) => <NamespaceLink name={namespace} /> },
        { title: 'Strategy', render: ({ strategy }) => strategy },
        { title: 'Write', render: ({ actuation }) => <Outcome outcome={actuation} /> },
        { title: 'Readiness', render: ({ reconcile }) => <Outcome outcome={reconcile} /> },
        { title: 'Message', class: 'text', render: ({ message }) => message },
      ]}
    />
  );
}

function Inventory({ result, startsOpen }: { result: Result; startsOpen: boolean }): JSX.Element {
  const { inventory, localInventory = [], lastSuccessTime } = result;
  const [isOpen, setIsOpen] = useState(startsOpen);
  const cluster = formatCluster(result.cluster);
  return (
    <details class="inventory" open={isOpen} onToggle={(event) => setIsOpen(event.currentTarget.open)}>
      <summary>
        <b>{cluster}</b> <ResultStatus result={result} />{' '}
        <span class="muted">
          {inventory?.length || result.status === 'Provisioned'
            ? formatQuantity(inventory?.length ?? 0, 'object')
            : 'no inventory yet'}
          {lastSuccessTime && (
            <>
              , last synced <When time={lastSuccessTime} />
            </>
          )}
        </span>
      </summary>
      {isOpen && (
        <div>
          {describeResult(result) && <p>{describeResult(result)}</p>}
          {inventory && inventory.length > 0 && <InventoryTable entries={inventory} />}
          {localInventory.length > 0 && (
            <>
              <h3>In the management cluster</h3>
              <InventoryTable entries={localInventory} />
            </>
          )}
        </div>
      )}
    </details>
  );
}

const CSV_HEADER = [
  'cluster',
  'status',
  'overdue',
  'place',
  'kind',
  'namespace',
  'name',
  'strategy',
  'actuation',
  'reconcile',
  'message',
];

/** A cluster without an inventory gets a row too, so that its failure is in the file. */
function listInventoryRows(result: Result): (string | undefined)[][] {
  const start = [formatCluster(result.cluster), result.status, String(result.overdue ?? false)];
  const rows = Object.entries({ cluster: result.inventory, management: result.localInventory }).flatMap(
    ([place, entries = []]) =>
      entries.map((it) => [
        ...start,
        place,
        it.kind,
        it.namespace,
        it.name,
        it.strategy,
        it.actuation,
        it.reconcile,
        it.message,
      ]),
  );
  return rows.length > 0 ? rows : [[...start, ...Array<string>(7).fill(''), describeResult(result)]];
}

function Inventories({ filter }: { filter: Parameters<'results'> }): JSX.Element {
  const view = useView('results', { ...filter, ...useParameters(['cursor']), limit: '50' });
  const { data } = view;
  return (
    <Card
      title="Inventory by cluster"
      tools={
        data && (
          <CsvButton name="inventories" header={CSV_HEADER} listRows={() => data.results.flatMap(listInventoryRows)} />
        )
      }
    >
      <Loaded view={view}>
        {({ results, next }) => (
          <>
            {results.length === 0 && <p class="muted">It has no result here.</p>}
            {results.map((result, at) => (
              <Inventory
                key={formatCluster(result.cluster)}
                result={result}
                startsOpen={at === 0 || result.status === 'Failed'}
              />
            ))}
            <Pager next={next} />
          </>
        )}
      </Loaded>
    </Card>
  );
}

export function SyncSetPage({ id }: { id: string }): JSX.Element {
  return (
    <WriterPage id={id} type="SyncSet">
      {(definition, filter) => (
        <>
          <Card title="Summary">
            {definition.description && <Prose text={definition.description} />}
            <Facts
              facts={{
                Clusters: formatNumber(definition.total.results),
                Objects: <ObjectCount definition={definition} />,
                Results: <ResultStates total={definition.total} good="Provisioned" />,
              }}
            />
          </Card>
          <Inventories filter={filter} />
        </>
      )}
    </WriterPage>
  );
}
