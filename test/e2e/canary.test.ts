import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RESULT_FORMATS, STATUS_FORMATS } from '../../src/report/formats.ts';
import { HISTORY_FORMATS } from '../../src/report/history.ts';
import { QUERY_FORMATS } from '../../src/report/query.ts';
import { SELECT_FORMATS } from '../../src/report/select-formats.ts';
import { cli } from '../support/cli.ts';
import { cluster } from '../support/cluster.ts';
import { controllerTests, readyOf } from '../support/controller.ts';
import { eventually } from '../support/eventually.ts';
import { dumpRedis, MARKER, storeMarker } from '../support/scan.ts';
import { startSchedules } from '../support/schedules.ts';
import { serveFleet } from '../support/server.ts';
import { newPath, restore, selecting, snapshot, trySnapshot } from '../support/snapshot.ts';
import { tempFile } from '../support/temp.ts';
import { ours } from '../support/writes.ts';

const start = controllerTests();

const ROUNDS = 4;

const canaries = fc.stringMatching(/^[A-Z][a-z0-9]{7}[-_ "\\/%é]?[A-Za-z0-9]{8,24}$/);

/** A Secret on its own, or within an object of another kind by way of these keys. */
const places = fc.record({
  keys: fc.array(fc.constantFrom('workload', 'manifests', 'template', 0), { maxLength: 3 }),
  field: fc.constantFrom('data', 'stringData'),
});

/** What scripts do with a value by mistake, or to be helpful. `v` is the value as the object has it. */
const SLIPS = [
  'error("cannot use " .. v)',
  'error({message = v:upper()})',
  'return {matching = true, message = "weak: " .. v:sub(2, 15)}',
  'return {matching = true, message = json.encode(obj)}',
  'print(v, string.format("%q", v)) return {matching = false}',
  'return {matching = obj[v].field}',
  'return {matching = true}',
];

const nest = (keys: (string | number)[], value: unknown): unknown =>
  keys.reduceRight((inner, key) => (key === 0 ? [inner] : { [key]: inner }), value);

test('no way out holds the value of a Secret, wherever the Secret is', async () => {
  const fleet = await start();
  const { hub, client, redis, kubeconfig } = fleet;
  const holderType = await hub.defineKind('Holder');
  const worker = await fleet.workerProcess('--allow-writes', '--log-level', 'debug');
  fleet.controller();
  await storeMarker(client);
  const server = await serveFleet(redis.url);
  let round = 0;

  async function plant(canary: string, keys: (string | number)[], field: string) {
    const namespace = await hub.namespace();
    const values = { password: field === 'data' ? Buffer.from(canary).toString('base64') : canary };
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { namespace, name: 'db' }, [field]: values };
    const { apiVersion, kind, group } = holderType;
    const holder = { apiVersion, kind, metadata: secret.metadata, spec: { in: nest(keys, secret) } };
    for (const object of [secret, holder]) {
      const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(object) };
      await hub.apply({ ...object, metadata: { ...object.metadata, annotations } });
    }
    const path = (first: number) =>
      `spec["in"]${keys.map((key) => (key === 0 ? `[${first}]` : `.${key}`)).join('')}.${field}.password`;
    return [
      {
        selector: { version: 'v1', kind: 'Secret', namespace },
        resource: 'secrets',
        lua: 'data.password',
        cel: 'data.password',
      },
      { selector: { group, version: 'v1', kind, namespace }, resource: `holders.${group}`, lua: path(1), cel: path(0) },
    ];
  }

  function listDefinitions({ selector, resource, lua, cel }: Awaited<ReturnType<typeof plant>>[number]) {
    const scripted = (entry: string, body: string) =>
      `local json = require("json") function ${entry}() local obj = obj or resources[1] local v = obj.${lua} ${body} end`;
    const selection = (fields: object, spec: object = {}) =>
      ours('Selection', { resourceSelectors: [{ ...selector, ...fields }], collectResources: true, ...spec });
    const transform = (body: string) =>
      ours('Action', { actionType: 'Update', resourceSelectors: [selector], transform: scripted('transform', body) });
    const patch = (patch: string, patchType = 'merge') =>
      ours('Action', {
        actionType: 'Patch',
        kube: { resource, namespace: selector.namespace, name: 'db', patchType, patch },
      });
    return [
      ...SLIPS.map((slip) => selection({ evaluate: scripted('evaluate', slip) })),
      ...['bool', 'double', 'timestamp', 'duration'].map((to) =>
        selection({ evaluateCEL: [{ name: to, rule: `string(${to}(resource.${cel})) == ""` }] }),
      ),
      selection(
        {},
        { aggregatedSelection: scripted('evaluate', 'print(v) return {resources = resources, message = v}') },
      ),
      selection({}, { aggregatedSelection: scripted('evaluate', 'error(v)') }),
      selection({ health: `local v = obj.${lua} return {status = "Degraded", message = v}` }),
      transform('error(v)'),
      transform('print(v) return {resource = obj, message = v}'),
      transform('obj.metadata.labels = {copy = v .. "!"} return {resource = obj}'),
      patch('metadata: {labels: {seen: "yes"}}'),
      patch('metadata: {lables: {}}'),
      patch('metadata: {labels: {seen: 1}}'),
    ];
  }

  async function collectOutput(planted: Awaited<ReturnType<typeof plant>>) {
    const definitions = planted
      .flatMap(listDefinitions)
      .map((it, index) => ({ ...it, metadata: { name: `r${round}-${index}` } }));
    const output: Record<string, unknown> = {};
    for (const kind of ['Selection', 'Action']) {
      const results = await client.submit(
        definitions.filter((it) => it.kind === kind),
        { wait: true },
      );
      expect(new Set(results.map(({ status }) => status))).toEqual(new Set(['Provisioned', 'Failed']));
      output[`${kind} results`] = results;
    }
    expect(JSON.stringify(output)).toContain('[masked]');

    for (const [index, { selector, resource: resourceName, cel, lua }] of planted.entries()) {
      const resourceSelectors = [{ ...selector, evaluateCEL: [{ name: 'cast', rule: `bool(resource.${cel})` }] }];
      const resource = await hub.apply(
        ours('Selection', { resourceSelectors }, { name: `resource-${round}-${index}` }),
      );
      output[`status ${index}`] = await eventually(async () => {
        const { status } = await hub.get(resource);
        return readyOf(status)?.reason === 'Failed' && status;
      });
      const file = selecting([
        {
          ...selector,
          evaluate: `function evaluate() print(obj.${lua}) return {matching = true, message = obj.${lua}} end`,
        },
      ]);
      const local = (...args: string[]) => cli([...args, '--kubeconfig', kubeconfig]);
      const name = `${selector.namespace}/db`;
      const columns = ['obj', `obj.${lua}`, `base64Decode(obj.${lua})`, `print(obj.${lua})`];
      const query = ['query', resourceName, '-n', selector.namespace];
      query.push(...columns.flatMap((column, at) => ['--column', `c${at}=${column}`]));
      // Each round tries another of the four formats.
      const format = Object.keys(QUERY_FORMATS)[round - 1] as string;
      const commands = await Promise.all([
        local(...query, '-o', format),
        local('select', file, '--explain', name, '-o', 'json'),
        local('capture', file, name),
      ]);
      expect(commands.map(({ code }) => code)).toEqual([0, 0, 0]);
      const folder = join(dirname(file), 'testdata');
      output[`commands ${index}`] = commands;
      output[`fixtures ${index}`] = readdirSync(folder).map((it) => readFileSync(join(folder, it), 'utf8'));
      output[`keyless snapshot ${index}`] = await trySnapshot(
        fleet,
        [file, '--cluster', 'prod', '--out', newPath()],
        {},
      );
      expect(output[`keyless snapshot ${index}`]).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('needs a key'),
      });
    }
    const reading = [
      ['status'],
      ['status', '-n', planted[0]?.selector.namespace ?? '', '--cluster', 'pr*', '-o', 'json'],
      ['status', `r${round}-2`],
      ['get', `r${round}-2`],
      ['get', `r${round}-${definitions.length - 3}`, '-o', 'json'],
      ['workers', '-o', 'json'],
      ['events', '--since', '1h', '--name', `r${round}-*`],
    ];
    const read = await Promise.all(reading.map((args) => cli([...args, '--redis', redis.url])));
    expect(read.map(({ code, stdout }) => stdout && code)).toEqual([1, 1, 0, 0, 0, 0, 0]);
    output['fleet commands'] = read;
    const selections = definitions.filter(({ kind }) => kind === 'Selection').map((it) => JSON.stringify(it));
    const select = ['select', tempFile('slips.yaml', selections.join('\n---\n')), '--kubeconfig', kubeconfig];
    const listReports = (command: string[], formats: object) =>
      Object.keys(formats).flatMap((format) => (format in RESULT_FORMATS ? [] : [[...command, '-o', format]]));
    const reports = [
      ...listReports(select, SELECT_FORMATS),
      ...listReports(['status', '--redis', redis.url], STATUS_FORMATS),
    ];
    // The rounds share the reports between them.
    for (const args of reports.filter((_, at) => at % ROUNDS === round - 1)) {
      const report = await cli(args);
      expect(report).toMatchObject({ code: 1, stdout: expect.stringContaining('masked') });
      output[`${args[0]} -o ${args.at(-1)}`] = report;
    }
    for (const path of [
      '/results?limit=1000',
      '/matches',
      '/findings.csv',
      '/gaps?name=*&limit=200',
      `/history?name=r${round}-${definitions.length - 4}`,
    ]) {
      const response = await server.request(path);
      expect([path, response.status]).toEqual([path, 200]);
      output[path] = await response.text();
    }
    const sealed = await snapshot(fleet, selecting(planted.map(({ selector }) => selector)), '--cluster', 'prod');
    return {
      ...output,
      snapshot: readFileSync(sealed, 'utf8'),
      redis: await dumpRedis(redis.url),
      log: worker.output.stderr,
    };
  }

  await fc.assert(
    fc.asyncProperty(canaries, places, async (canary, { keys, field }) => {
      round++;
      const output = await collectOutput(await plant(canary, keys, field));
      expect(output.redis).toContain(MARKER);
      // The start of a canary has no character that JSON would escape, and base64 is compared on a boundary.
      const encoded = Buffer.from(canary).toString('base64');
      const pieces = [canary.slice(1, 8), canary.slice(-8), encoded.slice(2, 12), encoded.slice(-12, -2)];
      for (const [where, value] of Object.entries(output)) {
        const text = JSON.stringify(value).toLowerCase();
        expect(
          pieces.filter((piece) => text.includes(piece.toLowerCase())),
          where,
        ).toEqual([]);
      }
    }),
    { seed: 20_261_229, numRuns: ROUNDS, endOnFailure: true },
  );
});

