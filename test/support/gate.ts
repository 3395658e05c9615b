import { expect } from 'vitest';

// Policies and manifests for the tests of the gate and of its reports.

/** A Selection that matches the ConfigMaps whose `data.bad` is set, with that as the message, and fails on `data.broken`. */
export function badMaps(name = 'bad-maps', spec: object = {}) {
  const evaluate = `function evaluate(obj)
    if obj.data.broken then error("cannot judge") end
    return {matching = obj.data.bad ~= nil, message = obj.data.bad}
  end`;
  const resourceSelectors = [{ version: 'v1', kind: 'ConfigMap', evaluate }];
  return {
    apiVersion: 'moonsieve.dev/v1',
    kind: 'Selection',
    metadata: { name },
    spec: { resourceSelectors, ...spec },
  };
}

export function configMap(name: string, data: object = { bad: 'wrong' }) {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'shop', name }, data };
}

export function exception(name: string) {
  const spec = { policies: ['*'], objects: [{ kind: 'ConfigMap', name }], reason: 'It is going away.' };
  return { apiVersion: 'moonsieve.dev/v1', kind: 'Exception', metadata: { name: 'legacy' }, spec };
}

/** Returns the text of a file in which document N stands on line N. */
export const jsonLines = (...documents: object[]) => documents.map((it) => `${JSON.stringify(it)}\n`).join('');

/** Parses a SARIF report, checks what GitHub code scanning demands beyond the schema, and returns its run. */
export function readSarifRun(text: string) {
  const { $schema, version, runs } = JSON.parse(text);
  expect([$schema, version, runs.length]).toEqual([expect.stringMatching(/^https:/), '2.1.0', 1]);
  const [{ tool, results }] = runs;
  const { name, rules } = tool.driver;
  expect(name).toBe('moonsieve');
  expect(rules.length).toBeGreaterThan(0);
  expect(new Set(rules.map((rule: any) => rule.id)).size).toBe(rules.length);
  for (const { shortDescription, fullDescription, help, properties } of rules) {
    for (const it of [shortDescription, fullDescription]) expect(it.text).toMatch(/^\S.{0,1023}$/s);
    expect(help.text).toMatch(/\S/);
    expect(properties?.tags.length ?? 0).toBeLessThanOrEqual(20);
  }
  expect(results.length).toBeLessThanOrEqual(25_000);
  const isComplete = ({ ruleId, ruleIndex, level, message, locations, partialFingerprints }: any) => {
    const { artifactLocation, region } = locations[0].physicalLocation;
    return (
      rules[ruleIndex].id === ruleId &&
      ['note', 'warning', 'error'].includes(level) &&
      message.text &&
      partialFingerprints.primaryLocationLineHash &&
      /^(?:file:\/\/\/|(?!\/|\.\.?\/))[\w%/.~!*'()-]+$/.test(artifactLocation.uri) &&
      region.startLine >= 1 &&
      region.endLine >= region.startLine &&
      region.startColumn >= 1 &&
      region.endColumn > region.startColumn
    );
  };
  expect(results.find((result: any) => !isComplete(result))).toBeUndefined();
  expect(new Set(results.map((it: any) => it.partialFingerprints.primaryLocationLineHash)).size).toBe(results.length);
  return runs[0];
}
