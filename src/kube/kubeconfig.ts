import { createHash } from 'node:crypto';
import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { MoonsieveError } from '../model/errors.ts';
import { formatPath } from '../model/origin.ts';
import { readYaml } from '../yaml/parse.ts';

// This file parses and merges kubeconfig documents, and resolves a context to its cluster and user. It reads no files.

const text = z.string().nullish();
/** kubectl reads a string that is null or missing as an empty one. */
const textOrEmpty = text.transform((value) => value ?? '');
const texts = z.array(textOrEmpty).nullish();
/** Go writes bytes as base64, and also reads them from a list of numbers. */
const base64 = text.or(z.array(z.int().min(0).max(255)).transform((bytes) => Buffer.from(bytes).toString('base64')));
const flag = z.boolean().nullish();

/** As in kubectl, a server that is given as HOST:PORT is reached over plain HTTP. */
const serverSchema = z
  .string()
  .transform((server) => (/^[^/@]+:\d+\/?$/.test(server) ? `http://${server}` : server))
  .pipe(z.url({ protocol: /^https?$/ }));

const clusterSchema = z.object({
  server: serverSchema,
  'certificate-authority': text,
  'certificate-authority-data': base64,
  'insecure-skip-tls-verify': flag,
  'tls-server-name': text,
  'proxy-url': z
    .url({ protocol: /^(https?|socks5h?)$/ })
    .or(z.literal(''))
    .nullish(),
  'disable-compression': flag,
  extensions: z.array(z.object({ name: text, extension: z.unknown().optional() }).nullable()).nullish(),
});

const execSchema = z.object({
  apiVersion: z.string(),
  command: z.string().min(1),
  args: texts,
  env: z.array(z.object({ name: textOrEmpty, value: textOrEmpty }).nullable()).nullish(),
  provideClusterInfo: flag,
  interactiveMode: text,
});

const userSchema = z.object({
  token: text,
  tokenFile: text,
  'client-certificate': text,
  'client-certificate-data': base64,
  'client-key': text,
  'client-key-data': base64,
  username: text,
  password: text,
  as: text,
  'as-uid': text,
  'as-groups': texts,
  'as-user-extra': z.record(z.string(), texts).nullish(),
  exec: execSchema.nullish(),
  'auth-provider': z.object({ name: z.string(), config: z.object({ 'id-token': text }).nullish() }).nullish(),
});

const contextSchema = z.object({ cluster: z.string(), user: text });
const section = z.array(z.looseObject({ name: text }).nullable()).nullish();

// Entries are checked when they are used, so that one bad context does not take the others with it.
const documentSchema = z.object({
  kind: z.literal(['Config', '']).nullish(),
  'current-context': text,
  contexts: section,
  clusters: section,
  users: section,
});

export type ExecConfig = z.output<typeof execSchema>;

/** The cluster and user that one context resolves to. Its file paths are absolute. */
export interface Endpoint {
  cluster: z.output<typeof clusterSchema>;
  user: z.output<typeof userSchema>;
  /** It is a hash of the settings, so equal endpoints have the same one. */
  fingerprint: string;
  /** It comes from a Secret whose author has no say over this machine. */
  isUntrusted?: boolean;
}

export interface Kubeconfig {
  names: string[];
  current?: string;
  /** Returns undefined if there is no such context. */
  findEndpoint(context: string): Endpoint | undefined;
}

/** A parsed kubeconfig. `file` names it in messages, and its relative paths start from that file's folder. */
export interface KubeconfigFile {
  file: string;
  document: z.output<typeof documentSchema>;
}

type Section = 'context' | 'cluster' | 'user';

/** Unlike `validate`, this never quotes a value in its error, because any of them may be a credential. */
function validateWithoutValues<T>(schema: z.ZodType<T>, value: unknown, file: string, subject: string): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const field = formatPath(parsed.error.issues[0]?.path.slice(0, 2) ?? []);
  throw new MoonsieveError('Invalid', `${subject} is malformed${field && `: correct its field ${field}`}`, { file });
}

/**
 * Reads a kubeconfig or a plugin's output as kubectl does. It is UTF-8 unless a byte order mark says UTF-16, only its
 * first document counts, and the last of two equal keys wins.
 */
export function readFirstDocument(bytes: Buffer, file: string, { aliases = true } = {}): unknown {
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  const yaml = new TextDecoder(encoding).decode(bytes);
  const [first] = readYaml(file, yaml, { refuseAliases: !aliases, allowJoined: true });
  return first?.value;
}

/** Pass `aliases: false` for untrusted text, because a few YAML aliases can expand to gigabytes. */
export function parseKubeconfig(bytes: Buffer, file: string, options?: { aliases: boolean }): KubeconfigFile {
  const document = readFirstDocument(bytes, file, options);
  return { file, document: validateWithoutValues(documentSchema, document ?? {}, file, 'the kubeconfig') };
}

function makePathsAbsolute<K extends string>(fields: { [key in K]?: string | null }, keys: K[], file: string): void {
  for (const key of keys) {
    const path = fields[key];
    if (path) fields[key] = resolve(dirname(file), path);
  }
}

/** Merges as kubectl does: the first file to define a name, or a current context, wins. */
export function mergeKubeconfigs(files: readonly KubeconfigFile[]): Kubeconfig {
  function indexSection(kind: Section): Map<string, { value: unknown; file: string }> {
    const entries = new Map<string, { value: unknown; file: string }>();
    for (const { file, document } of files) {
      for (const entry of document[`${kind}s`] ?? []) {
        if (entry?.name && !entries.has(entry.name)) entries.set(entry.name, { value: entry[kind] ?? {}, file });
      }
    }
    return entries;
  }
  const sections = { context: indexSection('context'), cluster: indexSection('cluster'), user: indexSection('user') };
  const endpoints = new Map<string, Endpoint>();

  function readEntry<T>(kind: Section, name: string, schema: z.ZodType<T>, from?: string): [T, string] {
    const [entry, subject] = [sections[kind].get(name), `${kind} ${JSON.stringify(name)}`];
    if (!entry) throw new MoonsieveError('Invalid', `the kubeconfig does not define ${subject}`, { file: from });
    return [validateWithoutValues(schema, entry.value, entry.file, subject), entry.file];
  }

  function resolveContext(name: string): Endpoint {
    const [context, file] = readEntry('context', name, contextSchema);
    const [cluster, clusterFile] = readEntry('cluster', context.cluster, clusterSchema, file);
    const [user, userFile]: [Endpoint['user'], string] = context.user
      ? readEntry('user', context.user, userSchema, file)
      : [{}, file];
    makePathsAbsolute(cluster, ['certificate-authority'], clusterFile);
    makePathsAbsolute(user, ['tokenFile', 'client-certificate', 'client-key'], userFile);
    if (user.exec?.command.includes('/')) makePathsAbsolute(user.exec, ['command'], userFile);
    const fingerprint = createHash('sha256').update(JSON.stringify({ cluster, user })).digest('base64');
    return { cluster, user, fingerprint };
  }

  return {
    names: [...sections.context.keys()],
    current: files.map(({ document }) => document['current-context']).find(Boolean) ?? undefined,
    findEndpoint(name) {
      if (sections.context.has(name) && !endpoints.has(name)) endpoints.set(name, resolveContext(name));
      return endpoints.get(name);
    },
  };
}
