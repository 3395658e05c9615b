import { z } from 'zod';
import { asMoonsieveError, MoonsieveError } from '../model/errors.ts';
import { describeObject, type KubeObject, toObjectRef } from '../model/object.ts';
import type { LogQuery, PodLogs } from '../model/source.ts';
import { validate } from '../model/validate.ts';
import { type ApiCaller, createCollectionRequester, pathSchema } from './collection.ts';
import { buildHttpError, parseResponse, prefixError } from './failures.ts';
import type { Status } from './object-failures.ts';

// This file reads the end of a Pod's logs. It tells a log that does not exist, which is a fact about the Pod, from one
// that could not be read, which is a failure.

/** All the logs of one Pod may take this much together. */
const MAX_POD_LOGS_MB = 4;

/** The kubelet has sent its 200 by the time that it opens a log, so it writes these failures as the log's only line. */
const KUBELET_FAILURE =
  /^(?:unable to retrieve container logs for|failed to try resolving symlinks in path|failed to open log file) [^\n]*$/i;
const MAX_KUBELET_FAILURE_BYTES = 4096;

const stateSchema = z.object({
  running: z.object({}).optional(),
  terminated: z.object({ containerID: z.string().optional(), reason: z.string().optional() }).optional(),
});

const containerStatusesSchema = z
  .array(z.object({ name: z.string(), restartCount: z.number(), state: stateSchema, lastState: stateSchema }).partial())
  .default([]);

const podSchema = z.object({
  spec: z.object({ nodeName: z.string().optional() }),
  status: z
    .object({
      phase: z.string().optional(),
      containerStatuses: containerStatusesSchema,
      initContainerStatuses: containerStatusesSchema,
    })
    .prefault({}),
});

const uidListSchema = z.object({ items: z.array(z.object({ metadata: z.object({ uid: z.string() }) })).nullable() });

/** One run of one container, and what the Pod's status says of its log. With `Unknown`, only the kubelet can tell. */
interface Instance {
  container: string;
  which: keyof PodLogs;
  log: 'Exists' | 'None' | 'Unknown';
}

/** The kubelet reports a container that it has no trace of as terminated, for example after it has evicted the Pod. */
function hasRun({ running, terminated }: z.output<typeof stateSchema> = {}): boolean {
  return Boolean(running ?? (terminated && (terminated.containerID || terminated.reason !== 'ContainerStatusUnknown')));
}

function listInstances({ pod, containers, previous }: LogQuery): Instance[] {
  const { spec, status } = validate(podSchema, pod);
  const mayHaveStarted = spec.nodeName && status.phase !== 'Failed' && status.phase !== 'Succeeded';
  return containers.flatMap((container): Instance[] => {
    const own = [...status.containerStatuses, ...status.initContainerStatuses].find(({ name }) => name === container);
    if (!own) return [{ container, which: 'current', log: mayHaveStarted ? 'Unknown' : 'None' }];
    // While a container waits to be restarted, the kubelet gives the log of its last run as the current one.
    const log = hasRun(own.state) || hasRun(own.lastState) ? 'Exists' : 'None';
    const current: Instance = { container, which: 'current', log };
    if (!previous || !own.restartCount) return [current];
    const previousLog = hasRun(own.lastState) ? 'Exists' : own.lastState?.terminated ? 'None' : 'Unknown';
    return [current, { container, which: 'previous', log: previousLog }];
  });
}

function explainStatus(code: number, action: string, status: Status | undefined): MoonsieveError {
  if (code !== 404 && code < 500) return buildHttpError(code, action, status?.message);
  const advice = "check that the Pod's Node is up, and that the API server can reach its kubelet";
  return new MoonsieveError('Unavailable', `the API server answered ${code} to the request to ${action}: ${advice}`);
}

