import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/cli.ts';
import { tempDir } from '../support/temp.ts';

const PREAMBLE = `
  import { type Action, connect, type DefinitionDocument, type Result, type Selection } from 'moonsieve';
  import { evaluate, load } from 'moonsieve/policy';
  const client = connect({ redis: 'redis://127.0.0.1:1' });
  const metadata = { name: 'x' };
  const pods = { version: 'v1', kind: 'Pod' };
`;

const OURS = 'moonsieve.dev/v1';
const SVELTOS = 'lib.projectsveltos.io/v1beta1';
const SELECTS = 'resourceSelectors: [pods]';

/** Each is an apiVersion, a kind and the fields of a valid spec. */
const DOCUMENTS = [
  [OURS, 'Selection', `${SELECTS}, clusterSelector: 'env=prod', interval: '5m'`],
  [OURS, 'SyncSet', `resources: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { a: 'b' } }], when: pods`],
  [OURS, 'Action', `actionType: 'Delete', ${SELECTS}, clusterSelector: { matchLabels: { env: 'dev' } }`],
  [SVELTOS, 'EventSource', SELECTS],
  [SVELTOS, 'EventSource', `...pods, script: ''`],
  [SVELTOS, 'HealthCheck', `${SELECTS}, evaluateHealth: ''`],
  [SVELTOS, 'Classifier', `classifierLabels: [{ key: 'a', value: 'b' }]`],
  ['apps.projectsveltos.io/v1alpha1', 'Cleaner', `resourcePolicySet: { ${SELECTS} }, schedule: '* * * * *'`],
  ['hive.openshift.io/v1', 'SyncSet', `clusterDeploymentRefs: [{ name: 'prod' }]`],
  ['hive.openshift.io/v1', 'SelectorSyncSet', 'clusterDeploymentSelector: {}'],
  ['action.open-cluster-management.io/v1beta1', 'ManagedClusterAction', `actionType: 'Delete', kube: { name: 'a' }`],
] as const;

const literal = (apiVersion: string, kind: string, fields: string) =>
  `{ apiVersion: '${apiVersion}', kind: '${kind}', metadata, spec: { ${fields} } }`;
const selection = (fields: string) => literal(OURS, 'Selection', fields);
const count = (result: string) =>
  `{ const r = ${result}; const n: number = r.status === 'Provisioned' ? r.matches.length : 0; }`;

const ACCEPTED = [
  ...DOCUMENTS.map(([apiVersion, kind, fields]) => `client.submit(${literal(apiVersion, kind, fields)})`),
  `client.submit([${DOCUMENTS.map(([apiVersion, kind, fields]) => literal(apiVersion, kind, fields)).join()}])`,
  `client.submit(JSON.parse(''))`,
  `client.submit(JSON.parse('') as DefinitionDocument[])`,
  `client.submit(JSON.parse('') as Selection | Action)`,
  `client.submit(await load('policies'))`,
  `client.submit([...(await load('policies')), ${selection(SELECTS)}])`,
  `{ const widened = ${selection(SELECTS)}; client.submit(widened); client.diff(widened); evaluate(widened, []); }`,
  `{ const frozen = ${selection(SELECTS)} as const; client.submit(frozen); }`,
  `{ const [policy] = await load('policy.yaml'); evaluate(policy, []); client.select(policy, { cluster: 'a' }); }`,
  `(await load('policies')).map((policy) => client.submit(policy))`,
  count(`await client.select({ version: 'v1', kind: 'Pod', namespace: 'shop' }, { cluster: 'a' })`),
  count(`(await client.submit(${selection(SELECTS)}))[0]!`),
  count('(await client.status())[0]!'),
  count(`await evaluate('failed-jobs', [])`),
  '(r: Result) => [r.result?.metadata?.name?.length, r.result?.items?.[0]?.outcome.length, r.result?.spec]',
];

const REFUSED = [
  ...DOCUMENTS.map(
    ([apiVersion, kind, fields]) => `client.submit(${literal(apiVersion, kind, `${fields}, clusterSelectr: 'a'`)})`,
  ),
  `client.submit([${selection(`${SELECTS}, clusterSelectr: 'a'`)}])`,
  `client.submit(${selection(`resourceSelectors: [{ version: 'v1', kind: 'Pod', namspace: 'a' }]`)})`,
  `client.submit(${selection(`${SELECTS}, onError: 'skip'`)})`,
  `client.submit(${selection(`${SELECTS}, actionType: 'Delete'`)})`,
  `client.submit(${literal(OURS, 'SyncSet', `when: { version: 'v1', kind: 'Pod', evalute: '' }`)})`,
  `client.submit(${literal(OURS, 'SyncSet', `clusterDeploymentRefs: []`)})`,
  `client.submit(${literal(OURS, 'Selektion', SELECTS)})`,
  `client.diff(${selection(`${SELECTS}, clusterSelectr: 'a'`)})`,
  `client.select(${selection(`${SELECTS}, onErorr: 'Skip'`)}, { cluster: 'a' })`,
  `client.select({ version: 'v1', kind: 'Pod', namspace: 'a' }, { cluster: 'a' })`,
  `evaluate(${selection(`${SELECTS}, onErorr: 'Skip'`)}, [])`,
  '(r: Result) => r.matches.length',
  `(r: Result) => r.status === 'Failed' && r.matches.length`,
];

/** Compiles a program against the built declarations, and gives each line that tsc refuses. */
function listRefusedLines(program: string, ...flags: string[]): string[] {
  const cwd = tempDir({ 'main.mts': program });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/moonsieve'));
  symlinkSync(`${ROOT}node_modules/@types`, join(cwd, 'node_modules/@types'));
  const args = [...'--strict --noEmit --skipLibCheck --module nodenext --types node main.mts'.split(' '), ...flags];
  const { stdout, stderr } = spawnSync(`${ROOT}node_modules/.bin/tsc`, args, { cwd, encoding: 'utf8' });
  const errors = `${stdout}${stderr}`.split('\n').filter((line) => /^\S/.test(line));
  const lines = program.split('\n');
  return [...new Set(errors.map((error) => lines[Number(/^main\.mts\((\d+)/.exec(error)?.[1]) - 1] ?? error))];
}

test.for([[[]], [['--exactOptionalPropertyTypes', '--noUncheckedIndexedAccess']]])(
  'tsc --strict %j refuses each slip, and nothing else',
  ([flags = []]) => {
    const end = (statement: string) => `${statement};`;
    const program = [PREAMBLE, ...[...ACCEPTED, ...REFUSED].map(end)].join('\n');
    expect(listRefusedLines(program, ...flags)).toEqual(REFUSED.map(end));
  },
);

test("the manual's program compiles", () => {
  const [, example] = /```ts\n(.*?)```/s.exec(readFileSync(`${ROOT}docs/controllers.md`, 'utf8')) ?? [];
  const given = `declare const definition: import('moonsieve').DefinitionDocument, savedCursor: string;`;
  expect(example).toContain('client.submit');
  expect(listRefusedLines(`${example}${given}`)).toEqual([]);
});
