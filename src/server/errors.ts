import { MoonsieveError, type Reason } from '../model/errors.ts';
import type { ApiError } from './schemas/routes.ts';
import type { Viewer } from './tokens.ts';

// This file turns an error into a status and a body.

const STATUSES: Partial<Record<Reason, 400 | 401 | 403 | 404>> = {
  Invalid: 400,
  Ambiguous: 400,
  CursorExpired: 400,
  Unauthorized: 401,
  Forbidden: 403,
  NotFound: 404,
  UnknownCluster: 404,
};

/** The message of a record that cannot be read names that record, which may be another namespace's. */
const DAMAGE_WITHHELD = 'Redis holds a record that cannot be read: a token for all namespaces is told which';

export function toErrorResponse(
  error: unknown,
  viewer: Viewer | undefined,
  onBug: (error: unknown) => void,
): { status: 400 | 401 | 403 | 404 | 503; body: ApiError } {
  if (!(error instanceof MoonsieveError) || error.reason === 'Internal') {
    onBug(error);
    return {
      status: 503,
      body: { reason: 'Internal', message: 'this is a bug in moonsieve: the log of the server has more' },
    };
  }
  const { reason } = error;
  const message = reason === 'UnsupportedFormat' && viewer?.namespaces ? DAMAGE_WITHHELD : error.message;
  return { status: STATUSES[reason] ?? 503, body: { reason, message } };
}
