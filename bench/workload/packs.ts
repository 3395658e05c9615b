import { expect } from 'vitest';
import { isUnfinished } from './pods.ts';

// Works out in plain JavaScript what some policies of the `recommended` pack match among the workload's Pods, so that a
// quick but wrong run of the pack fails the benchmark. They judge only the spec, which is the same in files and live.

const listContainers = ({ initContainers = [], containers }: any): any[] => [...initContainers, ...containers];
const hasRepeats = (names: string[]) => new Set(names).size < names.length;

const RULES: Record<string, (spec: any) => boolean> = {
  'dangerous-capabilities': (spec) =>
    listContainers(spec).some((it) => /NET_ADMIN|SYS_PTRACE/.test(it.securityContext?.capabilities?.add)),
  'duplicate-env-variables': (spec) =>
    listContainers(spec).some(({ env = [] }) => hasRepeats(env.map(({ name }: any) => name))),
  'host-path-volumes': (spec) => spec.volumes.some((it: any) => it.hostPath),
  'missing-readiness-probes': (spec) =>
    spec.restartPolicy === 'Always' && spec.containers.some((it: any) => !it.readinessProbe),
  'missing-requests': (spec) => listContainers(spec).some(({ resources }) => !resources.requests),
  'privileged-pods': (spec) => spec.hostPID || listContainers(spec).some((it) => it.securityContext?.privileged),
  'secrets-in-env': (spec) =>
    listContainers(spec).some(({ env = [] }) => env.some(({ name }: any) => name.endsWith('_PASSWORD'))),
};

/** `results` are those of the pack on `copies` copies of the Pods. Returns how many matches they have in all. */
export function checkRecommended(results: any[], pods: any[], copies = 1): number {
  expect(results.filter(({ status }) => status !== 'Provisioned')).toEqual([]);
  const running = pods.filter(isUnfinished);
  for (const [policy, rule] of Object.entries(RULES)) {
    const expected = running
      .filter(({ spec }) => rule(spec))
      .flatMap(({ metadata }) => Array<string>(copies).fill(metadata.name));
    const { matches } = results.find(({ name }) => name === policy);
    expect(matches.map(({ name }: any) => name).sort(), policy).toEqual(expected.sort());
  }
  return results.reduce((sum, { matches }) => sum + matches.length, 0);
}
