import { setMaxListeners } from 'node:events';
import { z } from 'zod';
import { MAX_TIMER_MS } from '../async/cancellation.ts';
import { type ClusterRef, formatClusterId } from '../model/cluster.ts';
import { asMoonsieveError, hasReason, MoonsieveError } from '../model/errors.ts';
import type { ParseJson } from '../model/json.ts';
import type { ListQuery, Source } from '../model/source.ts';
import { type Caller, collectionOf } from './collection.ts';
import { type Connection, createConnection, type Locate } from './connection.ts';
import { endpointOf, followKubeconfig } from './contexts.ts';
import { type CredentialStore, createCredentialStore } from './credentials.ts';
import { createDiscovery, type Discover } from './discovery.ts';
import { prefixError, readAnswer } from './failures.ts';
import type { Kubeconfig } from './kubeconfig.ts';
import { listPages } from './list.ts';
import { locateManaged, type Management } from './management.ts';
import { type ObjectApi, objectApi, type Run } from './objects.ts';
import { Transport } from './transport.ts';
import { type WatchEvent, watchChanges } from './watch.ts';

export type { WatchEvent };

const DEFAULT_TIMEOUT_MS = 30_000;

const versionSchema = z.object({ gitVersion: z.string() });

export interface ClustersOptions {
  /** A file, or a list like KUBECONFIG's. By default KUBECONFIG, and then ~/.kube/config. */
  kubeconfig?: string;
  /** For each request, its body included. 30 s by default. */
  requestTimeoutMs?: number;
  /** For each run of a credential plugin. 30 s by default. */
  credentialTimeoutMs?: number;
  /** The context that holds SveltosClusters and kubeconfig Secrets. By default the current one. */
  managementContext?: string;
  /** Lets a kubeconfig from a Secret run a plugin and read local files. */
  trustSecretKubeconfigs?: boolean;
  /** Reads each single object that a cluster returns. */
  parseJson?: ParseJson;
}

/**
 * One cluster, as one identity. Every failure is a MoonsieveError that starts with `cluster NAME: `, except that an
 * aborted call throws its signal's reason if that is a MoonsieveError, and otherwise Cancelled.
 */
export interface ClusterApi extends Source, ObjectApi {
  /**
   * Batches of the changes after `resourceVersion`, in order. It reconnects by itself. It ends normally only when the
   * server no longer has that history, which means "list again", and throws when the cluster refuses or stays away.
   */
  watch(query: ListQuery, resourceVersion: string, signal: AbortSignal): AsyncIterable<WatchEvent[]>;
  /** Reads the API server's clock, in epoch milliseconds rounded down to the second. Undefined if it sends no date. */
  readClock(signal?: AbortSignal): Promise<number | undefined>;
}

interface Call {
  signal: AbortSignal;
  failure(error: unknown): MoonsieveError;
  end(): void;
}

/** Every cluster that this process can reach. It does nothing until it is used. */
export class Clusters {
  readonly #closing = new AbortController();
  readonly #calls = new Set<AbortController>();
  readonly #connections = new Map<string, Connection>();
  readonly #kubeconfig: () => Promise<Kubeconfig>;
  readonly #transport: Transport;
  readonly #credentials: CredentialStore;
  readonly #discover: Discover;
  readonly #management: Management;
  readonly #managementContext: string | undefined;
  readonly #parseJson: ParseJson | undefined;

