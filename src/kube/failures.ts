import type { z } from 'zod';
import { MoonsieveError } from '../model/errors.ts';
import type { ParseJson } from '../model/json.ts';

const MAX_DETAIL = 500;

/** A system error's code. Unlike its message, the code holds no input and is the same every time. */
export function codeOf(error: unknown): string {
  const code = (error as { code?: unknown } | undefined)?.code;
  return typeof code === 'string' ? code : 'no error code';
}

/** Undefined when the text is not JSON of that shape. The parser's own error would quote the text. */
export function readJson<T>(schema: z.ZodType<T>, text: string, parse: ParseJson = JSON.parse): T | undefined {
  try {
    return schema.parse(parse(text));
  } catch {
    return undefined;
  }
}

/** Parses an API server's answer, or throws Unavailable. `action` completes "the request to ...". */
export function readAnswer<T>(schema: z.ZodType<T>, text: string, action: string, parse?: ParseJson): T {
  const answer = readJson(schema, text, parse);
  if (answer !== undefined) return answer;
  throw new MoonsieveError(
    'Unavailable',
    `the answer to the request to ${action} is cut short or is not from Kubernetes: check the server's URL and any proxy`,
  );
}

export function networkFailure(error: unknown, origin: string, proxied: boolean): MoonsieveError {
  const code = codeOf(error);
  const advice = /CERT|SIGNATURE|TLS|SSL|EPROTO/.test(code)
    ? "check the kubeconfig's certificate-authority, tls-server-name and client certificate"
    : `check that the API server${proxied ? ' and the proxy-url' : ''} can be reached from here`;
  return new MoonsieveError('Unreachable', `the connection to ${origin} failed (${code}): ${advice}`);
}

/** The server's words, in brackets and fit for one line of a terminal. */
export function quoted(detail: string): string {
  return detail && ` (${detail.replace(/[\p{Cc}\p{Cf}]+/gu, ' ').slice(0, MAX_DETAIL)})`;
}

/** `detail` is the server's own account. It is shown only for a refusal, since a server fault can quote stored data. */
export function statusFailure(status: number, action: string, detail = ''): MoonsieveError {
  const said = quoted(detail);
  if (status === 401) {
    return new MoonsieveError('Unauthorized', 'the credentials were rejected, also after a reload: renew them');
  }
  if (status === 403) return new MoonsieveError('Forbidden', `not allowed to ${action}${said}: grant it with RBAC`);
  if ([400, 405, 422].includes(status)) {
    return new MoonsieveError('Invalid', `the API server refused the request to ${action}${said}`);
  }
  const advice = status === 429 ? 'it is shedding load' : "check its health and its log, and the server's URL";
  return new MoonsieveError(
    status === 408 || status === 504 ? 'Timeout' : 'Unavailable',
    `the API server answered ${status} to the request to ${action}: ${advice}`,
  );
}

/** The same failure, with what it concerns in front. */
export function prefixError(subject: string, error: MoonsieveError): MoonsieveError {
  return new MoonsieveError(error.reason, `${subject}: ${error.message}`, { cause: error.cause });
}
