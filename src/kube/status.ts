import { z } from 'zod';
import { MoonsieveError } from '../model/errors.ts';
import { quoted, readJson, statusFailure } from './failures.ts';
import { listValueFreeCauses, Refusal, removeEchoes } from './refusals.ts';

// The API server sends three kinds of refusal as a 500: an applied object that does not fit its schema, a strategic patch
// that it cannot merge, and a webhook that is down.
const MISFIT = /^failed to (?:create (?:typed patch object|manager for existing fields)|convert new object)/;
const UNMERGEABLE =
  /does not contain declared merge key: \w+$|^(?:list element types are not identical|unknown patch type|invalid patch format|lists of lists are not supported|cannot merge lists without merge key)/s;
const WEBHOOK_DOWN = /^Internal error occurred: failed calling webhook "[-\w.]+"/;

/** All that the server says of a JSON patch that it cannot carry out, and what that means. */
const NO_CAUSE = 'the server rejected our request due to an error in our request';
const JSON_PATCH_FAILED =
  'an operation of the JSON patch has an unknown op, a path that does not exist, or a test that fails';

/** How the server names a field that its schema lacks: in a create, update or patch, and in a server-side apply. */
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

/** The API server's account of a failure. */
export type Status = z.output<typeof statusSchema>;

export function readStatus(body: Buffer): Status | undefined {
  return readJson(statusSchema, body.toString());
}

/** Whether a 5xx says that the write was stopped before it reached storage. */
export function stoppedEarly(status: Status | undefined): boolean {
  return status !== undefined && [MISFIT, UNMERGEABLE, WEBHOOK_DOWN].some((pattern) => pattern.test(status.message));
}

/** Values can be quoted in any encoding, or in part, so all that is kept is the paths of the fields at fault, and fixed phrases. */
function withoutValues({ details, message }: Status): string {
  const causes = (details?.causes ?? []).filter(({ field = '' }) => /^[-\w.[\]/]+$/.test(field));
  const fields = causes.map(({ field, reason = '' }) => `${field}: ${/^\w+$/.test(reason) ? reason : 'invalid'}`);
  const phrases = listValueFreeCauses(removeEchoes(message));
  return [...fields, ...phrases, "the server's words are withheld, since they may quote a Secret"].join('; ');
}

/** The server's own account of an unknown field in a patch begins with the whole object, and buries the field. */
function describeUnknownFields({ message }: Status): string | undefined {
  const [, strict] = message.split('strict decoding error');
  const words = strict ?? (MISFIT.test(message) ? message : '');
  const fields = Array.from(
    words.matchAll(UNKNOWN_FIELD),
    ([, decoded, applied]) => `unknown field "${decoded ?? applied}"`,
  );
  if (fields.length === 0) return undefined;
  const optOut = strict === undefined ? '' : ', or pass --field-validation warn to have the server drop it';
  return `${quoted(fields.join(', '))}: correct the field${optOut}`;
}

/** The failure of a request about one object. */
export function objectFailure(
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
    return new MoonsieveError('Rejected', `the API server refused to ${action}${quoted(cause)}`);
  }
  const detail =
    status &&
    (confidential || QUOTES_SECRET.test(status.message) ? withoutValues(status) : removeEchoes(status.message));
  const webhook = WEBHOOK_DOWN.exec(status?.message ?? '')?.[0];
  if (code === 409) {
    const cause = status?.reason === 'AlreadyExists' ? 'it already exists' : 'it has been changed, replaced or deleted';
    return new MoonsieveError('Conflict', `cannot ${action}: ${cause}`);
  }
  if (code === 415 && action.startsWith('patch ')) {
    const advice = 'a custom resource takes no strategic patch: set patchType to merge or json';
    return new MoonsieveError('Rejected', `the API server refused to ${action}: ${advice}`);
  }
  if ([400, 405, 413, 415, 422].includes(code) || MISFIT.test(status?.message ?? '')) {
    const isBare = code === 422 && action.startsWith('patch ') && status?.message.startsWith(NO_CAUSE);
    const words = isBare ? JSON_PATCH_FAILED : (detail ?? `status ${code}`);
    const cause = status && new Refusal(status.message, status.details?.causes ?? []);
    return new MoonsieveError('Rejected', `the API server refused to ${action}${quoted(words)}`, { cause });
  }
  if (webhook) return new MoonsieveError('Unavailable', `cannot ${action}${quoted(webhook)}: check that webhook`);
  // Admission also answers 403, for a quota or a Namespace that is being deleted, and RBAC would not help there.
  if (code === 403 && status && !/ is forbidden: User .* cannot /.test(status.message)) {
    return new MoonsieveError('Forbidden', `not allowed to ${action}${quoted(detail ?? '')}`);
  }
  return statusFailure(code, action, detail);
}
