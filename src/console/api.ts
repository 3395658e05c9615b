import type { Answer, ApiError, QueryText, RouteName } from '../server/schemas/routes.ts';

// Sends the console's requests. A request never throws: it gives either its answer or the reason why there is none.

export type { Answer, RouteName };

/** The parameters of a route as they come from the address bar. The server judges their values. */
export type Parameters<Name extends RouteName> = { [Key in keyof QueryText<Name>]?: string };

export interface Failure extends ApiError {
  /** It is 0 if the server did not answer. */
  status: number;
}

export type Reply<Data> = { data: Data; failure?: undefined } | { data?: undefined; failure: Failure };

export const TIMEOUT_MS = 30_000;

export const LOST: Failure = { status: 0, reason: 'ServerLost', message: 'The server does not answer.' };

/** Whether the failure concerns every view alike, so that the whole page gives way to it. */
export function isOutage({ reason }: Failure): boolean {
  return reason === LOST.reason || reason === 'RedisUnavailable';
}

/** Adds the parameters that have a value, because the server refuses an empty one. */
export function formatUrl(path: string, parameters: Record<string, string | undefined> = {}): string {
  const search = new URLSearchParams();
  for (const [key, value] of Object.entries(parameters)) if (value) search.set(key, value);
  return search.size > 0 ? `${path}?${search}` : path;
}

export function formatApiUrl<Name extends RouteName>(route: Name, parameters?: Parameters<Name>): string {
  return formatUrl(`/api/v1/${route === 'csv' ? 'findings.csv' : route}`, parameters);
}

async function readFailure(response: Response): Promise<Failure> {
  const { status } = response;
  const body: Partial<ApiError> | null = await response.json().catch(() => null);
  if (body?.reason && body.message) return { status, reason: body.reason, message: body.message };
  // The server always gives a reason, so this answer is that of a proxy in front of it.
  return { ...LOST, status, message: `Something in front of the server answered with HTTP ${status}.` };
}

export async function send<Data>(
  url: string,
  { signal, ...init }: RequestInit,
  read: (response: Response) => Promise<Data>,
): Promise<Reply<Data>> {
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  try {
    const response = await fetch(url, { ...init, signal: signal ? AbortSignal.any([signal, timeout]) : timeout });
    return response.ok ? { data: await read(response) } : { failure: await readFailure(response) };
  } catch {
    const message = timeout.aborted ? `The server did not answer within ${TIMEOUT_MS / 1000} s.` : LOST.message;
    return { failure: { ...LOST, message } };
  }
}

export function read<Name extends RouteName>(
  route: Name,
  parameters: Parameters<Name>,
  signal: AbortSignal,
): Promise<Reply<Answer<Name>>> {
  return send(formatApiUrl(route, parameters), { signal }, (response) => response.json());
}

const FINDINGS_A_PAGE = 50;

/** A search reads on for this long. After that, the reader decides whether to go on. */
const SEARCH_MS = 10_000;

/** Joins the short pages of a long search into one. */
export async function readFindings(
  parameters: Parameters<'findings'>,
  signal: AbortSignal,
): Promise<Reply<Answer<'findings'>>> {
  const deadline = performance.now() + SEARCH_MS;
  const page: Answer<'findings'> = { time: '', findings: [], gapCount: 0, next: parameters.cursor };
  do {
    const limit = String(FINDINGS_A_PAGE - page.findings.length);
    const { data, failure } = await read('findings', { ...parameters, cursor: page.next, limit }, signal);
    if (failure) return { failure };
    page.time ||= data.time;
    page.findings.push(...data.findings);
    page.gapCount = Math.max(page.gapCount, data.gapCount);
    page.next = data.next;
  } while (page.next && page.findings.length < FINDINGS_A_PAGE && performance.now() < deadline);
  return { data: page };
}

/** Has the server turn a token into a cookie, which scripts cannot read. */
export async function logIn(token: string): Promise<Failure | undefined> {
  // A header cannot hold other characters, and fetch would throw as if the server were lost.
  if (!/^[ -~]+$/.test(token)) return { status: 401, reason: 'Unauthorized', message: 'This is not a token.' };
  const init = { method: 'POST', headers: { Authorization: `Bearer ${token}` } };
  return (await send(formatApiUrl('session'), init, (response) => response.text())).failure;
}

export async function logOut(): Promise<Failure | undefined> {
  return (await send(formatApiUrl('session'), { method: 'DELETE' }, (response) => response.text())).failure;
}
