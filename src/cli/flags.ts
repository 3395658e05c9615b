import { z } from 'zod';
import type { ClustersOptions } from '../kube/clusters.ts';
import { clusterIdSchema } from '../model/cluster.ts';
import { durationSchema } from '../model/duration.ts';
import { MoonsieveError } from '../model/errors.ts';
import { fieldValidationSchema } from '../model/field-validation.ts';
import type { Limits } from '../model/limits.ts';

const text = z.string().min(1, 'cannot be empty');

const count = z
  .string()
  .regex(/^[1-9]\d{0,11}$/, { error: ({ input }) => `${JSON.stringify(input)} is not a whole number above 0` })
  .transform(Number);

/** An environment variable gives it as text. */
const toggle = z.union([z.boolean(), z.stringbool()], 'its variable is true or false');

const address = z
  .string()
  .regex(/^(?:.+:)?\d{1,5}$/, 'is PORT or HOST:PORT')
  .transform((value) => {
    const colon = value.lastIndexOf(':');
    const host = colon < 0 ? undefined : value.slice(0, colon).replace(/^\[|\]$/g, '');
    return { host, port: Number(value.slice(colon + 1)) };
  });

const time = z.iso
  .datetime({ offset: true, error: 'must be an RFC 3339 time such as 2026-01-01T00:00:00Z' })
  .transform((value) => new Date(value));

const objectName = z
  .string()
  .regex(
    /^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?\/)?[^/]+$/,
    'must be NAMESPACE/NAME, or NAME for an object without a namespace',
  )
  .transform((value): { namespace?: string; name: string } => {
    const [name = '', namespace] = value.split('/').reverse();
    return { namespace, name };
  });

const NAMESPACE = '[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?';

const namespacePair = z
  .string()
  .regex(new RegExp(`^${NAMESPACE}=${NAMESPACE}$`), 'is OLD=NEW, each the name of a namespace')
  .transform((value) => value.split('=') as [string, string]);

const percentage = z
  .string()
  .regex(/^(?:100(?:\.0+)?|\d{1,2}(?:\.\d+)?)%?$/, 'must be a percentage, from 0 to 100')
  .transform(Number.parseFloat);

const flagsSchema = z
  .object({
    output: text,
    redis: text,
    prefix: text,
    kubeconfig: text,
    managementContext: text,
    trustSecretKubeconfigs: toggle,
    requestTimeout: durationSchema,
    credentialTimeout: durationSchema,
    objectTime: durationSchema,
    aggregateTime: durationSchema,
    aggregateInputMb: count,
    memoryMb: count,
    scriptBytes: count,
    maxMatches: count,
    cluster: z.array(clusterIdSchema),
    from: z.array(text),
    exclude: z.array(text),
    allowEmpty: toggle,
    kind: text,
    kubernetesVersion: text,
    now: time,
    explain: objectName,
    coverage: toggle,
    lcov: text,
    minCoverage: percentage,
    filter: text,
    name: text,
    namespace: z.string().regex(new RegExp(`^${NAMESPACE}$`), 'is not the name of a namespace'),
    watch: toggle,
    wait: toggle,
    timeout: durationSchema,
    since: text,
    follow: toggle,
    label: z.array(z.string().includes('=', 'is KEY=VALUE')),
    concurrency: count,
    allowWrites: toggle,
    sourceNamespaces: text.transform((value) => value.split(',')),
    impersonateUsers: text.transform((value) => value.split(',')),
    impersonateGroups: text.transform((value) => value.split(',')),
    writeConcurrency: count,
    asAction: toggle,
    once: toggle,
    scheduled: toggle,
    fieldValidation: fieldValidationSchema,
    replace: toggle,
    force: toggle,
    forget: toggle,
    orphan: toggle,
    dryRun: toggle,
    out: text,
    keyFile: text,
    secretKeyFile: text,
    update: toggle,
    mapNamespace: z.array(namespacePair),
    processes: count,
    lockDuration: durationSchema,
    gracePeriod: durationSchema,
    keepEvents: count,
    keepEventsMb: count,
    resultMb: count,
    keepRemoved: durationSchema,
    listen: address,
    logLevel: text,
  })
  .partial();

export type Flags = z.output<typeof flagsSchema>;

/** What each file in commands/ exports. It gives the exit code. */
export type Run = (args: string[], flags: Flags) => Promise<number>;

export function parseFlags(values: unknown): Flags {
  const parsed = flagsSchema.safeParse(values);
  if (parsed.success) return parsed.data;
  const flagOf = (key: PropertyKey = ''): string => `--${String(key).replace(/[A-Z]/g, '-$&').toLowerCase()}`;
  const faults = parsed.error.issues.map(({ path, message }) => `${flagOf(path[0])}: ${message}`);
  throw new MoonsieveError('Invalid', faults.join('\n'));
}

export function limitsOf(flags: Flags): Partial<Limits> {
  const limits: Record<keyof Limits, number | undefined> = {
    objectTimeMs: flags.objectTime,
    aggregateTimeMs: flags.aggregateTime,
    aggregateInputMb: flags.aggregateInputMb,
    memoryMb: flags.memoryMb,
    scriptBytes: flags.scriptBytes,
    matches: flags.maxMatches,
    resultMb: flags.resultMb,
  };
  return Object.fromEntries(Object.entries(limits).filter(([, value]) => value !== undefined));
}

export function clusterAccessOf(flags: Flags): ClustersOptions {
  const { kubeconfig, managementContext, trustSecretKubeconfigs } = flags;
  const timeouts = { requestTimeoutMs: flags.requestTimeout, credentialTimeoutMs: flags.credentialTimeout };
  return { kubeconfig, managementContext, trustSecretKubeconfigs, ...timeouts };
}
