import { z } from 'zod';
import { MoonsieveError } from '../model/errors.ts';
import { buildHttpError, formatDetail, tryParseJson } from './failures.ts';
import { listValueFreeCauses, removeEchoes, WriteRefusal } from './refusals.ts';

// This file turns the Status with which an API server refuses a request about one object into an error that names the
// cause and quotes no value of a Secret.

// The API server sends three kinds of refusal as a 500: an applied object that does not fit its schema, a strategic patch
// that it cannot merge, and a webhook that is down.
const SCHEMA_MISMATCH = /^failed to (?:create (?:typed patch object|manager for existing fields)|convert new object)/;
const UNMERGEABLE =
  /does not contain declared merge key: \w+$|^(?:list element types are not identical|unknown patch type|invalid patch format|lists of lists are not supported|cannot merge lists without merge key)/s;
const WEBHOOK_DOWN = /^Internal error occurred: failed calling webhook "[-\w.]+"/;

/** NO_CAUSE is all that the server says of a JSON patch that it cannot apply, so JSON_PATCH_FAILED is shown instead. */
const NO_CAUSE = 'the server rejected our request due to an error in our request';
const JSON_PATCH_FAILED =
  'an operation of the JSON patch has an unknown op, a path that does not exist, or a test that fails';

/**
 * Matches the name of a field that the schema lacks, as worded for a create, update or patch, and for a server-side
 * apply.
 */
const UNKNOWN_FIELD = /(?:unknown|duplicate) field \\*"([^"\\\s]+)\\*"|\.([^\s:]+): field not declared in schema/g;

/** Matches a message that quotes a Secret's manifest, or names a field among the values of one within another object. */
const QUOTES_SECRET = /stringData|\bSecret\\*".*\bdata\b|\bdata\b.*\bSecret\\*"/s;

const causeSchema = z.object({ reason: z.string(), field: z.string(), message: z.string() }).partial();
const statusSchema = z.object({
  kind: z.literal('Status'),
  message: z.string(),
  reason: z.string().optional(),
  details: z.object({ name: z.string().optional(), causes: z.array(causeSchema).nullish() }).nullish(),
});

/** The Status object in which the API server describes a failure. */
export type Status = z.output<typeof statusSchema>;

export function readStatus(body: Buffer): Status | undefined {
  return tryParseJson(statusSchema, body.toString());
}

/** Returns true if a 5xx says that the write was stopped before it reached storage. */
export function wasStoppedBeforeStorage(status: Status | undefined): boolean {
  return (
    status !== undefined && [SCHEMA_MISMATCH, UNMERGEABLE, WEBHOOK_DOWN].some((pattern) => pattern.test(status.message))
  );
}

/**
 * Keeps only the paths of the fields at fault and fixed phrases, because a value can be quoted in any encoding, or in
 * part.
 */
function describeWithoutValues({ details, message }: Status): string {
  const causes = (details?.causes ?? []).filter(({ field = '' }) => /^[-\w.[\]/]+$/.test(field));
  const fields = causes.map(({ field, reason = '' }) => `${field}: ${/^\w+$/.test(reason) ? reason : 'invalid'}`);
  const phrases = listValueFreeCauses(removeEchoes(message));
  return [...fields, ...phrases, "the server's words are withheld, since they may quote a Secret"].join('; ');
}

/** Names the unknown fields. The server's own message for a patch begins with the whole object, which buries them. */
function describeUnknownFields({ message }: Status): string | undefined {
  const [, strict] = message.split('strict decoding error');
  const words = strict ?? (SCHEMA_MISMATCH.test(message) ? message : '');
  const fields = Array.from(
    words.matchAll(UNKNOWN_FIELD),
    ([, decoded, applied]) => `unknown field "${decoded ?? applied}"`,
  );
  if (fields.length === 0) return undefined;
  const optOut = strict === undefined ? '' : ', or pass --field-validation warn to have the server drop it';
  return `${formatDetail(fields.join(', '))}: correct the field${optOut}`;
}

/** Returns the error for a failed request about one object. With `confidential` it leaves out the server's message. */
export function buildObjectError(
  code: number,
  action: string,
  status: Status | undefined,
  confidential: boolean,
): MoonsieveError {
  const unknownFields = status && describeUnknownFields(status);
  if (unknownFields) return new MoonsieveError('Rejected', `the API server refused to ${action}${unknownFields}`);
  const unmergeable = code === 500 && UNMERGEABLE.exec(status?.message ?? '')?.[0];
  if (unmergeable) {
    const cause = `a part of the strategic patch cannot be merged: ${unmergeable}`;
    return new MoonsieveError('Rejected', `the API server refused to ${action}${formatDetail(cause)}`);
  }
  const detail =
    status &&
    (confidential || QUOTES_SECRET.test(status.message) ? describeWithoutValues(status) : removeEchoes(status.message));
  const webhook = WEBHOOK_DOWN.exec(status?.message ?? '')?.[0];
  if (code === 409) {
    const cause = status?.reason === 'AlreadyExists' ? 'it already exists' : 'it has been changed, replaced or deleted';
    return new MoonsieveError('Conflict', `cannot ${action}: ${cause}`);
  }
  if (code === 415 && action.startsWith('patch ')) {
    const advice = 'a custom resource takes no strategic patch: set patchType to merge or json';
    return new MoonsieveError('Rejected', `the API server refused to ${action}: ${advice}`);
  }
  if ([400, 405, 413, 415, 422].includes(code) || SCHEMA_MISMATCH.test(status?.message ?? '')) {
    const isBare = code === 422 && action.startsWith('patch ') && status?.message.startsWith(NO_CAUSE);
    const words = isBare ? JSON_PATCH_FAILED : (detail ?? `status ${code}`);
    const cause = status && new WriteRefusal(status.message, status.details?.causes ?? []);
    return new MoonsieveError('Rejected', `the API server refused to ${action}${formatDetail(words)}`, { cause });
  }
  if (webhook) return new MoonsieveError('Unavailable', `cannot ${action}${formatDetail(webhook)}: check that webhook`);
  // Admission also answers 403, for a quota or a Namespace that is being deleted, and RBAC would not help there.
  if (code === 403 && status && !/ is forbidden: User .* cannot /.test(status.message)) {
    return new MoonsieveError('Forbidden', `not allowed to ${action}${formatDetail(detail ?? '')}`);
  }
  return buildHttpError(code, action, detail);
}
