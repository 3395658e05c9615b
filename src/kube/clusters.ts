import { setMaxListeners } from 'node:events';
import { z } from 'zod';
import { forwardAbort } from '../async/cancellation.ts';
import { type ClusterRef, formatClusterId } from '../model/cluster.ts';
import { asMoonsieveError, hasReason, MoonsieveError } from '../model/errors.ts';
import type { ParseJson } from '../model/json.ts';
import type { ListQuery, Source } from '../model/source.ts';
import { type ApiCaller, createCollectionRequester } from './collection.ts';
import { type ClusterConnection, createConnection, type LocateEndpoint } from './connection.ts';
import { type CredentialStore, createCredentialStore } from './credentials.ts';
import {
  type ApiResource,
  createDiscovery,
  type DiscoverResource,
  findListable,
  type ResourceType,
} from './discovery.ts';
import { parseResponse, prefixError } from './failures.ts';
import type { Kubeconfig } from './kubeconfig.ts';
import { createKubeconfigLoader, requireEndpoint } from './kubeconfig-loader.ts';
import { createSecretLocator, type ManagementAccess } from './kubeconfig-secrets.ts';
import { listPages } from './list.ts';
import { createObjectApi, type ObjectApi, type RunCall } from './objects.ts';
import { readPodLogs } from './pod-logs.ts';
import { findResources } from './resource-names.ts';
import { Transport } from './transport.ts';
import { type WatchEvent, type WatchProgress, watchChanges } from './watch.ts';

// This is the entry point of src/kube. `Clusters` gives a `ClusterApi` for each cluster, and holds the connections,
// credentials and discovery data that all of them share.

export type { WatchEvent, WatchProgress };

const DEFAULT_TIMEOUT_MS = 30_000;

const versionSchema = z.object({ gitVersion: z.string() });

export interface ClustersOptions {
  /**
   * The path of a kubeconfig, or a list of paths as in KUBECONFIG. The default is KUBECONFIG, and then ~/.kube/config.
   */
  kubeconfig?: string;
  /** The time limit of each request, including its body. The default is 30 s. */
  requestTimeoutMs?: number;
  /** The time limit of each run of a credential plugin. The default is 30 s. */
  credentialTimeoutMs?: number;
  /**
   * The context of the cluster that holds SveltosClusters and kubeconfig Secrets. The default is the current context.
   */
  managementContext?: string;
  /** Lets a kubeconfig from a Secret run a plugin and read local files. */
  trustSecretKubeconfigs?: boolean;
  /** It replaces JSON.parse for responses that hold a single object. */
  parseJson?: ParseJson;
}

/**
 * The API of one cluster, used as one identity. Every failure is a MoonsieveError that starts with `cluster NAME: `.
 * The exception is an aborted call, which throws its signal's reason if that is a MoonsieveError, and otherwise
 * Cancelled.
 */
export interface ClusterApi extends Source, ObjectApi {
  /**
   * Yields the changes after `resourceVersion` in batches, in order, and reconnects by itself. It ends normally only
   * when the server no longer has that history, and the caller must then list again. It throws if the cluster refuses
   * the watch or stays unreachable.
   */
  watch(
    query: ListQuery,
    resourceVersion: string,
    signal: AbortSignal,
    progress?: WatchProgress,
  ): AsyncIterable<WatchEvent[]>;
  /**
   * Reads the API server's clock, in epoch milliseconds rounded down to the second. Returns undefined if it sends no
   * date.
   */
  readClock(signal?: AbortSignal): Promise<number | undefined>;
  /** Works as `resolveName` for each name. A name may also be a category such as `all`, which gives several kinds. */
  resolveNames(names: readonly string[], signal?: AbortSignal): Promise<ApiResource[]>;
  /** Returns those of the types that can be listed now. It uses no cached discovery. */
  findListable(types: readonly ResourceType[], signal?: AbortSignal): Promise<ResourceType[]>;
}

interface ActiveCall {
  signal: AbortSignal;
  /** Converts anything that the call threw into the error that its caller gets. */
  toError(error: unknown): MoonsieveError;
  end(): void;
}

/** Gives access to every cluster that this process can reach. It reads and connects to nothing until it is used. */
export class Clusters {
  readonly #closing = new AbortController();
  readonly #calls = new Set<AbortController>();
  readonly #connections = new Map<string, ClusterConnection>();
  readonly #loadKubeconfig: () => Promise<Kubeconfig>;
  readonly #transport: Transport;
  readonly #credentials: CredentialStore;
  readonly #discover: DiscoverResource;
  readonly #management: ManagementAccess;
  readonly #managementContext: string | undefined;
  readonly #parseJson: ParseJson | undefined;

