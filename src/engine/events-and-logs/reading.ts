import pLimit from 'p-limit';
import { forwardAbort } from '../../async/cancellation.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { describeObject, type KubeObject, toObjectRef } from '../../model/object.ts';
import { findRejectingFilter, isInNamespaces, isOtherCoreVersion, type LogSource } from '../../model/selection.ts';
import { findItemNamespace, type ListPage, type ListQuery, type PodLogs, type Source } from '../../model/source.ts';
import { chooseLogContainers } from '../../model/workloads.ts';
import { MB } from '../../sandbox/protocol.ts';
import { stringifyAnyDepth } from '../deep-objects.ts';
import { parsePageItems } from '../page-items.ts';
import type { EngineCall } from '../sandbox-call.ts';
import { type SelectorScan, selectsMatches } from '../selection-state.ts';
import type { EventsAndLogs, JudgedPage } from '../tasks.ts';
import { type EventIndex, findEvents, listEvents } from './events.ts';

// A selector with `includeEvents` or `logSource` has a list of its own. This file stands between that list and the
// sandbox: it keeps the objects that pass the selector's filters, and puts the Events and logs of each beside it.

/** One call to the engine reads the logs of this many Pods at once, which leaves a cluster's other requests room. */
const PODS_AT_ONCE = 8;

/** A page is passed on when its Events and logs have reached this size, so only a few Pods' logs are in memory at once. */
const MAX_PAGE_BYTES = 4 * MB;

/** An object that passed the filters, and its index in its page. */
interface Candidate {
  object: KubeObject;
  at: number;
  attached?: EventsAndLogs;
}

function listCandidates(page: ListPage, { selector, selection: { spec } }: SelectorScan): Candidate[] {
  return parsePageItems(page).flatMap((object, at) => {
    if (isOtherCoreVersion(selector, page.apiVersion) || findRejectingFilter(selector, object)) return [];
    const isOutside = selectsMatches(spec) && !isInNamespaces(spec.namespaces, findItemNamespace(object, page));
    return isOutside ? [] : { object, at };
  });
}

function measureAttached({ events, logs }: EventsAndLogs = {}): number {
  const texts = logs ? [...logs.current.values(), ...logs.previous.values()] : [];
  return texts.reduce((sum, { length }) => sum + length, JSON.stringify(events ?? []).length);
}

function toJudgedPage(page: ListPage, candidates: readonly Candidate[], isFirstPart: boolean): JudgedPage {
  return {
    ...page,
    restarted: page.restarted && isFirstPart,
    json: Buffer.from(`{"items":[${candidates.map(({ object }) => stringifyAnyDepth(object)).join(',')}]}`),
    layout: undefined,
    sources: page.sources && candidates.map(({ at }) => page.sources?.[at]),
    eventsAndLogs: candidates.map(({ attached }) => attached),
  };
}

/** Yields the result of `map` for each item in order, and meanwhile keeps the next few calls under way. */
async function* mapAhead<T, R>(items: readonly T[], map: (item: T) => Promise<R>): AsyncGenerator<R> {
  const pending: Promise<R>[] = [];
  for (const item of items) {
    const result = map(item);
    // It is awaited later, or never if an earlier one fails.
    result.catch(() => {});
    if (pending.push(result) === PODS_AT_ONCE) yield await (pending.shift() as Promise<R>);
  }
  yield* pending;
}

/** Reads Events and logs for the selections of one call to the engine. They share the Events of each namespace. */
export class EventsAndLogsReader {
  readonly #source: Source;
  readonly #call: EngineCall;
  readonly #events = new Map<string | undefined, Promise<EventIndex>>();
  readonly #limit = pLimit(PODS_AT_ONCE);

  constructor(source: Source, call: EngineCall) {
    this.#source = source;
    this.#call = call;
  }

  /** Lists a scan's objects with their Events and logs. Throws if any of those cannot be read. */
  async *list(scan: SelectorScan, query: ListQuery): AsyncGenerator<JudgedPage> {
    const controller = new AbortController();
    const { signal } = controller;
    const stops = [this.#call.signal, scan.selection.abandoned].map((it) => forwardAbort(it, () => controller.abort()));
    try {
      for await (const page of this.#source.list(query, signal)) yield* this.#splitPage(scan, page, signal);
    } finally {
      for (const stopForwarding of stops) stopForwarding();
      controller.abort();
    }
  }

  async *#splitPage(scan: SelectorScan, page: ListPage, signal: AbortSignal): AsyncGenerator<JudgedPage> {
    const part: Candidate[] = [];
    let [bytes, isFirstPart] = [0, true];
    for await (const candidate of mapAhead(listCandidates(page, scan), (it) => this.#attach(scan, page, it, signal))) {
      if (!candidate) continue;
      part.push(candidate);
      bytes += measureAttached(candidate.attached);
      if (bytes < MAX_PAGE_BYTES) continue;
      yield toJudgedPage(page, part.splice(0), isFirstPart);
      [bytes, isFirstPart] = [0, false];
    }
    yield toJudgedPage(page, part, isFirstPart);
  }

  /** Returns undefined for a Pod that has been deleted or replaced since the list. */
  async #attach(
    scan: SelectorScan,
    page: ListPage,
    candidate: Candidate,
    signal: AbortSignal,
  ): Promise<Candidate | undefined> {
    const { includeEvents, logSource, includeDeletingResources } = scan.selector;
    const { object } = candidate;
    // The sandbox counts a terminating object, and runs no script on it.
    if (object.metadata?.deletionTimestamp && !includeDeletingResources) return candidate;
    const events = includeEvents && findEvents(await this.#getEvents(scan), object, page);
    if (!logSource) return { ...candidate, attached: { events } };
    const logs = await this.#readLogs(object, logSource, signal);
    return logs && { ...candidate, attached: { events, logs } };
  }

  async #getEvents({ selector: { namespace }, selection }: SelectorScan): Promise<EventIndex> {
    const listing = this.#events.get(namespace) ?? listEvents(this.#source, namespace, this.#call);
    this.#events.set(namespace, listing);
    const index = await listing;
    if (this.#source.audit && index.size === 0) selection.warnings.add('the files hold no Events, so events is empty');
    return index;
  }

  async #readLogs(pod: KubeObject, logSource: LogSource, signal: AbortSignal): Promise<PodLogs | undefined> {
    const { readLogs } = this.#source;
    if (readLogs) {
      const query = { ...logSource, pod, containers: chooseLogContainers(pod, logSource) };
      return this.#limit(() => readLogs(query, signal));
    }
    const problem = `logSource needs the logs of ${describeObject(toObjectRef(pod))}, and files have none`;
    throw new MoonsieveError('Invalid', `${problem}: run it on a cluster, or give \`logs\` in a test case`);
  }
}
