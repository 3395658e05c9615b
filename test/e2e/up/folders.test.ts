import { readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cliJson, ROOT } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';
import { tempDir, tempFile } from '../../support/temp.ts';
import { openConsole, startInGroup, startUp, stateException, stateManifest, statePolicy } from '../../support/up.ts';

async function startOnFolder(files: Record<string, string>, more: string[] = [], policy = statePolicy()) {
  const folder = tempDir(files);
  // The kubeconfig is broken, so that reading it would be an error.
  const env = { KUBECONFIG: tempFile('kubeconfig', '{') };
  const up = await startUp([tempFile('policy.json', policy), ...more, '--from', `prod=${folder}`], { env });
  const waitForResult = (wanted: object) =>
    eventually(async () => {
      const [result] = await up.results({ name: 'bad-state' });
      expect({ partial: undefined, ...result }).toMatchObject({ status: 'Provisioned', partial: undefined, ...wanted });
      return result;
    });
  const waitForMatches = (...names: string[]) =>
    eventually(async () => {
      const matches = await up.matches('bad-state', 'prod');
      expect(matches.map(({ name }) => name)).toEqual(names);
      return matches;
    });
  const write = (name: string, text: string) => writeFileSync(join(folder, name), text);
  return { ...up, folder, write, waitForResult, waitForMatches };
}

const listChanges = (events: any[]) =>
  events.flatMap((event) =>
    ['added', 'removed', 'changed'].flatMap((how) => event[how].map(({ name }: any) => `${how} ${name}`)),
  );

test('edits, new and deleted files, an atomic save and a replaced folder all show, and since stays', async () => {
  const up = await startOnFolder({ 'a.yaml': stateManifest('a') + stateManifest('b', 'ok') });
  const [first] = await up.waitForMatches('a');
  const events = await up.followEvents();

  up.write('a.yaml', stateManifest('b') + stateManifest('a'));
  const [moved] = await up.waitForMatches('a', 'b');
  expect(moved.source.line).toBeGreaterThan(first.source.line);

  up.write('c.yaml', stateManifest('c'));
  await up.waitForMatches('a', 'b', 'c');
  rmSync(join(up.folder, 'c.yaml'));
  await up.waitForMatches('a', 'b');
  renameSync(tempFile('a.yaml', stateManifest('a')), join(up.folder, 'a.yaml'));
  await up.waitForMatches('a');

  const replacement = tempDir({ 'deep/all.yaml': stateManifest('a') + stateManifest('d') });
  renameSync(up.folder, `${up.folder}.old`);
  renameSync(replacement, up.folder);
  const [last] = await up.waitForMatches('a', 'd');
  expect(last.since).toBe(first.since);
  await eventually(() =>
    expect(listChanges(events)).toEqual(['added b', 'added c', 'removed c', 'removed b', 'added d']),
  );

  expect((await up.cli(['submit', tempFile('known.json', stateException('known', [{ name: 'a' }]))])).code).toBe(0);
  await up.waitForMatches('d');
});

test('a broken file, an emptied file and a missing folder never read as no matches, and all recover', async () => {
  const up = await startOnFolder({ 'a.yaml': stateManifest('a'), 'b.yaml': stateManifest('b') });
  const before = await up.waitForMatches('a', 'b');
  const events = await up.followEvents();

  for (const [text, message] of [
    ['apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, names', 'not judged'],
    ['', 'no longer holds any object'],
  ] as const) {
    up.write('a.yaml', text);
    const errors = [{ file: join(up.folder, 'a.yaml'), message: expect.stringContaining(message) }];
    await up.waitForResult({ partial: true, matchCount: 2, errors });
  }
  for (const name of readdirSync(up.folder)) rmSync(join(up.folder, name));
  await up.waitForResult({
    status: 'Failed',
    partial: true,
    stale: true,
    failureMessage: expect.stringContaining('holds no .yaml'),
  });
  rmSync(up.folder, { recursive: true });
  await eventually(async () => expect((await up.results())[0].failureMessage).toContain('no such file'));

  renameSync(tempDir({ 'a.yaml': stateManifest('a'), 'b.yaml': stateManifest('b') }), up.folder);
  await up.waitForResult({ matchCount: 2 });
  expect(await up.matches('bad-state', 'prod')).toEqual(before);
  await eventually(() => expect(events.map(({ type }) => type)).toEqual(['Failed', 'Recovered']));
  await eventually(() => up.output.stderr.includes('again'));
  expect(up.output.stderr.trim().split('\n')).toEqual([
    expect.stringContaining('warning: cluster prod: some manifests cannot be judged'),
    expect.stringContaining(`warning: cluster prod: ${up.folder}: `),
    'cluster prod: every result is complete again',
  ]);
});

