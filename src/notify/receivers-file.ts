import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { listPacks } from '../files/bundled-policies.ts';
import { readDocuments } from '../files/documents.ts';
import { decodeText, readInput } from '../files/input.ts';
import { asMoonsieveError, MoonsieveError, stripPlace } from '../model/errors.ts';
import { createPatternSchema, durationSchema } from '../model/field-schemas.ts';
import { SEVERITIES } from '../model/policy-info.ts';
import { createInvalidError, validate } from '../model/validate.ts';

// This file reads the file that `worker --notify` names. A receiver's URL is its password, so no error quotes one, nor the
// value of any field into which one may have been pasted by mistake.

const MAX_RECEIVERS = 100;
const DEFAULT_GROUP_WAIT_MS = 30_000;

/** Unless `resolveWait` is given, it is ten times `groupWait`, within these bounds. */
const RESOLVE_WAIT_MS = { min: 15_000, max: 300_000 };

/** Unlike other durations, a wait may be `0s`. */
const waitSchema = z.coerce
  .string()
  .transform((text) => (/^0(?:ms|s|m|h)?$/.test(text) ? undefined : text))
  .pipe(durationSchema.default(0));
const textSchema = z.string().regex(/\S/, 'is blank');
const createListSchema = (item: z.ZodString): z.ZodOptional<z.ZodArray<z.ZodString>> =>
  z.array(item).min(1, 'is empty, and so would let nothing through: take it out if you mean all').optional();

const matchSchema = z.strictObject({
  severity: z.enum(SEVERITIES).optional(),
  policies: createListSchema(textSchema),
  clusters: createListSchema(textSchema),
  namespaces: createListSchema(
    createPatternSchema(/^[-a-z0-9*]{1,63}$/, 'a namespace, in which * stands for any text'),
  ),
  categories: createListSchema(textSchema),
});

const receiverSchema = z.strictObject({
  name: z.string().regex(/^[A-Za-z0-9][-\w.]{0,62}$/, "is 1 to 63 letters, digits, '-', '_' or '.'"),
  type: z.enum(['webhook', 'slack', 'alertmanager']),
  url: textSchema.optional(),
  urlFile: textSchema.optional(),
  urlEnv: textSchema.optional(),
  secretFile: textSchema.optional(),
  match: matchSchema.default({}),
  groupWait: waitSchema.default(DEFAULT_GROUP_WAIT_MS),
  resolveWait: waitSchema.optional(),
  maxBodyKb: z.int().min(4).max(10_000).optional(),
  maxAlerts: z.int().positive().optional(),
});

type ReceiverFields = z.output<typeof receiverSchema>;

/** The fields that only some types of receiver have. */
const TYPES_BY_FIELD: [keyof ReceiverFields, ReceiverFields['type'][]][] = [
  ['secretFile', ['webhook']],
  ['maxBodyKb', ['webhook']],
  ['maxAlerts', ['alertmanager']],
  ['resolveWait', ['slack', 'alertmanager']],
];

const fileSchema = z.strictObject({ receivers: z.array(receiverSchema).max(MAX_RECEIVERS) });

/** Which changes a receiver gets. A change must pass every field that is given. */
export type Route = z.output<typeof matchSchema>;

export interface Receiver extends Pick<ReceiverFields, 'name' | 'type' | 'maxBodyKb' | 'maxAlerts'> {
  url: URL;
  /** A webhook's requests are signed with each of these. */
  keys: Buffer[];
  route: Route;
  groupWaitMs: number;
  resolveWaitMs: number;
}

/** Throws Invalid, with the line of one of the receiver's fields. */
type Refuse = (field: keyof ReceiverFields, message: string) => never;

async function readNamedFile(path: string, refuse: (message: string) => never): Promise<string> {
  try {
    return decodeText(await readInput(path)).text.trim();
  } catch (error) {
    return refuse(`the file that it names ${stripPlace(asMoonsieveError(error))}`);
  }
}

