import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../client/index.ts';
import { asMoonsieveError, hasReason, type MoonsieveError } from '../model/errors.ts';
import type { ControllerLog } from './activity.ts';
import { type ClusterInformers, type RegistrySnapshot, syncClusterRegistry } from './cluster-registry.ts';

// The leader polls Redis here once for all resources. That keeps the registry in line with the cluster objects, notices a
// result that goes overdue between two resyncs, and spares each reconcile its own wait for a Redis that is away.

export interface FleetMonitor {
  /** Throws the fault if the last poll could not reach Redis. */
  assertReachable(): void;
  /** Returns the registry as of the last poll, or throws as `assertReachable` does. */
  getRegistry(): RegistrySnapshot;
  /** Polls now. Throws unless the registry then agrees with the cluster objects, which decide a submit's targets. */
  refreshRegistry(): Promise<RegistrySnapshot>;
}

export interface FleetMonitorOptions {
  client: Client;
  informers: ClusterInformers;
  log: ControllerLog;
  periodMs: number;
  signal: AbortSignal;
  /** It is called after the first poll, and whenever the fleet has changed in a way that any status may have to show. */
  onChange: () => void;
}

export interface RunningFleetMonitor extends FleetMonitor {
  /** Polls without waiting for the end of the period. */
  wake(): void;
  /** Resolves when `signal` has aborted and the last poll has ended. */
  stopped: Promise<void>;
}

export function startFleetMonitor(options: FleetMonitorOptions): RunningFleetMonitor {
  const { client, informers, log, periodMs, signal, onChange } = options;
  let registry: RegistrySnapshot | MoonsieveError;
  let [lastFingerprint, lastFault] = ['', ''];
  let woken = new AbortController();
  let running = Promise.resolve();
  let queued: Promise<void> | undefined;

  /** Callers share one sync, but never one that began before their call. */
  function syncRegistry(): Promise<void> {
    queued ??= running.then(async () => {
      [running, queued] = [queued as Promise<void>, undefined];
      registry = await syncClusterRegistry(client, informers).catch(asMoonsieveError);
    });
    return queued;
  }

  function getRegistry(): RegistrySnapshot {
    if (registry instanceof Error) throw registry;
    return registry;
  }

  async function poll(): Promise<void> {
    const [health] = await Promise.all([client.health().catch(() => undefined), syncRegistry()]);
    if (signal.aborted || hasReason(registry, 'Cancelled')) return;
    const fault = registry instanceof Error ? registry : registry.writeFault;
    if (fault && fault.message !== lastFault) log.error(fault);
    if (!fault && lastFault) log.info({}, 'Redis works again');
    lastFault = fault?.message ?? '';
    const unservedPools = health?.pools.filter(({ workers }) => workers === 0).map(({ name }) => name);
    const fingerprint = JSON.stringify([!fault, !health?.writeFault, health?.overdueResults, unservedPools]);
    if (fingerprint !== lastFingerprint) onChange();
    lastFingerprint = fingerprint;
  }

  async function run(): Promise<void> {
    signal.addEventListener('abort', () => woken.abort(), { once: true });
    while (!signal.aborted) {
      woken = new AbortController();
      // A definition's targets depend on the registry, so nothing is reconciled before the cluster objects are listed.
      if ([...informers.values()].every(({ hasSettled }) => hasSettled)) await poll();
      await sleep(periodMs, undefined, { signal: woken.signal }).catch(() => {});
    }
  }

  return {
    assertReachable: () => void getRegistry(),
    getRegistry,
    async refreshRegistry() {
      await syncRegistry();
      const snapshot = getRegistry();
      if (snapshot.writeFault) throw snapshot.writeFault;
      return snapshot;
    },
    wake: () => woken.abort(),
    stopped: run(),
  };
}