test('a dump that a failed command has replaced stays a gap over a restart, and makes nothing look unused', async () => {
  const user =
    'apiVersion: v1\nkind: Pod\nmetadata: {name: NAME, namespace: shop}\nspec: {containers: [], volumes: [{name: v, configMap: {name: NAME}}]}';
  const folder = tempDir({
    'a.yaml': user.replaceAll('NAME', 'a'),
    'b.yaml': user.replaceAll('NAME', 'b'),
    'maps.yaml': stateManifest('a') + stateManifest('b'),
  });
  const args = [tempFile('policy.json', statePolicy()), 'unused-configmaps', '--from', `prod=${folder}`];
  const awaitResults = (up: Awaited<ReturnType<typeof startUp>>, state: object, unused: object) =>
    eventually(async () => expect(await up.results()).toMatchObject([state, { ...unused, matchCount: 0 }]));
  const first = await startUp(args);
  await awaitResults(first, { status: 'Provisioned', errors: [] }, { status: 'Provisioned' });
  const spoilt = [
    { status: 'Provisioned', partial: true, errors: [{ file: join(folder, 'a.yaml') }] },
    {
      status: 'Failed',
      stale: true,
      failureMessage: expect.stringContaining('a.yaml is broken or has lost its objects'),
    },
  ] as const;
  writeFileSync(join(folder, 'a.yaml'), 'apiVersion: v1\nkind: List\nitems: []\n');
  await awaitResults(first, ...spoilt);
  await first.stop();

  writeFileSync(join(folder, 'a.yaml'), 'error: You must be logged in to the server (Unauthorized)\n');
  const second = await startUp(args, { data: first.data });
  await awaitResults(second, ...spoilt);
  rmSync(join(folder, 'a.yaml'));
  await eventually(async () =>
    expect(await second.matches('unused-configmaps', 'prod')).toMatchObject([{ name: 'a' }]),
  );
});

test('manifests of one name are one match, in pages, counts and events, until all of them are mended', async () => {
  // The long messages make the matches fill many of the store's pages.
  const names = Array.from({ length: 60 }, (_, index) => `map-${String(index).padStart(2, '0')}`);
  const [long, other] = ['x'.repeat(900), 'y'.repeat(900)];
  const toFile = (state: string) => names.map((name) => stateManifest(name, state)).join('');
  const exception = tempFile('exception.json', stateException('known', [{ selector: 'state=known' }]));
  // An edit shows at once even for a policy that is not watched.
  const policy = statePolicy('bad-state', { watch: false, interval: '24h' });
  const up = await startOnFolder({ 'eu.yaml': toFile(long), 'us.yaml': toFile(other) }, [exception], policy);
  const result = await up.waitForResult({ matchCount: 60, counts: { listed: 120, matched: 60 } });
  expect(result.warnings[0]).toMatch(/ConfigMap shop\/map-00 is one match for 2 manifests: .*eu.yaml:2, .*us.yaml:2/);
  const before = await up.matches('bad-state', 'prod', '7');
  expect(before.map(({ name, message }) => [name, message])).toEqual(names.map((name) => [name, `${long}; ${other}`]));
  const events = await up.followEvents();

  up.write('eu.yaml', toFile('known'));
  await eventually(() => expect(listChanges(events)).toEqual(names.map((name) => `changed ${name}`)));
  expect((await up.waitForResult({ matchCount: 60 })).counts.excepted).toBeUndefined();
  const after = await up.matches('bad-state', 'prod', '7');
  expect(after.map(({ since, message }) => [since, message])).toEqual(before.map(({ since }) => [since, other]));

  up.write('us.yaml', toFile('ok'));
  await up.waitForResult({ matchCount: 0, counts: { excepted: 60 } });
  await eventually(() => expect(listChanges(events).slice(60)).toEqual(names.map((name) => `removed ${name}`)));
});

test('the demo gives the answers of select --from, has every severity, and stays current while nothing changes', async () => {
  const demo = startInGroup(['scripts/demo.mjs', '--data', tempDir()]);
  const api = await openConsole(demo);
  const readCurrent = () =>
    eventually(async () => {
      const results = await api.results();
      expect(results.filter((it) => it.status !== 'Provisioned' || it.partial || it.overdue)).toEqual([]);
      return results;
    });
  const results = await readCurrent();
  const found = results.filter(({ matchCount }) => matchCount > 0);
  expect(new Set(found.map(({ severity }) => severity))).toEqual(
    new Set(['critical', 'high', 'medium', 'low', 'info']),
  );
  expect(new Set(found.map(({ cluster }) => cluster.name))).toEqual(new Set(['dev', 'prod-eu', 'prod-us', 'staging']));
  expect(demo.output.stdout).toContain('examples/fleet/clusters/prod-ap/shop.yaml');

  const policies = ['recommended', 'finished-jobs', `${ROOT}examples/fleet/policies`];
  const selected = await cliJson(['select', ...policies, '--from', 'examples/fleet/clusters/prod-us']);
  const toAnswers = (some: any[]) =>
    new Map(some.map(({ name, hash, resultHash, counts }) => [name, { hash, resultHash, counts }]));
  expect(toAnswers(results.filter(({ cluster }) => cluster.name === 'prod-us'))).toEqual(toAnswers(selected.results));

  // Without a worker's confirmations, a watched result is overdue 15 s after it was saved.
  const saved = Math.max(...results.map(({ lastSuccessTime }) => Date.parse(lastSuccessTime)));
  await eventually(() => Date.now() > saved + 16_000);
  await readCurrent();
  expect(await demo.stop()).toMatchObject({ code: 0, stderr: '' });
});