/** Returns undefined if the kubelet says that the instance has not run, and the Pod's status does not say otherwise. */
async function requestLog(
  { connection, impersonate, groups }: ApiCaller,
  { pod, tailLines }: LogQuery,
  { container, which, log }: Instance,
  maxBytes: number,
  signal: AbortSignal,
): Promise<Buffer | undefined> {
  const { namespace, name } = toObjectRef(pod);
  validate(pathSchema, { group: '', namespace });
  // The byte beyond the bound shows that the log was cut short.
  const search = new URLSearchParams({ container, tailLines: `${tailLines}`, limitBytes: `${maxBytes + 1}` });
  if (which === 'previous') search.set('previous', 'true');
  const { status, body } = await connection.request({
    action: `get pods/log in namespace ${namespace}`,
    path: `/api/v1/namespaces/${namespace}/pods/${encodeURIComponent(name)}/log?${search.toString()}`,
    accept: 'application/json, */*',
    impersonate,
    groups,
    maxBodyMb: 2 * MAX_POD_LOGS_MB,
    tolerate: [400],
    explain: explainStatus,
    signal,
  });
  if (status === 400 && log === 'Unknown') return undefined;
  if (status !== 200 || (body.length < MAX_KUBELET_FAILURE_BYTES && KUBELET_FAILURE.test(body.toString()))) {
    const advice = 'it may have removed the container, or have lost its container runtime';
    throw new MoonsieveError('Unavailable', `the kubelet does not have it, though the container has run: ${advice}`);
  }
  if (body.length <= maxBytes) return body;
  const advice = 'lower logSource.tailLines, or name fewer containers';
  throw new MoonsieveError('LimitExceeded', `the Pod's logs are more than ${MAX_POD_LOGS_MB} MB: ${advice}`);
}

/**
 * If its connection to the kubelet breaks, the API server ends the response as though the log were complete. So a log
 * with fewer lines than were asked for is read a second time, which fails if the kubelet has gone.
 */
async function readLog(request: () => Promise<Buffer | undefined>, tailLines: number): Promise<Buffer | undefined> {
  const first = await request();
  if (!first || first.toString('latin1').split('\n').length > tailLines) return first;
  const second = await request();
  return second && second.length > first.length ? second : first;
}

async function readInstances(caller: ApiCaller, query: LogQuery, signal: AbortSignal): Promise<PodLogs> {
  const logs: PodLogs = { current: new Map(), previous: new Map() };
  let room = MAX_POD_LOGS_MB * 1024 * 1024;
  for (const instance of listInstances(query).filter(({ log }) => log !== 'None')) {
    const { container, which } = instance;
    const bytes = await readLog(() => requestLog(caller, query, instance, room, signal), query.tailLines).catch(
      (error: unknown) => {
        const subject = `the ${which} log of the container ${container} of ${describeObject(toObjectRef(query.pod))}`;
        throw prefixError(subject, asMoonsieveError(error));
      },
    );
    if (bytes) logs[which].set(container, bytes);
    room -= bytes?.length ?? 0;
  }
  return logs;
}

/** Whether the Pod has been deleted or replaced. It asks with a list, because the caller may not have the verb `get`. */
async function isGone(caller: ApiCaller, pod: KubeObject, signal: AbortSignal): Promise<boolean> {
  const { namespace, name } = toObjectRef(pod);
  const query = { group: '', version: 'v1', kind: 'Pod', namespace, name, metadataOnly: true };
  const { body, action } = await createCollectionRequester(caller, query, 'list')({}, signal);
  const { items } = parseResponse(uidListSchema, body.toString(), action);
  return !items?.some(({ metadata }) => metadata.uid === pod.metadata?.uid);
}

/** Implements `Source.readLogs`. A log is asked for by name, so a failure or an empty log may be about another Pod. */
export async function readPodLogs(
  caller: ApiCaller,
  query: LogQuery,
  signal: AbortSignal,
): Promise<PodLogs | undefined> {
  let logs: PodLogs;
  try {
    logs = await readInstances(caller, query, signal);
  } catch (error) {
    if (await isGone(caller, query.pod, signal).catch(() => false)) return undefined;
    throw error;
  }
  const hasEmptyLog = [...logs.current.values()].some(({ length }) => length === 0);
  return hasEmptyLog && (await isGone(caller, query.pod, signal)) ? undefined : logs;
}