async function readUrl(fields: ReceiverFields, folder: string, refuse: Refuse): Promise<URL> {
  const [field, other] = (['url', 'urlFile', 'urlEnv'] as const).filter((name) => fields[name] !== undefined);
  if (!field || other) refuse(other ?? 'url', 'give exactly one of url, urlFile and urlEnv');
  const given = fields[field] ?? '';
  let text = field === 'urlEnv' ? process.env[given] : given;
  if (field === 'urlFile') text = await readNamedFile(resolve(folder, given), (message) => refuse(field, message));
  if (text === undefined) refuse(field, 'the environment variable that it names is not set');
  // The parser would drop a line break, and so make one address of two.
  const url = /^https?:\/\/\S+$/i.test(text.trim()) ? URL.parse(text.trim()) : null;
  return url ?? refuse(field, `${field === 'url' ? 'is not' : 'does not lead to'} one URL of the scheme http or https`);
}

async function readKeys({ secretFile }: ReceiverFields, folder: string, refuse: Refuse): Promise<Buffer[]> {
  if (secretFile === undefined) return [];
  const text = await readNamedFile(resolve(folder, secretFile), (message) => refuse('secretFile', message));
  return text.split(/\s+/).map((key) => {
    const [, base64] = /^whsec_([A-Za-z0-9+/]{2,}={0,2})$/.exec(key) ?? [];
    if (!base64) refuse('secretFile', 'the file must hold keys of the form whsec_BASE64, one on a line');
    return Buffer.from(base64, 'base64');
  });
}

/** A pack is not stored under its own name, so that name also stands for its policies. */
function expandPacks(route: Route): Route {
  if (!route.policies) return route;
  const packs = listPacks();
  return { ...route, policies: route.policies.flatMap((name) => [name, ...(packs.get(name)?.policies ?? [])]) };
}

async function buildReceiver(fields: ReceiverFields, folder: string, refuse: Refuse): Promise<Receiver> {
  const { name, type, match, groupWait, resolveWait, maxBodyKb, maxAlerts } = fields;
  for (const [field, types] of TYPES_BY_FIELD) {
    if (fields[field] !== undefined && !types.includes(type)) refuse(field, `is only for ${types.join(' and ')}`);
  }
  return {
    name,
    type,
    url: await readUrl(fields, folder, refuse),
    keys: await readKeys(fields, folder, refuse),
    route: expandPacks(match),
    groupWaitMs: groupWait,
    resolveWaitMs: resolveWait ?? Math.min(Math.max(10 * groupWait, RESOLVE_WAIT_MS.min), RESOLVE_WAIT_MS.max),
    maxBodyKb,
    maxAlerts,
  };
}

async function parseReceiversFile(file: string): Promise<Receiver[]> {
  const [document, second] = await readDocuments(file, { uniqueKeys: true });
  if (!document) throw new MoonsieveError('Invalid', 'is empty, and must have a list of receivers', { file, line: 1 });
  if (second) throw new MoonsieveError('Invalid', 'put all receivers in one document', second.origin.field([]));
  const { value, origin } = document;
  const receivers: Receiver[] = [];
  for (const [index, fields] of validate(fileSchema, value, origin).receivers.entries()) {
    const refuse: Refuse = (field, message) => {
      throw createInvalidError([{ path: ['receivers', index, field], message }], origin);
    };
    if (receivers.some(({ name }) => name === fields.name)) refuse('name', `another receiver is called ${fields.name}`);
    receivers.push(await buildReceiver(fields, dirname(file), refuse));
  }
  return receivers;
}

/** Reads the receivers, with the URLs and keys that their fields point to. Throws Invalid, and names the line. */
export async function readReceiversFile(file: string): Promise<Receiver[]> {
  try {
    return await parseReceiversFile(file);
  } catch (error) {
    // An error may quote an unknown field or a wrong value, which can be a URL or a key in the wrong place.
    const { reason, message } = asMoonsieveError(error);
    const parts = message.split(file).map((part) => part.replace(/[^\s"]*(?:\/|whsec_)[^\s"]*/g, '[hidden]'));
    throw new MoonsieveError(reason, parts.join(file.includes('://') ? '[hidden]' : file));
  }
}