test('a scheduled Action puts no value of a Secret in its history, among what waits, or in its events', async () => {
  const { client, namespace, redis, run, matching, awaitRuns } = await startSchedules();
  const value = 'correct-horse';
  const encoded = Buffer.from(value).toString('base64');
  for (const name of ['fails', 'tells']) {
    await cluster.apply({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { namespace, name },
      data: { password: encoded },
    });
  }
  const transform = `function transform()
    local v = obj.data.password .. " " .. base64Decode(obj.data.password)
    if obj.metadata.name == "fails" then error(v) end
    obj.metadata.labels = {seen = "yes"}
    return {resource = obj, message = v}
  end`;
  const evaluate = 'function evaluate() return {matching = true, message = obj.data.password} end';
  await run(matching('Update', { schedule: '@every 1s', transform }, { kind: 'Secret', evaluate }));
  await awaitRuns();
  const commands = [
    ...Object.keys(HISTORY_FORMATS).map((format) => ['history', 'x', '-o', format]),
    ...Object.keys(STATUS_FORMATS).map((format) => ['status', 'x', '-o', format]),
    ['events', '-o', 'json'],
  ];
  await storeMarker(client);
  const outputs = await Promise.all(commands.map((args) => cli([...args, '--redis', redis.url])));
  for (const { stdout } of outputs) expect(stdout).toContain('masked');
  const stored = await dumpRedis(redis.url);
  expect(stored).toContain(MARKER);
  expect(JSON.stringify([outputs, stored])).not.toMatch(new RegExp(`${value}|${encoded.slice(0, 12)}`));
});

