import type { ComponentChildren, JSX } from 'preact';
import { useContext } from 'preact/hooks';
import { usePathname, useSearch } from 'wouter-preact/use-browser-location';
import { formatUrl } from '../api.ts';
import type { View } from '../polling.ts';
import { countGaps, describeGaps, isVacant, isWhole, type Overview } from '../totals.ts';
import { listCountColumns, listSeverityColumns, ResultStates, SeverityLabel } from './counts.tsx';
import { GapsBox } from './gaps.tsx';
import { ClusterLink, DefinitionLink, NamespaceLink } from './links.tsx';
import { Loaded } from './loaded.tsx';
import { Empty, FilterContext } from './page.tsx';
import { Table } from './table.tsx';

// Shows the parts of an overview that several pages share.

/** Says which command fills a page, unless it is the filters that have emptied it. */
export function Nothing({
  title,
  command,
  children,
}: {
  title: string;
  command: string;
  children: string;
}): JSX.Element {
  const [path, search] = [usePathname(), useSearch()];
  if (!search)
    return (
      <Empty title={title} command={command}>
        {children}
      </Empty>
    );
  return (
    <Empty title="No result fits these filters">
      <a href={path}>Clear the filters</a>
    </Empty>
  );
}

export function NoResults(): JSX.Element {
  return (
    <Nothing title="No policy runs here yet" command="moonsieve submit recommended --cluster NAME">
      Submit some, and workers keep their answers current.
    </Nothing>
  );
}

function FailingWriters({ writers }: Pick<Overview, 'writers'>): JSX.Element {
  const { cluster, namespace, selector } = useContext(FilterContext);
  const types = (['SyncSet', 'Action'] as const).filter((type) => countGaps(writers[type]) > 0);
  if (types.length === 0) return <></>;
  return (
    <p class="notice writers">
      <b>Writes need attention.</b>
      {types.map((type) => (
        <a key={type} href={formatUrl(`/${type.toLowerCase()}s`, { cluster, namespace, selector })}>
          {type}s: {describeGaps(writers[type])}
        </a>
      ))}
    </p>
  );
}

interface OverviewProps {
  view: View<Overview>;
  hasWriters?: boolean;
  children: (overview: Overview) => ComponentChildren;
}

/** Puts the gaps before whatever is shown of an overview, and shows nothing of one without results. */
export function WithGaps({ view, hasWriters, children }: OverviewProps): JSX.Element {
  return (
    <Loaded view={view}>
      {(overview) => (
        <>
          <GapsBox total={overview.total} />
          {hasWriters && <FailingWriters writers={overview.writers} />}
          {isVacant(overview.total) || overview.policies.length === 0 ? <NoResults /> : children(overview)}
        </>
      )}
    </Loaded>
  );
}

interface TotalsProps {
  overview: Overview;
  /** A short table stands beside another, and shows only the worst rows until it is unfolded. */
  isShort?: boolean;
}

const SHORT = 8;

export function Labels({ labels }: { labels: Record<string, string> }): JSX.Element {
  return (
    <span class="labels">
      {Object.entries(labels).map(([key, value]) => (
        <a key={key} class="tag" href={formatUrl('/', { selector: `${key}=${value}` })}>
          {key}={value}
        </a>
      ))}
    </span>
  );
}

export function ClusterTable({ overview: { clusters }, isShort }: TotalsProps): JSX.Element {
  return (
    <Table
      rows={clusters}
      identify={({ id }) => id}
      shown={isShort ? SHORT : undefined}
      columns={[
        { title: 'Cluster', class: 'name', render: ({ id }) => <ClusterLink id={id} /> },
        !isShort && { title: 'Labels', render: ({ labels }) => <Labels labels={labels} /> },
        { title: 'Results', render: ({ total }) => <ResultStates total={total} /> },
        ...(isShort ? [] : listSeverityColumns()),
        ...listCountColumns(clusters),
      ]}
    />
  );
}

export function NamespaceTable({ overview: { namespaces, total }, isShort }: TotalsProps): JSX.Element {
  if (namespaces.length === 0) {
    return isWhole(total) ? (
      <Empty title="No namespace has findings" />
    ) : (
      <Empty title="Unknown">Nothing was found, but not everything was checked.</Empty>
    );
  }
  return (
    <Table
      rows={namespaces}
      identify={({ name }) => name}
      shown={isShort ? SHORT : undefined}
      columns={[
        { title: 'Namespace', class: 'name', render: ({ name }) => <NamespaceLink name={name} /> },
        ...(isShort ? [] : listSeverityColumns()),
        ...listCountColumns(namespaces),
      ]}
    />
  );
}

export function PolicyTable({ overview: { policies } }: TotalsProps): JSX.Element {
  return (
    <Table
      rows={policies}
      identify={({ id }) => id}
      shown={SHORT}
      columns={[
        { title: 'Policy', class: 'name', render: ({ id }) => <DefinitionLink id={id} /> },
        { title: 'Severity', render: ({ severity }) => <SeverityLabel severity={severity} /> },
        ...listCountColumns(policies),
      ]}
    />
  );
}
