import { untilAborted } from '../async/cancellation.ts';
import { MoonsieveError } from '../model/errors.ts';
import { type CredentialStore, type Credentials, impersonationHeaders } from './credentials.ts';
import { statusFailure } from './failures.ts';
import type { Endpoint } from './kubeconfig.ts';
import { readStatus, type Status } from './status.ts';
import { createThrottle, retryAfterMs } from './throttle.ts';
import type { Reply, Transport } from './transport.ts';

const MAX_PAUSES = 5;
const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

export interface Request {
  /** For messages: completes "the request to ...", as in `list pods`. */
  action: string;
  /** From the API server's root, with its query, already escaped. */
  path: string;
  method?: string;
  body?: { type: string; text: string };
  accept?: string;
  impersonate?: string;
  groups?: readonly string[];
  /** Statuses other than 2xx that the caller handles. Any other is thrown. */
  tolerate?: readonly number[];
  stream?: boolean;
  /** For a write: told when the server may be acting on it, and when it is known not to have. It is repeated only then. */
  onDoubt?: (doubt: boolean) => void;
  /** Awaited just before each sending. If it throws, nothing is sent. */
  permit?: () => Promise<void>;
  /** Makes the error for a status that is not tolerated. */
  explain?: (code: number, action: string, status: Status | undefined) => Error;
  signal: AbortSignal;
}

/** Authenticated requests to one cluster. Failures do not name the cluster. */
export interface Connection {
  endpoint(): Promise<Endpoint>;
  request(request: Request): Promise<Reply>;
}

/** Finds where a cluster is now. Pass back an endpoint whose credentials were `rejected`, to have it read afresh. */
export type Locate = (rejected?: Endpoint) => Promise<Endpoint>;

export function createConnection(locate: Locate, store: CredentialStore, transport: Transport): Connection {
  const throttle = createThrottle();

  function send({ cluster, user }: Endpoint, { options, token }: Credentials, request: Request): Promise<Reply> {
    const {
      action,
      path,
      method,
      body,
      accept = 'application/json',
      impersonate,
      groups,
      stream,
      onDoubt,
      permit,
      signal,
    } = request;
    const server = new URL(cluster.server);
    // On loopback, compression costs both sides time and saves none.
    const distant = Boolean(cluster['proxy-url']) || !LOOPBACK.test(server.hostname);
    const headers = {
      accept,
      'user-agent': 'moonsieve',
      ...(distant && !stream && !cluster['disable-compression'] && { 'accept-encoding': 'gzip' }),
      // Node gives a DELETE no length by itself, and the server would then delete without reading its preconditions.
      ...(body && { 'content-type': body.type, 'content-length': Buffer.byteLength(body.text) }),
      ...(token && { authorization: `Bearer ${token}` }),
      ...impersonationHeaders(user, impersonate, groups),
    };
    const sent = { ...options, method, headers, path: server.pathname.replace(/\/$/, '') + path };
    const onSent = onDoubt && ((): void => onDoubt(true));
    return transport.send({ server, options: sent, body: body?.text, action, stream, onSent, permit, signal });
  }

  async function request(request: Request): Promise<Reply> {
    const { action, impersonate, tolerate, onDoubt, explain, signal } = request;
    const topic = impersonate === undefined ? action : `${action} as ${impersonate}`;
    let endpoint = await untilAborted(locate(), signal);
    let credentials = await untilAborted(store(endpoint), signal);
    const latest = Date.now() + transport.timeoutMs;
    let [reloaded, pauses] = [false, 0];
    for (;;) {
      const reply = await throttle.run(topic, latest, signal, () => send(endpoint, credentials, request));
      const { status, body } = reply;
      const refused = status >= 400 && status < 500 && status !== 408;
      if (refused) onDoubt?.(false);
      if ((status >= 200 && status < 300) || tolerate?.includes(status)) return reply;
      if (status === 401 && new URL(endpoint.cluster.server).protocol === 'http:') {
        const advice = 'use its https:// address, or kubectl proxy';
        throw new MoonsieveError(
          'Unauthorized',
          `the server asks for credentials, which are never sent over http://: ${advice}`,
        );
      }
      if (status === 401 && !reloaded) {
        reloaded = true;
        endpoint = await untilAborted(locate(endpoint), signal);
        credentials = await untilAborted(store(endpoint, credentials), signal);
      } else if (retryAfterMs(reply) === undefined || (onDoubt && !refused) || ++pauses > MAX_PAUSES) {
        const { token } = credentials;
        const said = readStatus(body);
        if (said && token) said.message = said.message.replaceAll(token, '[token]');
        throw explain?.(status, topic, said) ?? statusFailure(status, topic, said?.message);
      }
    }
  }

  return { endpoint: () => locate(), request };
}
