import { describe, expect, test } from 'vitest';
import { failure, run } from './run.ts';

const OBJECT = {
  kind: 'Pod',
  metadata: { creationTimestamp: '2026-03-03T05:06:07Z', labels: { 'app.kubernetes.io/name': 'db', 7: 'seven' } },
  spec: { paused: false, containers: [{ name: 'main' }] },
  status: {
    conditions: [
      { type: 'Ready', status: 'False', reason: 'Starting' },
      { type: 'Scheduled', status: 'True' },
    ],
  },
};
const DIGEST = `sha256:${'ab'.repeat(32)}`;

test.for<[string, unknown]>([
  ['get(obj, "spec.containers.1.name")', 'main'],
  ['get(obj, "metadata.labels.7")', 'seven'],
  ['get(obj, {"metadata", "labels", "app.kubernetes.io/name"})', 'db'],
  ['get(obj, "spec.paused", true)', false],
  ['get(obj, "spec.missing.deeper", 1)', 1],
  ['get(obj, "metadata.creationTimestamp.len")', undefined],
  ['get(nil, "spec")', undefined],
  ['quantity("300m")', 0.3],
  ['quantity("8Gi")', 8 * 2 ** 30],
  ['quantity("1.5Ki")', 1536],
  ['quantity("-2k")', -2000],
  ['quantity("129e6")', 129e6],
  ['quantity("1E")', 1e18],
  ['quantity("250000n")', 0.00025],
  ['quantity(2)', 2],
  ['quantity(nil)', undefined],
  ['time("1970-01-01T00:00:00Z")', 0],
  ['time("2045-06-01T12:00:00.25-02:30")', Date.parse('2045-06-01T12:00:00.25-02:30') / 1000],
  ['time("9999-12-31T23:59:59+01:00")', Date.parse('9999-12-31T23:59:59+01:00') / 1000],
  ['time(nil)', undefined],
  ['age(obj)', 86_400],
  ['age("2026-03-04T05:07:07Z")', -60],
  ['age({})', undefined],
  ['duration("1h30m")', 5400],
  ['duration("7d")', 604_800],
  ['duration("-1.5s")', -1.5],
  ['duration("300ms")', 0.3],
  ['duration("5µs")', 0.000005],
  ['duration("0")', 0],
  ['duration(nil)', undefined],
  ['condition(obj, "Ready").reason', 'Starting'],
  ['condition({}, "Ready")', undefined],
  ['hasCondition(obj, "Scheduled")', true],
  ['hasCondition(obj, "Ready")', false],
  ['hasCondition(obj, "Ready", "False")', true],
  ['hasCondition(obj, "Other", "False")', false],
  ['image("nginx")', { registry: 'docker.io', repository: 'library/nginx', tag: 'latest' }],
  ['image("team/app:1.2")', { registry: 'docker.io', repository: 'team/app', tag: '1.2' }],
  ['image("index.docker.io/redis:7")', { registry: 'docker.io', repository: 'library/redis', tag: '7' }],
  ['image("host:5000/a/b")', { registry: 'host:5000', repository: 'a/b', tag: 'latest' }],
  [`image("localhost/a@${DIGEST}")`, { registry: 'localhost', repository: 'a', digest: DIGEST }],
  [`image("a.example/b:V1@${DIGEST}")`, { registry: 'a.example', repository: 'b', tag: 'V1', digest: DIGEST }],
  ['image(nil)', undefined],
  ['podSpec(obj).paused', false],
  ['podSpec({kind = "StatefulSet", spec = {template = {spec = obj.spec}}}).paused', false],
  ['podSpec({kind = "CronJob", spec = {jobTemplate = {spec = {template = {spec = obj.spec}}}}}).paused', false],
  ['podSpec({kind = "Deployment"})', undefined],
  ['podSpec({kind = "Service", spec = obj.spec})', undefined],
  ['podSpec({})', undefined],
  ['podSpec(nil)', undefined],
  ['containers(obj)', [{ name: 'main' }]],
  ['containers({kind = "Pod", spec = {ephemeralContainers = {3}, containers = {2}, initContainers = {1}}})', [1, 2, 3]],
  ['containers({kind = "Service"})[1]', undefined],
  ['compareVersions("v1.29", "1.29.0+k3s1")', 0],
])('%s', ([expression, value]) => {
  expect(run(`return require("moonsieve").${expression}`, OBJECT)).toEqual(value);
});

test('compareVersions follows the precedence of semantic versions', () => {
  const versions = '0.9 1.0.0-1 1.0.0-alpha 1.0.0-alpha.1 1.0.0-alpha.x 1.0.0-beta.2 1.0.0-beta.11 1 1.9.0 v1.10'.split(
    ' ',
  );
  for (const [i, a] of versions.entries()) {
    for (const [j, b] of versions.entries()) {
      expect(run('return require("moonsieve").compareVersions(obj.a, obj.b)', { a, b }), `${a} ${b}`).toBe(
        Math.sign(i - j),
      );
    }
  }
});

describe("a malformed value is an error at the policy's line, even in a tail call", () => {
  test.for([
    ['quantity("8GB")', '"8GB" is not a quantity such as 500m or 8Gi'],
    ['quantity("1.2.3Gi")', 'is not a quantity'],
    ['quantity("")', 'is not a quantity'],
    ['quantity({})', 'a table is not a quantity'],
    ['time("2026-02-30T00:00:00Z")', 'is not an RFC 3339 time'],
    ['time("2026-01-02T03:04:05")', 'is not an RFC 3339 time'],
    ['time("2027-03-01")', '"2027-03-01" is not an RFC 3339 time'],
    ['time(("x"):rep(5000))', `"${'x'.repeat(200)}..." is not an RFC 3339 time`],
    ['containers("web")', '"web" is not an object'],
    ['age("yesterday")', '"yesterday" is not an RFC 3339 time'],
    ['duration("5")', 'is not a duration'],
    ['duration("1w")', '"1w" is not a duration'],
    ['duration("")', 'is not a duration'],
    ['image("Nginx")', '"Nginx" is not an image reference'],
    ['image("a//b")', 'is not an image reference'],
    ['image("a:")', 'is not an image reference'],
    ['compareVersions("latest", "1")', 'is not a version'],
    ['compareVersions("1..2", "1")', 'is not a version'],
    ['compareVersions("1", 1.10)', 'the number 1.1 is not a version'],
    ['condition(obj)', 'is not a condition type'],
    ['hasCondition(obj, "Ready", false)', 'the boolean false is not a status'],
    ['get(obj)', 'nil is not a path'],
    ['get(obj, "spec.containers[1].name")', 'is not a path'],
    ['get(obj, ".spec")', '".spec" is not a path'],
  ] as const)('%s', ([expression, message]) => {
    const lua = `local ms = require("moonsieve")\nfunction evaluate()\nreturn ms.${expression}\nend`;
    expect(failure(lua, OBJECT, { entry: 'evaluate' })).toMatchObject({
      line: 3,
      message: expect.stringContaining(message),
    });
  });
});

test('the module is not affected by a script that replaces the standard library', () => {
  const lua = 'string.match, string.find, tonumber, os.time = nil return require("moonsieve").quantity("1k")';
  expect(run(lua)).toBe(1000);
});
