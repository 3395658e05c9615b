import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Parameters } from '../api.ts';
import { GapTag, Good } from '../components/counts.tsx';
import { FilterBar } from '../components/filter-bar.tsx';
import { ClusterLink, DefinitionLink, guessType } from '../components/links.tsx';
import { Problem } from '../components/loaded.tsx';
import { Card, Empty, Page, When } from '../components/page.tsx';
import { CsvButton, Table } from '../components/table.tsx';
import { Outcome } from '../components/writers.tsx';
import { type FeedEvent, MAX_EVENTS, useFeed } from '../feed.ts';
import { formatCluster, formatNumber, formatObject } from '../format.ts';
import { useParameters } from '../navigation.ts';

const CHANGES = ['added', 'removed', 'changed'] as const;

const formatId = ({ kind, namespace, name }: FeedEvent): string => [kind, namespace, name].filter(Boolean).join('/');

const countChanges = (event: FeedEvent, change: (typeof CHANGES)[number]): number =>
  event[change].length + (event.omitted?.[change] ?? 0);

function EventType({ event: { type, initial, partial } }: { event: FeedEvent }): JSX.Element {
  if (type === 'Failed') return <GapTag state="Failed" />;
  if (type === 'Recovered') return <Good>Recovered</Good>;
  return (
    <span class="states">
      {initial ? 'First answer' : type} {partial && <GapTag state="Partial" />}
    </span>
  );
}

function EventDetails({ event }: { event: FeedEvent }): JSX.Element {
  const { reason, failureMessage, action, omitted } = event;
  const lines = [
    ...CHANGES.flatMap((change) =>
      event[change].map((match) => (
        <li>
          <span class={`change ${change}`}>{change}</span> <b>{formatObject(match)}</b>{' '}
          <span class="muted">{match.message}</span>
        </li>
      )),
    ),
    ...(action?.items ?? []).map((item) => (
      <li>
        <Outcome outcome={item.outcome} /> {action?.actionType} <b>{formatObject(item)}</b>{' '}
        <span class="muted">{item.message}</span>
      </li>
    )),
  ];
  const rest = Object.values(omitted ?? {}).reduce((sum, count) => sum + count, 0);
  const list = (
    <ul class="objects">
      {lines}
      {rest > 0 && <li class="muted">and {formatNumber(rest)} more</li>}
    </ul>
  );
  const counts = CHANGES.flatMap((it) =>
    countChanges(event, it) > 0 ? `${formatNumber(countChanges(event, it))} ${it}` : [],
  );
  return (
    <>
      {failureMessage || reason ? <p>{[reason, failureMessage].filter(Boolean).join(': ')}</p> : null}
      {lines.length + rest > 3 ? (
        <details>
          <summary>{counts.join(', ') || `${formatNumber(lines.length + rest)} objects`}</summary>
          {list}
        </details>
      ) : (
        lines.length > 0 && list
      )}
    </>
  );
}

function Events({ parameters }: { parameters: Parameters<'events'> }): JSX.Element {
  const [isPaused, setIsPaused] = useState(false);
  const { events, isLive, hasSkipped, failure } = useFeed(parameters, isPaused);
  const header = ['time', 'type', 'definition', 'cluster', ...CHANGES, 'reason', 'message'];
  const listRows = (): (string | number | undefined)[][] =>
    events.map((it) => [
      it.time,
      it.type,
      formatId(it),
      formatCluster(it.cluster),
      ...CHANGES.map((change) => countChanges(it, change)),
      it.reason,
      it.failureMessage,
    ]);
  const state = (
    <span role="status">
      {isLive ? <Good>Live</Good> : <span class="tag gap">{isPaused ? 'paused' : 'not connected'}</span>}
    </span>
  );
  const tools = (
    <>
      <button type="button" onClick={() => setIsPaused(!isPaused)}>
        {isPaused ? 'Resume' : 'Pause'}
      </button>
      <CsvButton name="events" header={header} listRows={listRows} />
    </>
  );
  return (
    <>
      {failure && <Problem failure={failure} />}
      {hasSkipped && (
        <p class="notice">
          The feed no longer reaches back that far, so it goes on from now. Earlier events are missing here.
        </p>
      )}
      <Card title="Changes to results" note={state} tools={tools}>
        {events.length === 0 && isLive && (
          <Empty title="No events yet" command="moonsieve submit recommended --cluster NAME">
            An event appears here as soon as a result changes, such as after a submit.
          </Empty>
        )}
        {events.length > 0 && (
          <Table
            rows={events}
            identify={({ cursor }) => cursor}
            columns={[
              { title: 'Time', render: ({ time }) => <When time={time} /> },
              { title: 'Event', render: (event) => <EventType event={event} /> },
              {
                title: 'Definition',
                class: 'name',
                render: (event) => <DefinitionLink id={formatId(event)} type={guessType(formatId(event))} />,
              },
              { title: 'Cluster', class: 'name', render: ({ cluster }) => <ClusterLink id={formatCluster(cluster)} /> },
              { title: 'Objects', class: 'text long', render: (event) => <EventDetails event={event} /> },
            ]}
          />
        )}
        {events.length === MAX_EVENTS && (
          <p class="note">
            These are the newest {MAX_EVENTS} events. <code>moonsieve events</code> prints them all.
          </p>
        )}
      </Card>
    </>
  );
}

const KEYS = ['name', 'cluster', 'namespace', 'since'] as const;

export function FeedPage(): JSX.Element {
  const { since = '15m', ...filter } = useParameters(KEYS);
  const parameters = { ...filter, since };
  return (
    <Page title="Feed" filter={filter}>
      <FilterBar keys={KEYS} nameLabel="Definition" />
      <Events key={JSON.stringify(parameters)} parameters={parameters} />
    </Page>
  );
}
