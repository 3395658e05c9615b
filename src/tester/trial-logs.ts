import { createObjectSource } from '../files/source.ts';
import { DEFAULT_NAMESPACE, type KubeObject } from '../model/object.ts';
import type { LogQuery, PodLogs, Source } from '../model/source.ts';
import { chooseLogContainers } from '../model/workloads.ts';
import type { TrialInput, TrialLog } from './suites/case.ts';

// A test case has no kubelet, so its own `logs` answer a Cleaner's `logSource`.

/** Whether a log is that of one of this object's containers. */
export function isLogOf({ pod, container }: TrialLog, object: KubeObject): boolean {
  const { name, namespace } = object.metadata ?? {};
  const isNamed = object.kind === 'Pod' && [name, `${namespace || DEFAULT_NAMESPACE}/${name}`].includes(pod);
  return isNamed && chooseLogContainers(object, { containers: [container] }).length > 0;
}

function findLogs(logs: readonly TrialLog[], { pod, containers, tailLines, previous }: LogQuery): PodLogs {
  const found: PodLogs = { current: new Map(), previous: new Map() };
  for (const log of logs) {
    if (!isLogOf(log, pod) || !containers.includes(log.container) || (log.previous && !previous)) continue;
    const lines = log.text.split(/(?<=\n)/).slice(-tailLines);
    found[log.previous ? 'previous' : 'current'].set(log.container, Buffer.from(lines.join('')));
  }
  return found;
}

/** Returns a trial's objects as a Source. If the trial has no `logs`, a selector that reads them fails, as on files. */
export function createTrialSource({ objects, kubernetesVersion, logs }: Omit<TrialInput, 'definition'>): Source {
  const source = createObjectSource(objects, kubernetesVersion);
  return logs ? { ...source, readLogs: async (query) => findLogs(logs, query) } : source;
}
