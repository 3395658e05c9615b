import { createHash, randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { z } from 'zod';
import type { ObjectApi } from '../kube/objects.ts';
import { hasReason } from '../model/errors.ts';
import type { KubeObject, ObjectRef } from '../model/object.ts';
import { validate } from '../model/validate.ts';

// This file reads and writes the Lease that says which controller leads, as client-go's LeaseLock does. The times in the
// Lease are for people. It expires when this process has seen it unchanged for its duration, so no clocks are compared.

const LEASE_NAME = 'moonsieve-controller';
const DEFAULT_PREFIX = '{moonsieve}';

const leaseSchema = z.object({
  spec: z
    .object({
      holderIdentity: z.string(),
      leaseDurationSeconds: z.int(),
      acquireTime: z.string(),
      renewTime: z.string(),
      leaseTransitions: z.int(),
    })
    .partial()
    .default({}),
});

type LeaseSpec = z.output<typeof leaseSchema>['spec'];

export interface LeaseLockOptions {
  api: ObjectApi;
  namespace: string;
  /** The fleet's Redis prefix. Each fleet elects its own leader. */
  prefix?: string;
  durationMs: number;
}

function formatLeaseName(prefix = DEFAULT_PREFIX): string {
  if (prefix === DEFAULT_PREFIX) return LEASE_NAME;
  return `${LEASE_NAME}-${createHash('sha256').update(prefix).digest('hex').slice(0, 10)}`;
}

/** The API server takes a Lease's times only with six decimals. */
const formatMicroTime = (): string => new Date().toISOString().replace('Z', '000Z');

export class LeaseLock {
  /** It is new at each start, so a restarted Pod is not taken for the process that it replaces. */
  readonly identity = `${hostname()}_${randomBytes(6).toString('hex')}`;
  readonly ref: ObjectRef;
  readonly #options: LeaseLockOptions;
  /** The last spec that was seen, and since when, by `performance.now()`, the Lease has been as it is now. */
  #observed: { spec: LeaseSpec; fingerprint?: string; since: number } = { spec: {}, since: 0 };

  constructor(options: LeaseLockOptions) {
    const { namespace, prefix } = options;
    this.ref = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', namespace, name: formatLeaseName(prefix) };
    this.#options = options;
  }

  /** Takes or renews the Lease unless another process holds it, and returns the identity of the holder. */
  tryAcquireOrRenew(signal: AbortSignal): Promise<string> {
    return this.#retryOnConflict(async () => {
      const lease = await this.#read(signal);
      const { holderIdentity, leaseDurationSeconds = 0, acquireTime, leaseTransitions = -1 } = this.#observed.spec;
      const isOurs = holderIdentity === this.identity;
      const hasExpired = performance.now() - this.#observed.since > leaseDurationSeconds * 1000;
      if (holderIdentity && !isOurs && !hasExpired) return holderIdentity;
      const now = formatMicroTime();
      const spec = {
        holderIdentity: this.identity,
        leaseDurationSeconds: Math.ceil(this.#options.durationMs / 1000),
        acquireTime: isOurs ? acquireTime : now,
        renewTime: now,
        leaseTransitions: isOurs ? Math.max(leaseTransitions, 0) : leaseTransitions + 1,
      };
      await this.#write(lease, spec, signal);
      return this.identity;
    });
  }

  /** Frees the Lease if this process holds it, so that a standby need not wait for it to expire. */
  release(signal: AbortSignal): Promise<void> {
    return this.#retryOnConflict(async () => {
      const lease = await this.#read(signal);
      const { spec } = this.#observed;
      if (spec.holderIdentity !== this.identity) return;
      await this.#write(lease, { ...spec, holderIdentity: '', renewTime: formatMicroTime() }, signal);
    });
  }

  /** One more read shows who won the race. */
  #retryOnConflict<T>(attempt: () => Promise<T>): Promise<T> {
    return attempt().catch((error: unknown) => {
      if (hasReason(error, 'Conflict', 'NotFound')) return attempt();
      throw error;
    });
  }

  async #read(signal: AbortSignal): Promise<KubeObject | undefined> {
    const lease = await this.#options.api.get(this.ref, signal);
    this.#observe(lease);
    return lease;
  }

  /** A Lease that was deleted still belongs to its last holder, who may not have noticed yet. */
  #observe(lease: KubeObject | undefined): void {
    const spec = lease ? validate(leaseSchema, lease).spec : this.#observed.spec;
    const fingerprint = lease && JSON.stringify(spec);
    if (fingerprint !== this.#observed.fingerprint) this.#observed = { spec, fingerprint, since: performance.now() };
  }

  /** Throws Conflict or NotFound if the Lease is no longer `current`. */
  async #write(current: KubeObject | undefined, spec: LeaseSpec, signal: AbortSignal): Promise<void> {
    const { api } = this.#options;
    const { apiVersion, kind, ...metadata } = this.ref;
    const lease = current
      ? await api.replace({ ...current, spec }, { signal })
      : await api.create({ apiVersion, kind, metadata, spec }, { signal });
    this.#observe(lease);
  }
}
