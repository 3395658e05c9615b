import { expect, test } from 'vitest';
import { cliJson } from '../support/cli.ts';
import { cluster, uniqueName } from '../support/cluster.ts';
import { tempDir } from '../support/temp.ts';

const says = (message: string) => `return {status = "Healthy", message = "${message}"}`;

const configFor = (domain: string) => `apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm}
data:
  resource.customizations.health.a.${domain}_Widget: '${says('own key')}'
  resource.customizations: |
    "*.${domain}/*":
      health.lua: |
        ${says('wide')}
    "b.${domain}/*":
      health.lua: |
        ${says('narrow')}
    a.${domain}/Widget:
      health.lua: |
        ${says('replaced')}
    b.${domain}/Widget:
      health.lua: |
        local message = "block"
        return {status = "Healthy", message = obj.broken and obj.no.field or message}
    a.${domain}/Gadget:
      ignoreDifferences: "jsonPointers: [/spec]"
`;

const TYPES = ['a/Widget', 'a/Gadget', 'b/Widget', 'b/Gadget'];
const EXPECTED = ['a-gadget: wide', 'a-widget: own key', 'b-gadget: narrow', 'b-widget: block'];

function objectsFor(domain: string, namespace: string) {
  return TYPES.map((type) => {
    const [prefix, kind = ''] = type.split('/');
    const metadata = { name: `${prefix}-${kind.toLowerCase()}`, namespace };
    return { apiVersion: `${prefix}.${domain}/v1`, kind, metadata };
  });
}

async function verdicts(cwd: string, ...flags: string[]) {
  const { results } = await cliJson(['select', 'cm.yaml', ...flags], { cwd });
  const matches: { name: string; message: string }[] = results.flatMap((result: { matches: [] }) => result.matches);
  return matches.map(({ name, message }) => `${name}: ${message}`).sort();
}

test('each object in files is judged by the one script that Argo CD would pick', async () => {
  const objects = [...objectsFor('acme.io', 'shop'), ...objectsFor('acme.io.other', 'shop')];
  const cwd = tempDir({ 'cm.yaml': configFor('acme.io'), 'in.json': JSON.stringify(objects) });
  expect(await verdicts(cwd, '--from', 'in.json')).toEqual(EXPECTED);
});

test('a wildcard covers the kinds that a cluster serves', async () => {
  const domain = `${uniqueName('d')}.test`;
  const objects = objectsFor(domain, await cluster.namespace());
  for (const object of objects) {
    await cluster.defineKind(object.kind, { group: object.apiVersion.replace('/v1', ''), versions: ['v1', 'v2'] });
    await cluster.apply(object);
  }
  const cwd = tempDir({ 'cm.yaml': configFor(domain) });
  expect(await verdicts(cwd, '--kubeconfig', cluster.kubeconfig())).toEqual(EXPECTED);
});

test("an error in the block names the line of the ConfigMap's file", async () => {
  const object = { apiVersion: 'b.acme.io/v1', kind: 'Widget', metadata: { name: 'a' }, broken: true };
  const cwd = tempDir({ 'cm.yaml': configFor('acme.io'), 'in.json': JSON.stringify(object) });
  const { results } = await cliJson(['select', 'cm.yaml', '--from', 'in.json'], { cwd });
  expect(results.flatMap(({ errors }: { errors: [] }) => errors)).toMatchObject([{ file: 'cm.yaml', line: 19 }]);
});
