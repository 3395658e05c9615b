import type { JSX } from 'preact';
import { useContext } from 'preact/hooks';
import { formatUrl, type Parameters } from '../api.ts';
import { GapTag, ResultStates } from '../components/counts.tsx';
import { HistoryCard } from '../components/history.tsx';
import { ClusterLink, NamespaceLink } from '../components/links.tsx';
import { Loaded } from '../components/loaded.tsx';
import { Card, Dash, Facts, FilterContext, Prose, SessionContext, When } from '../components/page.tsx';
import { CsvButton, OBJECT_COLUMN, Pager, Table } from '../components/table.tsx';
import {
  type DefinitionRow,
  describeResult,
  type Result,
  ResultStatus,
  WriterList,
  WriterPage,
} from '../components/writers.tsx';
import { formatCluster, formatMoment, formatNumber, formatObject } from '../format.ts';
import { useParameters } from '../navigation.ts';
import { useView } from '../polling.ts';

type Schedule = Result['schedule'];

/** A scheduled Action's last success is a selection, and not a run. */
const findLastRun = ({ schedule, lastSuccessTime }: DefinitionRow): string | undefined =>
  schedule ? schedule.lastRunTime : lastSuccessTime;

function Cron({ definition: { schedule } }: { definition: DefinitionRow }): JSX.Element {
  if (!schedule) return <>Once</>;
  return (
    <>
      <code>{schedule.cron}</code> <span class="muted">{schedule.timeZone}</span>
    </>
  );
}

function NextRun({ schedule }: { schedule: Schedule }): JSX.Element {
  return schedule?.suspended ? (
    <span class="tag">suspended</span>
  ) : (
    <When time={schedule?.nextRunTime} otherwise="none" past="due" />
  );
}

/** Over several clusters, the server counts what waits only if the view has every namespace. */
function TotalWaiting({ definition: { schedule, total } }: { definition: DefinitionRow }): JSX.Element {
  const [session, { namespace }] = [useContext(SessionContext), useContext(FilterContext)];
  if (schedule && (session?.namespaces || namespace)) return <span class="muted">see each cluster</span>;
  return <WaitingCount schedule={schedule} isOld={total.gaps.Overdue > 0} />;
}

function WaitingCount({ schedule, isOld }: { schedule: Schedule; isOld?: boolean }): JSX.Element {
  if (!schedule) return <Dash meaning="it has no schedule" />;
  if (schedule.waitingCount === undefined || (isOld && !schedule.waitingCount))
    return <span class="tag gap">unknown</span>;
  return (
    <>
      {isOld && <span class="tag gap">old</span>} {formatNumber(schedule.waitingCount)}
    </>
  );
}

export function ActionsPage(): JSX.Element {
  return (
    <WriterList
      type="Action"
      purpose="An Action writes to each of its clusters, once or on a schedule."
      columns={[
        { title: 'Does', render: ({ actionType }) => actionType },
        { title: 'Schedule', render: (definition) => <Cron definition={definition} /> },
        {
          title: 'Last run',
          class: 'number',
          render: (definition) => <When time={findLastRun(definition)} otherwise="none is known" />,
        },
        { title: 'Next run', class: 'number', render: ({ schedule }) => <NextRun schedule={schedule} /> },
        {
          title: 'Waiting',
          class: 'number',
          render: (definition) => <TotalWaiting definition={definition} />,
        },
      ]}
      csv={{
        schedule: ({ schedule }) => schedule?.cron,
        does: ({ actionType }) => actionType,
        lastRun: findLastRun,
        nextRun: ({ schedule }) => schedule?.nextRunTime,
        waiting: ({ schedule }) => schedule?.waitingCount,
      }}
    />
  );
}

