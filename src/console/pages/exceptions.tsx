import type { JSX } from 'preact';
import type { Answer } from '../api.ts';
import { Good } from '../components/counts.tsx';
import { FilterBar } from '../components/filter-bar.tsx';
import { DefinitionLink, guessType } from '../components/links.tsx';
import { Loaded } from '../components/loaded.tsx';
import { Nothing } from '../components/overview.tsx';
import { Card, Page, When } from '../components/page.tsx';
import { CsvButton, Table } from '../components/table.tsx';
import { formatNumber, formatObject } from '../format.ts';
import { useParameters } from '../navigation.ts';
import { useView } from '../polling.ts';

type Exception = Answer<'exceptions'>['exceptions'][number];

const DEFINITIONS_SHOWN = 5;

/** In these states, a count of 0 does not mean that the Exception covers nothing. */
function countExcepted({ state, excepted }: Exception): number | undefined {
  return excepted === 0 && (state === 'Unknown' || state === 'Unreadable') ? undefined : excepted;
}

export function ExceptionTable({ exceptions }: { exceptions: Exception[] }): JSX.Element {
  return (
    <Table
      rows={exceptions}
      identify={formatObject}
      columns={[
        { title: 'Exception', class: 'name', render: (exception) => <b>{formatObject(exception)}</b> },
        {
          title: 'State',
          render: ({ state }) => (state === 'InUse' ? <Good>In use</Good> : <span class="tag gap">{state}</span>),
        },
        {
          title: 'Reason',
          class: 'text',
          render: ({ reason, message }) => (
            <>
              {reason} {message && <p class="muted">{message}</p>}
            </>
          ),
        },
        {
          title: 'Covers',
          class: 'name',
          render: ({ definitions }) => (
            <ul>
              {definitions.length === 0 && <li class="muted">nothing</li>}
              {definitions.slice(0, DEFINITIONS_SHOWN).map((id) => (
                <li key={id}>
                  <DefinitionLink id={id} type={guessType(id)} />
                </li>
              ))}
              {definitions.length > DEFINITIONS_SHOWN && (
                <li class="muted">and {definitions.length - DEFINITIONS_SHOWN} more</li>
              )}
            </ul>
          ),
        },
        {
          title: 'Excepted',
          class: 'number',
          render: (it) =>
            countExcepted(it) === undefined ? <span class="tag gap">unknown</span> : formatNumber(it.excepted),
        },
        { title: 'Ends', class: 'number', render: ({ until }) => <When time={until} otherwise="never" /> },
      ]}
    />
  );
}

const KEYS = ['name', 'cluster', 'namespace'] as const;

export function ExceptionsPage(): JSX.Element {
  const filter = useParameters(KEYS);
  const view = useView('exceptions', filter);
  // This is the smallest view that has the server's time.
  const time = useView('gaps', { limit: '1' }).data?.time;
  const header = ['exception', 'state', 'reason', 'until', 'definitions', 'excepted'];
  const listCells = (it: Exception): (string | number | undefined)[] => [
    formatObject(it),
    it.state,
    it.reason,
    it.until,
    it.definitions.join(' '),
    countExcepted(it),
  ];
  return (
    <Page title="Exceptions" time={time} filter={filter}>
      <FilterBar keys={KEYS} />
      <Loaded view={view}>
        {({ exceptions }) =>
          exceptions.length === 0 ? (
            <Nothing title="No Exceptions" command="moonsieve submit exception.yaml">
              An Exception takes some objects out of some policies' matches, for a stated reason.
            </Nothing>
          ) : (
            <Card
              title="All Exceptions"
              note={formatNumber(exceptions.length)}
              tools={<CsvButton name="exceptions" header={header} listRows={() => exceptions.map(listCells)} />}
            >
              <ExceptionTable exceptions={exceptions} />
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}
