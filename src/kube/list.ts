import { z } from 'zod';
import { MoonsieveError } from '../model/errors.ts';
import type { Page } from '../model/source.ts';
import type { Collection } from './collection.ts';
import { readAnswer } from './failures.ts';

const PAGE_SIZE = 500;
const MAX_RESTARTS = 3;
const NEWLINE = 0x0a;

const envelopeSchema = z.object({
  metadata: z.object({ continue: z.string().optional(), resourceVersion: z.string().optional() }),
  items: z.array(z.unknown()).nullable(),
});

/**
 * A page's `metadata`, whether it stands before the items or after them. The items are the only array in the envelope,
 * so they are what lies between the outermost brackets. An API server's only newline is its last byte: a page that
 * lacks it was cut or rewritten on the way, and is parsed whole to tell which.
 */
export function listMetadata(json: Buffer, action: string): z.output<typeof envelopeSchema>['metadata'] {
  const [open, close] = [json.indexOf('['), json.lastIndexOf(']')];
  const skippable = open >= 0 && json.at(-1) === NEWLINE;
  const text = skippable ? json.toString('utf8', 0, open + 1) + json.toString('utf8', close) : json.toString();
  return readAnswer(envelopeSchema, text, action).metadata;
}

/** Each page is requested while the caller works on the one before. Abort `signal` afterwards, to drop that request. */
export async function* listPages(collection: Collection, signal: AbortSignal): AsyncGenerator<Page> {
  function request(token?: string): ReturnType<Collection> {
    const reply = collection({ limit: `${PAGE_SIZE}`, ...(token && { continue: token }) }, signal);
    // It is awaited later, or never if the caller stops early.
    reply.catch(() => {});
    return reply;
  }

  let next: ReturnType<Collection> | undefined = request();
  let [restarts, restarted] = [0, false];
  while (next) {
    const { status, body, resource, action }: Awaited<ReturnType<Collection>> = await next;
    if (status === 410) {
      if (++restarts > MAX_RESTARTS) {
        const advice = 'select by namespace or label, so that it ends sooner';
        throw new MoonsieveError('Unavailable', `the request to ${action} expired ${restarts} times: ${advice}`);
      }
      restarted = true;
      next = request();
      continue;
    }
    const { continue: token, resourceVersion } = listMetadata(body, action);
    next = token ? request(token) : undefined;
    const { apiVersion, kind } = resource;
    yield { apiVersion, kind, json: body, resourceVersion, ...(restarted && { restarted }) };
    restarted = false;
  }
}
