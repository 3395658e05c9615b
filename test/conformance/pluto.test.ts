// Compares the `upgrade` pack with the Kubernetes rows of pluto's table of deprecated APIs. Set PLUTO to a checkout of
// github.com/FairwindsOps/pluto at commit dd5ec8c.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { cliJson } from '../support/cli.ts';
import { tempFile } from '../support/temp.ts';

interface PlutoRow {
  version: string;
  kind: string;
  component: string;
  'deprecated-in'?: string;
  'removed-in'?: string;
}

/** The minor versions that deprecate and remove an API. pluto leaves some out. */
interface Releases {
  deprecated?: number;
  removed?: number;
}

/**
 * Where Kubernetes itself says otherwise than pluto, by `apiVersion Kind` or for a whole apiVersion. A release that pluto
 * lacks is filled in here too. The source is the APILifecycle markers in k8s.io/api and k8s.io/kube-aggregator, unless a comment names another.
 */
const CORRECTIONS: Record<string, Releases> = {
  'admissionregistration.k8s.io/v1alpha1': { deprecated: 29, removed: 32 },
  'apiregistration.k8s.io/v1beta1': { deprecated: 19 },
  'apps/v1beta1': { deprecated: 8 },
  'apps/v1beta2 ReplicaSet': { deprecated: 9 },
  'authentication.k8s.io/v1beta1': { deprecated: 19 },
  'coordination.k8s.io/v1beta1': { deprecated: 19 },
  'events.k8s.io/v1beta1': { deprecated: 22 },
  'extensions/v1beta1 DaemonSet': { deprecated: 8 },
  'extensions/v1beta1 Deployment': { deprecated: 8 },
  'extensions/v1beta1 PodSecurityPolicy': { deprecated: 11 },
  'extensions/v1beta1 ReplicaSet': { deprecated: 8 },
  // The deprecated API migration guide has this removal in 1.26 too, where pluto has 1.29.
  'flowcontrol.apiserver.k8s.io/v1beta1 FlowSchema': { deprecated: 23, removed: 26 },
  'flowcontrol.apiserver.k8s.io/v1beta1 PriorityLevelConfiguration': { deprecated: 23, removed: 26 },
  'flowcontrol.apiserver.k8s.io/v1beta2': { deprecated: 26 },
  'flowcontrol.apiserver.k8s.io/v1beta3': { deprecated: 29 },
  'resource.k8s.io/v1alpha3': { deprecated: 34 },
  // pluto has 1.36 for the removal, but that release of k8s.io/api still registers these kinds.
  'resource.k8s.io/v1beta1': { deprecated: 35, removed: 38 },
  'storage.k8s.io/v1alpha1': { deprecated: 32 },
  'storage.k8s.io/v1beta1 StorageClass': { deprecated: 19 },
  'storage.k8s.io/v1beta1 VolumeAttachment': { deprecated: 19 },
  'storage.k8s.io/v1beta1 VolumeAttributesClass': { removed: 37 },
  'storagemigration.k8s.io/v1alpha1': { deprecated: 33 },
};

function readRows(): PlutoRow[] {
  const folder = process.env.PLUTO;
  if (!folder) throw new Error('Set PLUTO to a checkout of github.com/FairwindsOps/pluto at commit dd5ec8c.');
  const rows: PlutoRow[] = parse(readFileSync(join(folder, 'versions.yaml'), 'utf8'))['deprecated-versions'];
  return rows.filter(({ component }) => component === 'k8s');
}

function findReleases(row: PlutoRow): Required<Releases> {
  const readMinor = (release?: string): number => Number(release?.split('.')[1]);
  const correction = CORRECTIONS[`${row.version} ${row.kind}`] ?? CORRECTIONS[row.version];
  return { deprecated: readMinor(row['deprecated-in']), removed: readMinor(row['removed-in']), ...correction };
}

/** A row for a list kind gives a list whose one item takes its type from the list. */
function buildManifest({ version, kind }: PlutoRow, name: string): object {
  const content = { metadata: { name } };
  return { apiVersion: version, kind, ...(kind.endsWith('List') ? { items: [content] } : content) };
}

const ROWS = readRows().map((row, index) => ({ ...row, ...findReleases(row), name: `row-${index}` }));
const TARGETS = new Set(ROWS.flatMap(({ deprecated, removed }) => [deprecated - 1, deprecated, removed - 1, removed]));

test('the table has 86 rows, each with both releases', () => {
  expect(ROWS.filter(({ deprecated, removed }) => deprecated <= removed)).toHaveLength(86);
});

// The table begins at 1.8, and an earlier target is refused.
test.for([...TARGETS].filter((minor) => minor >= 8).sort((a, b) => a - b))(
  'every row has its verdict and release for the target 1.%i',
  async (minor) => {
    const file = tempFile('rows.yaml', ROWS.map((row) => JSON.stringify(buildManifest(row, row.name))).join('\n---\n'));
    const { code, results } = await cliJson(['select', 'upgrade', '--from', file, '--param', `target=1.${minor}`]);
    expect(code).toBe(0);
    const found = results.flatMap(({ name: policy, matches }: any) =>
      matches.map(({ name, message }: any) => `${name} ${policy} ${/ in (1\.\d+)/.exec(message)?.[1]}`),
    );
    const expected = ROWS.flatMap(({ name, deprecated, removed }) => {
      if (removed <= minor) return `${name} removed-apis 1.${removed}`;
      return deprecated <= minor ? `${name} deprecated-apis 1.${deprecated}` : [];
    });
    expect(found.sort()).toEqual(expected.sort());
  },
);
