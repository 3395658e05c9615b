import { isJsonObject, type Json } from './json.ts';
import type { Labels } from './labels.ts';
import { type KubeObject, splitApiVersion } from './object.ts';
import type { Owner } from './result.ts';
import type { LogSource } from './selection.ts';
import type { GroupKind } from './type-match.ts';

// What moonsieve knows about Kubernetes' built-in workloads: their kinds, the labels of their Pods, and which one
// controls an object.

export const WORKLOAD_TYPES: readonly GroupKind[] = [
  { group: '', kind: 'ReplicationController' },
  { group: 'apps', kind: 'Deployment' },
  { group: 'apps', kind: 'ReplicaSet' },
  { group: 'apps', kind: 'StatefulSet' },
  { group: 'apps', kind: 'DaemonSet' },
  { group: 'batch', kind: 'Job' },
  { group: 'batch', kind: 'CronJob' },
];

const isWorkloadKind = (kind: Json | undefined): boolean => WORKLOAD_TYPES.some((type) => type.kind === kind);

function readPath(value: Json | undefined, path: readonly string[]): Json | undefined {
  return path.reduce((outer, key) => (isJsonObject(outer) ? outer[key] : undefined), value);
}

/** Returns the labels of a Pod, or those that a workload gives its Pods. Returns undefined for an object without Pods. */
export function readPodLabels(object: KubeObject): Labels | undefined {
  if (object.kind === 'Pod') return object.metadata?.labels ?? {};
  const holder = object.kind === 'CronJob' ? readPath(object, ['spec', 'jobTemplate']) : object;
  const template = readPath(holder, object.kind === 'PodTemplate' ? ['template'] : ['spec', 'template']);
  if (!isJsonObject(template)) return undefined;
  const labels = readPath(template, ['metadata', 'labels']);
  return isJsonObject(labels) ? (labels as Labels) : {};
}

/** Returns the names of the containers of a Pod that `logSource` asks for. An init container has to be named. */
export function chooseLogContainers(pod: KubeObject, { containers }: Pick<LogSource, 'containers'>): string[] {
  return (containers ? ['containers', 'initContainers'] : ['containers'])
    .flatMap((field) => readPath(pod, ['spec', field]) ?? [])
    .map((container) => readPath(container, ['name']))
    .filter((name): name is string => typeof name === 'string' && (containers?.includes(name) ?? true));
}

/** A CronJob names each Job after the minute since 1970 for which it was scheduled. This is 2017, when CronJobs began. */
const FIRST_CRON_MINUTE = 24_700_000;
/** The clocks of a control plane's machines may differ by this much. */
const CLOCK_SKEW_MINUTES = 60;

/** Returns the Deployment or the CronJob above a Pod's own controller, if the names that Kubernetes gave them show it. */
function inferOuterOwner({ metadata }: KubeObject, { kind, name }: Owner): Owner | undefined {
  const [, outerName, suffix] = /^(.+)-([^-]+)$/.exec(name) ?? [];
  if (!outerName) return undefined;
  if (kind === 'ReplicaSet' && suffix === metadata?.labels?.['pod-template-hash']) {
    return { kind: 'Deployment', name: outerName };
  }
  if (kind !== 'Job') return undefined;
  const latestMinute = Date.parse(metadata?.creationTimestamp ?? '') / 60_000 + CLOCK_SKEW_MINUTES;
  const isScheduled = Number(suffix) >= FIRST_CRON_MINUTE && Number(suffix) <= latestMinute;
  return isScheduled ? { kind: 'CronJob', name: outerName } : undefined;
}

/**
 * Returns the workload that controls an object, as far as the object itself shows. Whatever controls a Pod or a
 * ReplicaSet counts as a workload, such as an Argo Rollout, but the Node of a static Pod does not.
 */
export function findOwner(object: KubeObject): Owner | undefined {
  const references = object.metadata?.ownerReferences;
  const controller = Array.isArray(references) && references.filter(isJsonObject).find((it) => it.controller === true);
  if (!controller || typeof controller.kind !== 'string' || typeof controller.name !== 'string') return undefined;
  const owner = { kind: controller.kind, name: controller.name };
  const { group } = splitApiVersion(typeof controller.apiVersion === 'string' ? controller.apiVersion : '');
  if (object.kind === 'Pod' && ['', 'apps', 'batch'].includes(group)) {
    return owner.kind === 'Node' ? undefined : (inferOuterOwner(object, owner) ?? owner);
  }
  return object.kind === 'Pod' || object.kind === 'ReplicaSet' || isWorkloadKind(owner.kind) ? owner : undefined;
}