  constructor(options: ClustersOptions = {}) {
    const { requestTimeoutMs = DEFAULT_TIMEOUT_MS, credentialTimeoutMs = DEFAULT_TIMEOUT_MS } = options;
    const closed = this.#closing.signal;
    setMaxListeners(0, closed);
    // A SOCKS tunnel is closed when idle even in mid-request, so it has to outlast the longest watch.
    const tunnelIdleMs = Math.min(3 * requestTimeoutMs, MAX_TIMER_MS);
    this.#kubeconfig = followKubeconfig(options.kubeconfig);
    this.#transport = new Transport(requestTimeoutMs);
    this.#credentials = createCredentialStore(credentialTimeoutMs, tunnelIdleMs, closed);
    this.#discover = createDiscovery(closed);
    this.#managementContext = options.managementContext;
    this.#parseJson = options.parseJson;
    this.#management = {
      connection: async () => this.#connection(await this.#managementRef()),
      trusted: options.trustSecretKubeconfigs ?? false,
      closed,
    };
  }

  /** The kubeconfig's contexts, and `in-cluster` in a Pod. Throws Invalid when a kubeconfig cannot be read. */
  async contexts(): Promise<{ names: string[]; current?: string }> {
    const { names, current } = await this.#kubeconfig();
    return { names: [...names], current };
  }

  /** Costs nothing: faults show on first use. All but discovery runs as `impersonate`, in its `groups`. */
  connect(cluster: ClusterRef, impersonate?: string, groups?: readonly string[]): ClusterApi {
    const caller: Caller = {
      connection: this.#connection(cluster),
      discover: this.#discover,
      impersonate,
      groups,
      parseJson: this.#parseJson,
    };
    const { timeoutMs } = this.#transport;
    const run: Run = async (signal, work) => {
      const call = this.#begin(cluster, signal);
      try {
        return await work(call.signal);
      } catch (error) {
        throw call.failure(error);
      } finally {
        call.end();
      }
    };
    return {
      list: (query, signal) => this.#iterate(cluster, signal, (own) => listPages(caller, query, own)),
      watch: (query, resourceVersion, signal) =>
        this.#iterate(cluster, signal, (own) =>
          watchChanges(collectionOf(caller, query, 'watch'), resourceVersion, timeoutMs, own),
        ),
      serverVersion: (signal) =>
        run(signal, async (own) => {
          const action = 'get /version';
          const { body } = await caller.connection.request({ action, path: '/version', signal: own });
          return readAnswer(versionSchema, body.toString(), action).gitVersion;
        }),
      readClock: (signal) =>
        run(signal, async (own) => {
          const { response } = await caller.connection.request({
            action: 'get /version',
            path: '/version',
            signal: own,
          });
          return Date.parse(response.headers.date ?? '') || undefined;
        }),
      ...objectApi(caller, run),
    };
  }

  /** The management cluster, as this process itself or as `impersonate`. */
  async management(impersonate?: string): Promise<ClusterApi> {
    return this.connect(await this.#managementRef(), impersonate);
  }

  /** Cancels every call, kills running plugins and closes the connections. */
  close(): void {
    this.#closing.abort(new MoonsieveError('Cancelled', 'access to clusters was closed'));
    for (const call of this.#calls) call.abort(this.#closing.signal.reason);
    this.#transport.close();
  }

  async #managementRef(): Promise<ClusterRef> {
    const name = this.#managementContext ?? (await this.#kubeconfig()).current;
    if (name !== undefined) return { name };
    throw new MoonsieveError('UnknownCluster', 'there is no current context: pass --management-context');
  }

  #connection(cluster: ClusterRef): Connection {
    const id = formatClusterId(cluster);
    const known = this.#connections.get(id);
    if (known) return known;
    const locate: Locate = cluster.kind
      ? locateManaged(cluster, this.#management)
      : async () => endpointOf(await this.#kubeconfig(), cluster.name);
    const connection = createConnection(locate, this.#credentials, this.#transport);
    this.#connections.set(id, connection);
    return connection;
  }

  /** A call's signal aborts with the caller's, on `close`, and at its `end`. AbortSignal.any would leak on Node 20. */
  #begin(cluster: ClusterRef, outer: AbortSignal | undefined): Call {
    const controller = new AbortController();
    const { signal } = controller;
    const abort = (): void => controller.abort(outer?.reason ?? null);
    if (outer) setMaxListeners(0, outer);
    outer?.addEventListener('abort', abort);
    if (outer?.aborted) abort();
    if (this.#closing.signal.aborted) controller.abort(this.#closing.signal.reason);
    this.#calls.add(controller);
    return {
      signal,
      failure(error) {
        if (hasReason(error, 'OutcomeUnknown')) return prefixError(`cluster ${formatClusterId(cluster)}`, error);
        if (signal.reason instanceof MoonsieveError) return signal.reason;
        const cause = signal.aborted ? new MoonsieveError('Cancelled', 'the request was cancelled') : error;
        return prefixError(`cluster ${formatClusterId(cluster)}`, asMoonsieveError(cause));
      },
      end: () => {
        outer?.removeEventListener('abort', abort);
        this.#calls.delete(controller);
        abort();
      },
    };
  }

  async *#iterate<T>(
    cluster: ClusterRef,
    outer: AbortSignal | undefined,
    start: (signal: AbortSignal) => AsyncIterable<T>,
  ): AsyncGenerator<T> {
    const call = this.#begin(cluster, outer);
    try {
      call.signal.throwIfAborted();
      for await (const value of start(call.signal)) {
        call.signal.throwIfAborted();
        yield value;
      }
    } catch (error) {
      throw call.failure(error);
    } finally {
      call.end();
    }
  }
}
