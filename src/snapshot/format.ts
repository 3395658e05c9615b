import { z } from 'zod';
import { clusterIdSchema } from '../model/cluster.ts';
import type { Json } from '../model/json.ts';
import { type KubeObject, objectKey, toObjectRef } from '../model/object.ts';
import { savedSchema } from '../store/saved.ts';

// docs/snapshots.md describes the file, and later releases must keep reading it. It is one JSON document with an entry
// on each line, so that it is written and read as a stream.

export const FORMAT_VERSION = 1;

/** Every format begins so, which is how a release knows a file of a later one. */
export const OPENING = '{"apiVersion":"moonsieve.dev/v1","kind":"ShootState","formatVersion":';

/** In the order of the file. */
export const SECTIONS = ['resources', 'extensions', 'gardener'] as const;

export type Section = (typeof SECTIONS)[number];

const HEADER_END = ',"spec":{';

export const headerSchema = z.object({
  metadata: z.object({ creationTimestamp: z.string() }),
  /** The one that the objects came from. */
  cluster: clusterIdSchema.optional(),
  encryption: z.object({ cipher: z.literal('scrypt+aes-256-gcm'), salt: z.base64(), check: z.base64() }).optional(),
});

export type Header = z.output<typeof headerSchema>;

export const headerLine = (header: Header): string =>
  `${OPENING}${FORMAT_VERSION},${JSON.stringify(header).slice(1, -1)}${HEADER_END}\n`;

/** The first line, as JSON of its own. */
export const headerJson = (line: string): string => `${line}}}`;

export const sectionLine = (section: Section): string => `${section === SECTIONS[0] ? '' : '],'}"${section}":[\n`;

export type SnapshotCounts = Record<Section, number>;

export const countsLine = ({ resources, extensions, gardener }: SnapshotCounts): string =>
  `]},"counts":${JSON.stringify({ resources, extensions, gardener })},\n`;

/** The last line. `digest` is the SHA-256 of all the lines before it. */
export const checksumLine = (digest: string): string => `"checksum":"sha256:${digest}"}\n`;

const reference = { apiVersion: z.string(), kind: z.string(), name: z.string() };
const strings = z.record(z.string(), z.string()).nullish();
const objectSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.object({ name: z.string(), namespace: z.string().optional(), labels: strings, annotations: strings }),
});

const resourceSchema = z
  .object({
    ...reference,
    namespace: z.string().optional(),
    /** As the API server gave it. */
    data: z.custom<KubeObject>((value) => objectSchema.safeParse(value).success),
    /** What was taken out of a Secret, or the whole of an object that has a Secret inside. */
    encrypted: z.base64().optional(),
  })
  .refine((entry) => objectKey(entry) === objectKey(toObjectRef(entry.data)), { path: ['data'] });

/** Gardener's NamedResourceReferences. */
export const referencesSchema = z.array(z.object({ name: z.string(), resourceRef: z.object(reference) }));

const extensionSchema = z.object({
  ...reference,
  namespace: z.string().optional(),
  purpose: z.string().optional(),
  state: z.custom<Json>().optional(),
  /** In the place of a state that has a Secret inside. */
  encrypted: z.base64().optional(),
  resources: referencesSchema.optional(),
});

export type ResourceEntry = z.output<typeof resourceSchema>;
export type ExtensionEntry = z.output<typeof extensionSchema>;

export const ENTRY_SCHEMAS = { resources: resourceSchema, extensions: extensionSchema, gardener: savedSchema };

export type Entry<S extends Section> = z.output<(typeof ENTRY_SCHEMAS)[S]>;
