import { z } from 'zod';
import { clusterIdSchema } from '../model/cluster.ts';
import { MoonsieveError } from '../model/errors.ts';
import { namespaceSchema } from '../model/field-schemas.ts';
import { labelValueSchema } from '../model/label-schemas.ts';
import { DEFAULT_LIMITS, type Limits } from '../model/limits.ts';
import { validate } from '../model/validate.ts';
import { DEFAULT_POOL } from '../model/workers.ts';
import { secretKeySchema } from '../secrets/encryption.ts';
import type { RedisSettings } from '../store/connection.ts';
import type { FolderOptions } from './folders/folder.ts';
import type { Logger } from './log.ts';

/** The options of `startWorker`. docs/operations.md describes them as the flags of `moonsieve worker`. */
export interface WorkerOptions extends RedisSettings {
  pool?: string;
  kubeconfig?: string;
  managementContext?: string;
  trustSecretKubeconfigs?: boolean;
  requestTimeoutMs?: number;
  credentialTimeoutMs?: number;
  /** Files that stand for clusters, by the cluster's name. Only a worker that writes to no cluster can have them. */
  folders?: ReadonlyMap<string, FolderOptions>;
  allowWrites?: boolean;
  sourceNamespaces?: string[];
  impersonateUsers?: string[];
  impersonateGroups?: string[];
  /** The content of `--secret-key-file`. */
  secretKey?: string | Uint8Array;
  /** The path of the file that lists the receivers of notifications. */
  notify?: string;
  /** Keeps a PolicyReport of each selection's matches in its cluster. */
  policyReports?: boolean;
  concurrency?: number;
  writeConcurrency?: number;
  processes?: number;
  limits?: Partial<Limits>;
  lockDurationMs?: number;
  gracePeriodMs?: number;
  keepEvents?: number;
  keepEventsMb?: number;
  keepRemovedMs?: number;
  /** Where to serve /metrics, /healthz and /readyz. The default host is 127.0.0.1. */
  listen?: { port: number; host?: string };
  /** The default writes JSON lines to stderr. */
  logger?: Logger;
}

/** While Redis writes a result it needs up to 20 times the result's size, and deploy/ gives it 1 GiB. */
const DEFAULT_RESULT_MB = 32;

const positive = z.int().positive();

const folderSchema = z.strictObject({
  paths: z.array(z.string().min(1)).min(1),
  exclude: z.array(z.string().min(1)).optional(),
  allowEmpty: z.boolean().optional(),
  serverVersion: z.string().optional(),
  memoryFile: z.string().min(1).optional(),
});

const settingsSchema = z.strictObject({
  redis: z.custom<RedisSettings['redis']>(),
  prefix: z.string().optional(),
  pool: labelValueSchema.default(DEFAULT_POOL),
  kubeconfig: z.string().optional(),
  managementContext: z.string().optional(),
  trustSecretKubeconfigs: z.boolean().optional(),
  requestTimeoutMs: positive.optional(),
  credentialTimeoutMs: positive.optional(),
  folders: z.map(clusterIdSchema, folderSchema).optional(),
  concurrency: positive.default(8),
  allowWrites: z.boolean().optional(),
  sourceNamespaces: z.array(namespaceSchema.min(1)).default([]),
  impersonateUsers: z.array(z.string().min(1)).default([]),
  impersonateGroups: z.array(z.string().min(1)).default([]),
  secretKey: secretKeySchema.optional(),
  notify: z.string().min(1).optional(),
  policyReports: z.boolean().optional(),
  writeConcurrency: positive.default(4),
  processes: positive.optional(),
  limits: z
    .partialRecord(z.enum(Object.keys(DEFAULT_LIMITS) as (keyof Limits)[]), positive)
    .optional()
    .transform((limits) => ({ ...limits, resultMb: limits?.resultMb ?? DEFAULT_RESULT_MB })),
  lockDurationMs: z.int().min(300).default(10_000),
  gracePeriodMs: z.int().nonnegative().default(20_000),
  keepEvents: positive.default(100_000),
  keepEventsMb: positive.default(64),
  keepRemovedMs: positive.default(3_600_000),
  listen: z.strictObject({ port: z.int().min(0).max(65_535), host: z.string().min(1).default('127.0.0.1') }).optional(),
  logger: z.custom<Logger>().optional(),
});

export type Settings = z.output<typeof settingsSchema>;

/** Validates a worker's options and fills in the defaults. */
export function parseSettings(options: WorkerOptions): Settings {
  const settings = validate(settingsSchema, options);
  // A write would go to the kubeconfig's context of the same name, on the strength of what the files hold.
  if (settings.folders?.size && (settings.allowWrites || settings.policyReports)) {
    throw new MoonsieveError('Invalid', 'folders: cannot be combined with allowWrites or policyReports');
  }
  return settings;
}
