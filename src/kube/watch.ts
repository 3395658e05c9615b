import type { IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { forwardAbort } from '../async/cancellation.ts';
import { asMoonsieveError, hasReason, isRetryable, MoonsieveError } from '../model/errors.ts';
import { isJsonObject } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import type { CollectionRequester } from './collection.ts';
import { buildHttpError, parseResponse } from './failures.ts';

// This file keeps a Kubernetes watch open. It resumes from the last resourceVersion after each disconnect, with
// backoff.

const MIN_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 5000;
const MIN_ATTEMPTS = 3;
/** A connection that lasted this long and then closed was a working one. */
const MIN_HEALTHY_MS = 900;
/** How late the server may be in ending a watch, before the connection counts as dead. */
const MAX_GRACE_MS = 5000;
/** A connection lasts at most this long and a third more, which bounds the time for which a dead one goes unnoticed. */
const MAX_CONNECTION_MS = 15_000;

const eventSchema = z.object({
  type: z.enum(['ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK', 'ERROR']),
  object: z.custom<KubeObject>(isJsonObject),
});

export interface WatchEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  object: KubeObject;
}

/** How far a watch has got. The watch keeps it up to date, for a caller that must know whether it has seen every change. */
export interface WatchProgress {
  /** Every change up to this version has been yielded. */
  resourceVersion?: string;
  /** While no connection is known to work, this is when one last did, by `performance.now()`. */
  interruptedAt?: number;
}

/**
 * Yields complete lines in batches until the connection closes. Throws Timeout if nothing arrives for `silentMs`, not
 * counting the time that the caller spends on a batch.
 */
async function* readLines(response: IncomingMessage, action: string, silentMs: number): AsyncGenerator<string[]> {
  const failAsSilent = (): void => {
    response.destroy(new MoonsieveError('Timeout', `the request to ${action} went silent: check the network`));
  };
  let timer = setTimeout(failAsSilent, silentMs);
  let rest = '';
  try {
    for await (const chunk of response.setEncoding('utf8') as AsyncIterable<string>) {
      clearTimeout(timer);
      const parts = chunk.split('\n');
      parts[0] = rest + parts[0];
      rest = parts.pop() ?? '';
      yield parts.filter(Boolean);
      timer = setTimeout(failAsSilent, silentMs);
    }
  } catch (error) {
    // Any other error is the connection's, and a broken connection is resumed like a closed one.
    if (error instanceof MoonsieveError) throw error;
  } finally {
    clearTimeout(timer);
  }
}

/** Implements `ClusterApi.watch`. It gives up once it has failed at least three times, and for `timeoutMs`. */
export async function* watchChanges(
  requestCollection: CollectionRequester,
  from: string,
  timeoutMs: number,
  signal: AbortSignal,
  progress: WatchProgress = {},
): AsyncGenerator<WatchEvent[]> {
  let resourceVersion = from;
  /** The last connection went silent. The next is then a short one, and counts as working only once the server speaks. */
  let wasSilent = false;
  progress.interruptedAt ??= performance.now();

  function markWorking(): void {
    progress.interruptedAt = undefined;
    wasSilent = false;
  }

  /** Yields the events of one connection. Returns true if the watch has expired. */
  async function* watchOnce(): AsyncGenerator<WatchEvent[], boolean> {
    // The server ends each watch after this long, so a quiet collection can be told from a dead connection.
    const lifeMs = Math.min(timeoutMs * (1 + Math.random()), MAX_CONNECTION_MS * (1 + Math.random() / 3));
    const seconds = wasSilent ? 1 : Math.ceil(lifeMs / 1000);
    const parameters = { watch: '1', allowWatchBookmarks: 'true', timeoutSeconds: `${seconds}`, resourceVersion };
    const { status, response, resource, action } = await requestCollection(parameters, signal);
    if (status === 410) return true;
    const [openedAt, before] = [performance.now(), resourceVersion];
    let heardAt = openedAt;
    const provingTimer = wasSilent ? undefined : setTimeout(markWorking, MIN_HEALTHY_MS);
    const stop = (): void => void response.destroy();
    const stopForwarding = forwardAbort(signal, stop);
    try {
      signal.throwIfAborted();
      for await (const texts of readLines(response, action, seconds * 1000 + Math.min(timeoutMs, MAX_GRACE_MS))) {
        const events = texts.map((text) => parseResponse(eventSchema, text, action));
        const changes: WatchEvent[] = [];
        for (const { type, object } of events) {
          if (type === 'ERROR') break;
          markWorking();
          resourceVersion = object.metadata?.resourceVersion ?? resourceVersion;
          if (type === 'BOOKMARK') continue;
          changes.push({ type, object: { ...object, apiVersion: resource.apiVersion, kind: resource.kind } });
        }
        if (changes.length > 0) yield changes;
        progress.resourceVersion = resourceVersion;
        heardAt = performance.now();
        const failure = events.find(({ type }) => type === 'ERROR')?.object;
        if (failure?.code === 410) return true;
        if (failure) throw buildHttpError(Number(failure.code ?? 500), action);
      }
      if (resourceVersion === before && performance.now() - openedAt < MIN_HEALTHY_MS) {
        throw new MoonsieveError('Unavailable', `the request to ${action} keeps ending at once: check any proxy`);
      }
      if (response.complete) markWorking();
      return false;
    } catch (error) {
      wasSilent ||= hasReason(error, 'Timeout');
      if (wasSilent) progress.interruptedAt ??= heardAt;
      throw error;
    } finally {
      clearTimeout(provingTimer);
      progress.interruptedAt ??= performance.now();
      stopForwarding();
      stop();
    }
  }

  let [failures, failingSince] = [0, 0];
  for (;;) {
    const before = resourceVersion;
    try {
      if (yield* watchOnce()) return;
      failures = 0;
    } catch (thrown) {
      signal.throwIfAborted();
      const error = asMoonsieveError(thrown);
      if (resourceVersion !== before) failures = 0;
      if (failures++ === 0) failingSince = performance.now();
      if (!isRetryable(error.reason)) throw error;
      if (failures >= MIN_ATTEMPTS && performance.now() - failingSince >= timeoutMs) throw error;
    }
    const backoff = Math.min(MIN_BACKOFF_MS * 2 ** failures, MAX_BACKOFF_MS);
    await sleep(backoff * (0.5 + Math.random() / 2), undefined, { signal });
  }
}