function WaitingCard({ parameters }: { parameters: Parameters<'waiting'> }): JSX.Element {
  const view = useView('waiting', parameters);
  const waiting = view.data?.waiting;
  const listRows = (): (string | undefined)[][] =>
    waiting?.map((it) => [
      parameters.cluster,
      view.data?.gap?.state,
      it.kind,
      it.namespace,
      it.name,
      it.since,
      it.until,
    ]) ?? [];
  const header = ['cluster', 'gap', 'kind', 'namespace', 'name', 'since', 'until'];
  return (
    <Card
      title={`Waiting on ${parameters.cluster}`}
      note="the soonest first"
      tools={waiting && <CsvButton name="waiting-objects" header={header} listRows={listRows} />}
    >
      <Loaded view={view}>
        {({ isCut, gap }) => (
          <>
            {gap && (
              <p class="notice">
                <GapTag state={gap.state} /> {gap.message}
              </p>
            )}
            {!waiting?.length ? (
              <p class="muted">{waiting && !gap && !isCut ? 'No object waits.' : 'What waits is unknown.'}</p>
            ) : (
              <Table
                rows={waiting}
                identify={(object) => `${object.apiVersion} ${formatObject(object)}`}
                shown={10}
                columns={[
                  OBJECT_COLUMN,
                  { title: 'Namespace', class: 'name', render: ({ namespace }) => <NamespaceLink name={namespace} /> },
                  { title: 'Matching since', class: 'number', render: ({ since }) => <When time={since} /> },
                  waiting.some(({ occurrences }) => occurrences !== undefined) && {
                    title: 'Runs in a row',
                    class: 'number',
                    render: ({ occurrences }) => occurrences,
                  },
                  { title: 'Waits until', class: 'number', render: ({ until }) => <When time={until} /> },
                ]}
              />
            )}
            {isCut && <p class="note">More objects may wait than are listed.</p>}
          </>
        )}
      </Loaded>
    </Card>
  );
}

function Targets({ filter }: { filter: Parameters<'results'> }): JSX.Element {
  const view = useView('results', { ...filter, ...useParameters(['cursor']), limit: '50' });
  return (
    <Loaded view={view}>
      {({ results, next }) => {
        const scheduled = results.filter(({ schedule }) => schedule);
        const shown = scheduled.find(({ schedule }) => schedule?.waitingCount) ?? scheduled[0];
        const renderWaiting = ({ cluster, schedule, overdue }: Result): JSX.Element => (
          <a
            href={formatUrl(location.pathname, { namespace: filter.namespace, cluster: formatCluster(cluster) })}
            title="List what waits on this cluster"
          >
            <WaitingCount schedule={schedule} isOld={overdue} />
          </a>
        );
        if (results.length === 0) return null;
        return (
          <>
            <Card title="By cluster">
              <Table
                rows={results}
                identify={({ cluster }) => formatCluster(cluster)}
                shown={10}
                columns={[
                  {
                    title: 'Cluster',
                    class: 'name',
                    render: ({ cluster }) => <ClusterLink id={formatCluster(cluster)} />,
                  },
                  { title: 'Status', render: (result) => <ResultStatus result={result} /> },
                  { title: 'Message', class: 'text', render: describeResult },
                  shown !== undefined && {
                    title: 'Last run',
                    class: 'number',
                    render: ({ schedule }) => <When time={schedule?.lastRunTime} otherwise="never" />,
                  },
                  shown !== undefined && {
                    title: 'Next run',
                    class: 'number',
                    render: ({ schedule }) => <NextRun schedule={schedule} />,
                  },
                  shown !== undefined && { title: 'Waiting', class: 'number', render: renderWaiting },
                ]}
              />
              <Pager next={next} />
            </Card>
            {shown && <WaitingCard parameters={{ ...filter, cluster: formatCluster(shown.cluster) }} />}
          </>
        );
      }}
    </Loaded>
  );
}

export function ActionPage({ id }: { id: string }): JSX.Element {
  return (
    <WriterPage id={id} type="Action">
      {(definition, filter) => {
        const { description, schedule, total } = definition;
        return (
          <>
            <Card title="Summary">
              {description && <Prose text={description} />}
              <Facts
                facts={{
                  Does: definition.actionType,
                  Schedule: <Cron definition={definition} />,
                  'Last run': schedule && <When time={schedule.lastRunTime} otherwise="never" />,
                  'Next run': schedule && (
                    <>
                      <NextRun schedule={schedule} />{' '}
                      {!schedule.suspended && schedule.nextRunTime && (
                        <span class="muted">{formatMoment(schedule.nextRunTime)}</span>
                      )}
                    </>
                  ),
                  Waiting: schedule && <TotalWaiting definition={definition} />,
                  Clusters: formatNumber(total.results),
                  Results: <ResultStates total={total} good="Provisioned" />,
                }}
              />
            </Card>
            <Targets filter={filter} />
            <HistoryCard filter={filter} />
          </>
        );
      }}
    </WriterPage>
  );
}
