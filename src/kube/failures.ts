import type { z } from 'zod';
import { MoonsieveError } from '../model/errors.ts';
import type { ParseJson } from '../model/json.ts';

// This file builds the errors for failed requests to an API server. Each says what to check. The errors for requests
// about one object build on these, in object-failures.ts.

const MAX_DETAIL_LENGTH = 500;

/** Returns a system error's code. Unlike its message, the code quotes no input and is the same every time. */
export function getErrorCode(error: unknown): string {
  const code = (error as { code?: unknown } | undefined)?.code;
  return typeof code === 'string' ? code : 'no error code';
}

/**
 * Returns undefined if the text is not JSON of that shape. It does not throw, because the parser's error quotes the
 * text.
 */
export function tryParseJson<T>(schema: z.ZodType<T>, text: string, parse: ParseJson = JSON.parse): T | undefined {
  try {
    return schema.parse(parse(text));
  } catch {
    return undefined;
  }
}

/** Parses an API server's answer, or throws Unavailable. `action` completes "the request to ...". */
export function parseResponse<T>(schema: z.ZodType<T>, text: string, action: string, parse?: ParseJson): T {
  const parsed = tryParseJson(schema, text, parse);
  if (parsed !== undefined) return parsed;
  throw new MoonsieveError(
    'Unavailable',
    `the answer to the request to ${action} is cut short or is not from Kubernetes: check the server's URL and any proxy`,
  );
}

export function isTlsError(error: unknown): boolean {
  return /CERT|SIGNATURE|TLS|SSL|EPROTO|INVALID_(CA|PURPOSE)|PATH_LENGTH/.test(getErrorCode(error));
}

/** `proxy` is the description of the proxy that the connection went through, if any. */
export function buildNetworkError(error: unknown, origin: string, proxy?: string): MoonsieveError {
  const advice = isTlsError(error)
    ? "check the kubeconfig's certificate-authority, tls-server-name and client certificate"
    : `check that ${proxy ? 'the proxy works and can reach the API server' : 'the API server can be reached from here'}`;
  const way = proxy ? `${origin} through ${proxy}` : origin;
  return new MoonsieveError('Unreachable', `the connection to ${way} failed (${getErrorCode(error)}): ${advice}`);
}

/** Returns the server's message in parentheses, shortened and made safe for one line of a terminal. */
export function formatDetail(detail: string): string {
  return detail && ` (${detail.replace(/[\p{Cc}\p{Cf}]+/gu, ' ').slice(0, MAX_DETAIL_LENGTH)})`;
}

/**
 * Returns the error for an HTTP status. `detail` is the server's own message. It is shown only when the server refused
 * the request, because the message of a server fault can quote stored data.
 */
export function buildHttpError(status: number, action: string, detail = ''): MoonsieveError {
  const shownDetail = formatDetail(detail);
  if (status === 401) {
    return new MoonsieveError('Unauthorized', 'the credentials were rejected, also after a reload: renew them');
  }
  if (status === 403)
    return new MoonsieveError('Forbidden', `not allowed to ${action}${shownDetail}: grant it with RBAC`);
  if ([400, 405, 422].includes(status)) {
    return new MoonsieveError('Invalid', `the API server refused the request to ${action}${shownDetail}`);
  }
  const advice = status === 429 ? 'it is shedding load' : "check its health and its log, and the server's URL";
  return new MoonsieveError(
    status === 408 || status === 504 ? 'Timeout' : 'Unavailable',
    `the API server answered ${status} to the request to ${action}: ${advice}`,
  );
}

/** Returns the same error with `subject` in front of its message. */
export function prefixError(subject: string, error: MoonsieveError): MoonsieveError {
  return new MoonsieveError(error.reason, `${subject}: ${error.message}`, { cause: error.cause });
}
