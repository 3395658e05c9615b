import { z } from 'zod';
import { clusterIdSchema } from '../model/cluster.ts';
import type { Json } from '../model/json.ts';
import { type KubeObject, objectKey, toObjectRef } from '../model/object.ts';
import { savedSchema } from '../store/saved.ts';

// This is the format of a snapshot file, which follows Gardener's ShootState. docs/snapshots.md describes it, and later
// releases must keep reading it. It is one JSON document with an entry on each line, so that it can be streamed.

export const FORMAT_VERSION = 1;

/** Every version of the format begins with this text, so a release can tell that a file is from a later one. */
export const OPENING = '{"apiVersion":"moonsieve.dev/v1","kind":"ShootState","formatVersion":';

/** The file has them in this order: Kubernetes objects, the state of extensions, and the fleet's records from Redis. */
export const SECTIONS = ['resources', 'extensions', 'gardener'] as const;

export type SnapshotSection = (typeof SECTIONS)[number];

const HEADER_END = ',"spec":{';

export const headerSchema = z.object({
  metadata: z.object({ creationTimestamp: z.string() }),
  /** The objects came from this cluster. */
  cluster: clusterIdSchema.optional(),
  encryption: z.object({ cipher: z.literal('scrypt+aes-256-gcm'), salt: z.base64(), check: z.base64() }).optional(),
});

export type SnapshotHeader = z.output<typeof headerSchema>;

export const formatHeaderLine = (header: SnapshotHeader): string =>
  `${OPENING}${FORMAT_VERSION},${JSON.stringify(header).slice(1, -1)}${HEADER_END}\n`;

/** Closes the braces that the file's first line leaves open, so that it can be parsed alone. */
export const toHeaderJson = (line: string): string => `${line}}}`;

export const formatSectionLine = (section: SnapshotSection): string =>
  `${section === SECTIONS[0] ? '' : '],'}"${section}":[\n`;

export type SnapshotCounts = Record<SnapshotSection, number>;

export const formatCountsLine = ({ resources, extensions, gardener }: SnapshotCounts): string =>
  `]},"counts":${JSON.stringify({ resources, extensions, gardener })},\n`;

/** Returns the file's last line. `digest` is the SHA-256 of all the lines before it. */
export const formatChecksumLine = (digest: string): string => `"checksum":"sha256:${digest}"}\n`;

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
    /** This is the object as the API server gave it, without whatever is in `encrypted`. */
    data: z.custom<KubeObject>((value) => objectSchema.safeParse(value).success),
    /** It holds a Secret's data and annotations, or the whole of an object that has a Secret inside. */
    encrypted: z.base64().optional(),
  })
  .refine((entry) => objectKey(entry) === objectKey(toObjectRef(entry.data)), { path: ['data'] });

/** These are Gardener's NamedResourceReferences, by which an extension's status names the objects that it needs. */
export const referencesSchema = z.array(z.object({ name: z.string(), resourceRef: z.object(reference) }));

const extensionSchema = z.object({
  ...reference,
  namespace: z.string().optional(),
  purpose: z.string().optional(),
  state: z.custom<Json>().optional(),
  /** It takes the place of a `state` that has a Secret inside. */
  encrypted: z.base64().optional(),
  resources: referencesSchema.optional(),
});

export type ResourceEntry = z.output<typeof resourceSchema>;
export type ExtensionEntry = z.output<typeof extensionSchema>;

export const ENTRY_SCHEMAS = { resources: resourceSchema, extensions: extensionSchema, gardener: savedSchema };

export type SectionEntry<S extends SnapshotSection> = z.output<(typeof ENTRY_SCHEMAS)[S]>;