  constructor(options: ClustersOptions = {}) {
    const { requestTimeoutMs = DEFAULT_TIMEOUT_MS, credentialTimeoutMs = DEFAULT_TIMEOUT_MS } = options;
    const closed = this.#closing.signal;
    setMaxListeners(0, closed);
    this.#loadKubeconfig = createKubeconfigLoader(options.kubeconfig);
    this.#transport = new Transport(requestTimeoutMs);
    this.#credentials = createCredentialStore(credentialTimeoutMs, closed);
    this.#discover = createDiscovery(closed);
    this.#managementContext = options.managementContext;
    this.#parseJson = options.parseJson;
    this.#management = {
      getConnection: async () => this.#getConnection(await this.#findManagementCluster()),
      trusted: options.trustSecretKubeconfigs ?? false,
      closed,
    };
  }

  /**
   * Lists the kubeconfig's contexts, and in a Pod also `in-cluster`. Throws Invalid when a kubeconfig cannot be read.
   */
  async listContexts(): Promise<{ names: string[]; current?: string }> {
    const { names, current } = await this.#loadKubeconfig();
    return { names: [...names], current };
  }

  /**
   * Returns a cluster's API without making a request, so any fault shows on first use. Requests for objects impersonate
   * the user `impersonate` and its `groups`, and requests for discovery do not.
   */
  connect(cluster: ClusterRef, impersonate?: string, groups?: readonly string[]): ClusterApi {
    const caller: ApiCaller = {
      connection: this.#getConnection(cluster),
      discover: this.#discover,
      impersonate,
      groups,
      parseJson: this.#parseJson,
    };
    const { timeoutMs } = this.#transport;
    const run: RunCall = async (signal, work) => {
      const call = this.#beginCall(cluster, signal);
      try {
        return await work(call.signal);
      } catch (error) {
        throw call.toError(error);
      } finally {
        call.end();
      }
    };
    return {
      list: (query, signal) => this.#iterate(cluster, signal, (callSignal) => listPages(caller, query, callSignal)),
      watch: (query, resourceVersion, signal, progress) =>
        this.#iterate(cluster, signal, (callSignal) =>
          watchChanges(
            createCollectionRequester(caller, query, 'watch'),
            resourceVersion,
            timeoutMs,
            callSignal,
            progress,
          ),
        ),
      serverVersion: (signal) =>
        run(signal, async (callSignal) => {
          const action = 'get /version';
          const { body } = await caller.connection.request({ action, path: '/version', signal: callSignal });
          return parseResponse(versionSchema, body.toString(), action).gitVersion;
        }),
      readLogs: (query, signal) => run(signal, (callSignal) => readPodLogs(caller, query, callSignal)),
      readClock: (signal) =>
        run(signal, async (callSignal) => {
          const { response } = await caller.connection.request({
            action: 'get /version',
            path: '/version',
            signal: callSignal,
          });
          return Date.parse(response.headers.date ?? '') || undefined;
        }),
      resolveNames: (names, signal) => run(signal, (callSignal) => findResources(caller.connection, names, callSignal)),
      findListable: (types, signal) => run(signal, (callSignal) => findListable(caller.connection, types, callSignal)),
      ...createObjectApi(caller, run),
    };
  }

  /** Returns the API of the management cluster, used as this process's own identity or as `impersonate`. */
  async connectToManagement(impersonate?: string): Promise<ClusterApi> {
    return this.connect(await this.#findManagementCluster(), impersonate);
  }

  /** Cancels every call, kills running plugins and closes the connections. */
  close(): void {
    this.#closing.abort(new MoonsieveError('Cancelled', 'access to clusters was closed'));
    for (const call of this.#calls) call.abort(this.#closing.signal.reason);
    this.#transport.close();
  }

  async #findManagementCluster(): Promise<ClusterRef> {
    const name = this.#managementContext ?? (await this.#loadKubeconfig()).current;
    if (name !== undefined) return { name };
    throw new MoonsieveError('UnknownCluster', 'there is no current context: pass --management-context');
  }

  #getConnection(cluster: ClusterRef): ClusterConnection {
    const id = formatClusterId(cluster);
    const cached = this.#connections.get(id);
    if (cached) return cached;
    const locate: LocateEndpoint = cluster.kind
      ? createSecretLocator(cluster, this.#management)
      : async () => requireEndpoint(await this.#loadKubeconfig(), cluster.name);
    const connection = createConnection(locate, this.#credentials, this.#transport);
    this.#connections.set(id, connection);
    return connection;
  }

  /** Gives one call a signal of its own, which aborts with the caller's signal, on `close`, and when the call ends. */
  #beginCall(cluster: ClusterRef, callerSignal: AbortSignal | undefined): ActiveCall {
    const controller = new AbortController();
    const { signal } = controller;
    const abort = (): void => controller.abort(callerSignal?.reason ?? null);
    const stopForwarding = forwardAbort(callerSignal, abort);
    if (this.#closing.signal.aborted) controller.abort(this.#closing.signal.reason);
    this.#calls.add(controller);
    return {
      signal,
      toError(error) {
        if (hasReason(error, 'OutcomeUnknown')) return prefixError(`cluster ${formatClusterId(cluster)}`, error);
        if (signal.reason instanceof MoonsieveError) return signal.reason;
        const cause = signal.aborted ? new MoonsieveError('Cancelled', 'the request was cancelled') : error;
        return prefixError(`cluster ${formatClusterId(cluster)}`, asMoonsieveError(cause));
      },
      end: () => {
        stopForwarding();
        this.#calls.delete(controller);
        abort();
      },
    };
  }

  async *#iterate<T>(
    cluster: ClusterRef,
    callerSignal: AbortSignal | undefined,
    start: (signal: AbortSignal) => AsyncIterable<T>,
  ): AsyncGenerator<T> {
    const call = this.#beginCall(cluster, callerSignal);
    try {
      call.signal.throwIfAborted();
      for await (const value of start(call.signal)) {
        call.signal.throwIfAborted();
        yield value;
      }
    } catch (error) {
      throw call.toError(error);
    } finally {
      call.end();
    }
  }
}
