import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { navigate } from 'wouter-preact/use-browser-location';
import { DEFINITION_SECTIONS, FILTER_KEYS, formatPath, shortenId, toExactName } from '../addresses.ts';
import type { Answer } from '../api.ts';
import { Count, listCountColumns, ResultStates, SeverityLabel } from '../components/counts.tsx';
import { FilterBar } from '../components/filter-bar.tsx';
import { FindingsCard } from '../components/findings.tsx';
import { GapsBox, GapTable } from '../components/gaps.tsx';
import { DefinitionLink } from '../components/links.tsx';
import { Loaded } from '../components/loaded.tsx';
import { ClusterTable, NamespaceTable, NoResults } from '../components/overview.tsx';
import { Card, Facts, Page, Prose } from '../components/page.tsx';
import { ScriptsCard, Warnings } from '../components/scripts.tsx';
import { CsvButton, Table } from '../components/table.tsx';
import { formatNumber } from '../format.ts';
import { useParameters } from '../navigation.ts';
import { useView } from '../polling.ts';
import { isVacant, isWhole, listTotalCells, SEVERITIES, TOTAL_CSV_HEADER } from '../totals.ts';
import { ExceptionTable } from './exceptions.tsx';
import { describeClusterPage } from './fleet.tsx';

type Policy = Answer<'definitions'>['definitions'][number];

/** Those with findings come first, by severity. The server has sorted them by name, which breaks the ties. */
function comparePolicies(a: Policy, b: Policy): number {
  const rank = ({ total }: Policy): number => (total.findings > 0 ? 0 : isWhole(total) ? 2 : 1);
  return rank(a) - rank(b) || SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity);
}

function PolicyList({ policies }: { policies: Policy[] }): JSX.Element {
  const header = ['policy', 'severity', 'category', ...TOTAL_CSV_HEADER];
  const listRows = (): (string | number | undefined)[][] =>
    policies.map(({ id, severity, category, total }) => [id, severity, category, ...listTotalCells(total)]);
  return (
    <Card
      title="All policies"
      note={formatNumber(policies.length)}
      tools={<CsvButton name="policies" header={header} listRows={listRows} />}
    >
      <Table
        rows={policies}
        identify={({ id }) => id}
        columns={[
          { title: 'Policy', class: 'name', render: ({ id }) => <DefinitionLink id={id} /> },
          { title: 'Severity', render: ({ severity }) => <SeverityLabel severity={severity} /> },
          { title: 'Category', render: ({ category }) => category },
          {
            title: 'Meaning',
            class: 'text wide',
            render: ({ description }) => <span class="one-line muted">{description?.replaceAll('`', '')}</span>,
          },
          { title: 'Results', render: ({ total }) => <ResultStates total={total} /> },
          ...listCountColumns(policies),
        ]}
      />
    </Card>
  );
}

export function PoliciesPage(): JSX.Element {
  const filter = useParameters(FILTER_KEYS);
  const view = useView('definitions', { ...filter, type: 'Selection' });
  const overview = useView('overview', { ...filter, limit: '1' });
  return (
    <Page title="Policies" time={view.data?.time} filter={filter}>
      <FilterBar keys={FILTER_KEYS} />
      {overview.data && <GapsBox total={overview.data.total} />}
      <Loaded view={view}>
        {({ definitions }) =>
          definitions.length === 0 ? <NoResults /> : <PolicyList policies={definitions.toSorted(comparePolicies)} />
        }
      </Loaded>
    </Page>
  );
}

function About({ definition: { description, remediation, total } }: { definition: Answer<'definition'> }): JSX.Element {
  const formatIfAny = (count: number): string | undefined => (count > 0 ? formatNumber(count) : undefined);
  return (
    <Card title="What it means">
      <Prose text={description ?? 'It has no `spec.description`.'} />
      <h3>Remedy</h3>
      <Prose text={remediation ?? 'It has no `spec.remediation`.'} />
      <Facts
        facts={{
          Findings: <Count total={total} />,
          Matches: formatIfAny(total.matches),
          Excepted: formatIfAny(total.excepted),
          Clusters: formatNumber(total.results),
          Results: <ResultStates total={total} />,
        }}
      />
    </Card>
  );
}

const POLICY_KEYS = ['cluster', 'namespace', 'selector', 'state'] as const;

export function PolicyPage({ id }: { id: string }): JSX.Element {
  const filter = { ...useParameters(POLICY_KEYS), name: toExactName(id) };
  const { name, cluster, namespace } = filter;
  const view = useView('definition', filter);
  const overview = useView('overview', filter);
  const gaps = useView('gaps', { ...filter, limit: '50' });
  const exceptions = useView('exceptions', { name, cluster, namespace });
  const { type = 'Selection', severity, category, time } = view.data ?? {};
  // An event or an Exception names a definition without its type, so a link may lead here for one that writes.
  useEffect(() => {
    if (type !== 'Selection') navigate(formatPath(DEFINITION_SECTIONS[type], id) + location.search, { replace: true });
  }, [type, id]);
  const failing = gaps.data?.gaps.filter(({ errors }) => errors.length > 0) ?? [];
  const tags = severity && (
    <p class="labels">
      <SeverityLabel severity={severity} /> {category && <span class="tag">{category}</span>}
    </p>
  );
  return (
    <Page title={shortenId(id)} kind="Policy" tags={tags} time={time} filter={filter}>
      <FilterBar keys={POLICY_KEYS} />
      <Loaded view={view}>
        {(definition) => (
          <>
            <GapsBox total={definition.total} />
            <div class="pair">
              <About definition={definition} />
              <ScriptsCard definition={definition} errors={failing.flatMap(({ errors }) => errors)} />
            </div>
            <Warnings warnings={definition.warnings} />
            {failing.length > 0 && (
              <Card title="Errors">
                <GapTable gaps={failing} hasPolicy={false} />
              </Card>
            )}

            {isVacant(definition.total) ? <NoResults /> : <FindingsCard total={definition.total} subject="name" />}
            <Loaded view={overview}>
              {(data) =>
                data.clusters.length > 0 && (
                  <div class="pair">
                    <Card title="By cluster" note={describeClusterPage(data)}>
                      <ClusterTable overview={data} isShort />
                    </Card>
                    <Card title="By namespace">
                      <NamespaceTable overview={data} isShort />
                    </Card>
                  </div>
                )
              }
            </Loaded>

            <Card title="Exceptions">
              <Loaded view={exceptions}>
                {(data) =>
                  data.exceptions.length > 0 ? (
                    <ExceptionTable exceptions={data.exceptions} />
                  ) : (
                    <p class="muted">
                      {cluster || namespace
                        ? 'No Exception covers an object here.'
                        : 'No Exception covers this policy.'}
                    </p>
                  )
                }
              </Loaded>
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}