test('an object with a Secret inside, also in its state, comes back whole from a snapshot', async () => {
  const fleet = await start();
  const { hub, namespace } = fleet;
  const { apiVersion, kind, group } = await hub.defineKind('Work');
  const secret = { apiVersion: 'v1', kind: 'Secret', stringData: { password: 'correct-horse' } };
  const content = { spec: { manifests: [secret] }, status: { state: { applied: secret } } };
  const work = await hub.apply({ apiVersion, kind, metadata: { namespace, name: 'a' }, ...content });
  const file = await snapshot(fleet, selecting([{ group, version: 'v1', kind, namespace }]), '--cluster', 'prod');
  expect(readFileSync(file, 'utf8')).not.toContain('correct-horse');
  await hub.delete(work);
  await restore(fleet, file, '--cluster', 'prod');
  expect(await hub.get(work)).toMatchObject(content);
});

test('capture blanks credentials in env, and keeps the keys of a nested Secret', async () => {
  const { hub, namespace, kubeconfig } = await start();
  const { apiVersion, kind, group } = await hub.defineKind('App');
  const hidden = ['DB_PASSWORD', 'apiKey', 'GITHUB_TOKEN', 'AWS_SECRET_ACCESS_KEY', 'MYSQL_PWD', 'REDIS_PASS'];
  const env = [
    ...hidden.map((name) => ({ name, value: 'correct-horse' })),
    { name: 'DATABASE_URL', value: 'postgres://app:correct-horse@db/app' },
    { name: 'JDBC', value: 'Server=db;Password=correct-horse' },
    { name: 'LOG_LEVEL', value: 'debug' },
    { name: 'KEYCLOAK_URL', value: 'https://login.example:8443/a@b' },
  ];
  const spec = { containers: [{ env }], secret: { kind: 'Secret', stringData: { password: 'correct-horse' } } };
  const annotations = { 'kapp.k14s.io/original': JSON.stringify({ spec: { containers: spec.containers } }) };
  await hub.apply({ apiVersion, kind, metadata: { namespace, name: 'a', annotations }, spec });
  const file = selecting([{ group, version: 'v1', kind }]);
  await cli(['capture', file, `${namespace}/a`, '--kubeconfig', kubeconfig]);
  const fixture = readFileSync(join(dirname(file), `testdata/app-${namespace}-a.yaml`), 'utf8');
  expect(fixture).not.toContain('correct-horse');
  expect(fixture.match(/(?:value|password): .*/g)).toEqual([
    ...Array(8).fill('value: ""'),
    'value: debug',
    'value: https://login.example:8443/a@b',
    'password: ""',
  ]);
});
