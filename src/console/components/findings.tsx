import type { JSX } from 'preact';
import { useContext } from 'preact/hooks';
import type { FilterKey } from '../addresses.ts';
import { type Answer, formatApiUrl } from '../api.ts';
import { formatNumber, formatQuantity } from '../format.ts';
import { useParameters } from '../navigation.ts';
import { useFindings } from '../polling.ts';
import { isWhole, type Total } from '../totals.ts';
import { GapTag, SeverityLabel } from './counts.tsx';
import { ClusterLink, DefinitionLink, NamespaceLink } from './links.tsx';
import { Loaded } from './loaded.tsx';
import { Card, Empty, FilterContext, When } from './page.tsx';
import { OBJECT_COLUMN, Pager, Table } from './table.tsx';

// Lists the findings that a page's filters select. A workload and its Pods are one row.

type FindingsPage = Answer<'findings'>;
type Finding = FindingsPage['findings'][number];

function Matches({ finding: { kind, name, matches, matchCount } }: { finding: Finding }): JSX.Element {
  const [first] = matches;
  const message = first?.message ?? first?.health;
  if (matchCount === 1 && first?.kind === kind && first.name === name) return <>{message}</>;
  return (
    <>
      {message}{' '}
      <details class="matches">
        <summary>{formatQuantity(matchCount, 'match', 'matches')}</summary>
        <ul class="objects">
          {matches.map((match) => (
            <li>
              <span class="muted">{match.kind}</span> <b>{match.name}</b> {match.message ?? match.health}{' '}
              {match.since && (
                <span class="muted">
                  (<When time={match.since} />)
                </span>
              )}
            </li>
          ))}
          {matchCount > matches.length && (
            <li class="muted">and {formatNumber(matchCount - matches.length)} more, which are in the CSV</li>
          )}
        </ul>
      </details>
    </>
  );
}

function NoFindings({
  page,
  total,
  isLater,
  q,
}: {
  page: FindingsPage;
  total: Total;
  isLater: boolean;
  q?: string;
}): JSX.Element {
  const { state, namespace } = useContext(FilterContext);
  if (page.next)
    return <Empty title="The search has not ended">Nothing was found so far. The next page goes on with it.</Empty>;
  if (isLater) return <Empty title="The list ends before this page" />;
  if (state === 'Clean') return <Empty title="Clean results have no findings" />;
  if (state && state !== 'Findings') return <Empty title={`No findings are known in ${state.toLowerCase()} results`} />;
  if (page.gapCount > 0 || !isWhole(total))
    return <Empty title="Unknown">Nothing was found, but not everything was checked.</Empty>;
  if (q)
    return (
      <Empty title="No finding has these words">
        Each word must stand in its policy, cluster, objects or messages.
      </Empty>
    );
  return (
    <Empty title="No findings">
      Every answer is whole and current.
      {namespace &&
        total.excepted === 0 &&
        ` A namespace that does not exist has none either, so check the spelling of ${namespace}.`}
    </Empty>
  );
}

interface FindingsCardProps {
  total: Total;
  /** The page is about one of these, so its column is left out. */
  subject?: FilterKey;
  q?: string;
}

export function FindingsCard({ total, subject, q }: FindingsCardProps): JSX.Element {
  const filter = useContext(FilterContext);
  const { cursor } = useParameters(['cursor']);
  const view = useFindings({ ...filter, q, cursor });
  const order = subject === 'name' ? '' : ', the most severe first';
  const count = total.findings > 0 && `${formatNumber(total.findings)}${isWhole(total) ? '' : ' known'}${order}`;
  return (
    <Card
      title={q ? `Findings with “${q}”` : 'Findings by owner'}
      note={!q && (filter.state ?? 'Findings') === 'Findings' && count}
      tools={<FindingsCsvLink q={q} />}
    >
      <Loaded view={view}>
        {(page) => (
          <>
            {page.findings.length === 0 ? (
              <NoFindings page={page} total={total} isLater={cursor !== undefined} q={q} />
            ) : (
              <Table
                rows={page.findings}
                identify={({ policy, cluster, kind, namespace, name }) =>
                  JSON.stringify([policy, cluster, kind, namespace, name])
                }
                columns={[
                  OBJECT_COLUMN,
                  subject !== 'namespace' && {
                    title: 'Namespace',
                    class: 'name',
                    render: ({ namespace }) => <NamespaceLink name={namespace} />,
                  },
                  subject !== 'cluster' && {
                    title: 'Cluster',
                    class: 'name',
                    render: ({ cluster }) => <ClusterLink id={cluster} />,
                  },
                  subject !== 'name' && {
                    title: 'Policy',
                    class: 'name',
                    render: ({ policy }) => <DefinitionLink id={policy} />,
                  },
                  subject !== 'name' && {
                    title: 'Severity',
                    render: ({ severity }) => <SeverityLabel severity={severity} />,
                  },
                  {
                    title: 'Message',
                    class: subject === 'name' ? 'text long' : 'text',
                    render: (finding) => (
                      <>
                        {finding.state && (
                          <span class="caveat">
                            <GapTag state={finding.state} />{' '}
                            {finding.state !== 'Partial' && <span class="tag gap">old</span>}{' '}
                          </span>
                        )}
                        <Matches finding={finding} />
                      </>
                    ),
                  },
                  { title: 'Since', class: 'number', render: ({ since }) => <When time={since} /> },
                ]}
              />
            )}
            <Pager next={page.next} />
          </>
        )}
      </Loaded>
    </Card>
  );
}

/** The server writes this file, with every gap and every match that the filters select. */
export function FindingsCsvLink({ q }: { q?: string }): JSX.Element {
  return (
    <a
      class="button"
      href={formatApiUrl('csv', { ...useContext(FilterContext), q })}
      download="findings.csv"
      aria-label="CSV of these findings"
    >
      CSV
    </a>
  );
}
