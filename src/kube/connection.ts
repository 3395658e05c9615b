import { untilAborted } from '../async/cancellation.ts';
import { MoonsieveError } from '../model/errors.ts';
import { buildImpersonationHeaders, type CredentialStore, type Credentials } from './credentials.ts';
import { buildHttpError } from './failures.ts';
import type { Endpoint } from './kubeconfig.ts';
import { readStatus, type Status } from './object-failures.ts';
import { getAddress, isLoopback } from './proxy.ts';
import { createStartUpCheck, mayBeEarlyRefusal, type StartUpCheck } from './start-up.ts';
import { createThrottle, readRetryAfterMs } from './throttle.ts';
import type { HttpReply, Transport } from './transport.ts';

// This file makes authenticated requests to one cluster. It reloads the credentials once after a 401, retries when the
// server sends Retry-After, and believes RBAC's 403 only from a server that has finished starting.

const MAX_PAUSES = 5;
const READYZ = { action: 'read /readyz', path: '/readyz', tolerate: [403, 404, 500] };

export interface ApiRequest {
  /** It completes "the request to ..." in error messages, as in `list pods`. */
  action: string;
  /** The path from the API server's root, including the query. It must be escaped already. */
  path: string;
  method?: string;
  body?: { type: string; text: string };
  accept?: string;
  impersonate?: string;
  groups?: readonly string[];
  /** The statuses other than 2xx that the caller handles itself. Any other status is thrown as an error. */
  tolerate?: readonly number[];
  stream?: boolean;
  maxBodyMb?: number;
  /**
   * A write sets this. It is called with true when the server may be acting on the request, and with false once the
   * server is known to have refused it. A write is retried only after such a refusal.
   */
  onOutcomeUnknown?: (isUnknown: boolean) => void;
  /** It is awaited just before each attempt is sent. If it throws, nothing is sent. */
  permit?: () => Promise<void>;
  /** Makes the error for a status that is not tolerated. */
  explain?: (code: number, action: string, status: Status | undefined) => Error;
  signal: AbortSignal;
}

/** Makes authenticated requests to one cluster. Its errors do not name the cluster. */
export interface ClusterConnection {
  getEndpoint(): Promise<Endpoint>;
  request(request: ApiRequest): Promise<HttpReply>;
  requireStarted: StartUpCheck;
}

/** Returns a cluster's present endpoint. Pass an endpoint whose credentials were `rejected` to have it read again. */
export type LocateEndpoint = (rejected?: Endpoint) => Promise<Endpoint>;

export function createConnection(
  locate: LocateEndpoint,
  getCredentials: CredentialStore,
  transport: Transport,
): ClusterConnection {
  const throttle = createThrottle();
  const requireStarted = createStartUpCheck((signal) => request({ ...READYZ, signal }), transport.timeoutMs);

  function send(
    { cluster, user }: Endpoint,
    { route, auth, token }: Credentials,
    request: ApiRequest,
  ): Promise<HttpReply> {
    const {
      action,
      path,
      method,
      body,
      accept = 'application/json',
      impersonate,
      groups,
      stream,
      maxBodyMb,
      onOutcomeUnknown,
      permit,
      signal,
    } = request;
    const { server, proxy } = route;
    // On loopback, compression costs both sides time and saves none.
    const isRemote = Boolean(proxy) || !isLoopback(getAddress(server).host);
    const headers = {
      accept,
      'user-agent': 'moonsieve',
      ...(isRemote && !stream && !cluster['disable-compression'] && { 'accept-encoding': 'gzip' }),
      // Node gives a DELETE no length by itself, and the server would then delete without reading its preconditions.
      ...(body && { 'content-type': body.type, 'content-length': Buffer.byteLength(body.text) }),
      ...(token && { authorization: `Bearer ${token}` }),
      ...buildImpersonationHeaders(user, impersonate, groups),
    };
    const options = { auth, method, headers, path: server.pathname.replace(/\/$/, '') + path };
    const onSent = onOutcomeUnknown && ((): void => onOutcomeUnknown(true));
    return transport.send({ route, options, body: body?.text, action, stream, maxBodyMb, onSent, permit, signal });
  }

  async function request(request: ApiRequest): Promise<HttpReply> {
    const { action, impersonate, tolerate, onOutcomeUnknown, explain, signal } = request;
    const topic = impersonate === undefined ? action : `${action} as ${impersonate}`;
    let endpoint = await untilAborted(locate(), signal);
    let credentials = await untilAborted(getCredentials(endpoint), signal);
    const deadline = Date.now() + transport.timeoutMs;
    let [reloaded, hasCheckedStart, pauses] = [false, false, 0];
    for (;;) {
      const reply = await throttle.run(topic, deadline, signal, () => send(endpoint, credentials, request));
      const { status, body } = reply;
      const refused = status >= 400 && status < 500 && status !== 408;
      if (refused) onOutcomeUnknown?.(false);
      if ((status >= 200 && status < 300) || tolerate?.includes(status)) return reply;
      if (!hasCheckedStart && mayBeEarlyRefusal(reply)) {
        // The server may have finished starting since it refused, so the request is repeated even if /readyz is fine.
        await requireStarted(signal);
        hasCheckedStart = true;
        continue;
      }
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
        credentials = await untilAborted(getCredentials(endpoint, credentials), signal);
      } else if (readRetryAfterMs(reply) === undefined || (onOutcomeUnknown && !refused) || ++pauses > MAX_PAUSES) {
        const { token } = credentials;
        const serverStatus = readStatus(body);
        if (serverStatus && token) serverStatus.message = serverStatus.message.replaceAll(token, '[token]');
        throw explain?.(status, topic, serverStatus) ?? buildHttpError(status, topic, serverStatus?.message);
      }
    }
  }

  return { getEndpoint: () => locate(), request, requireStarted };
}
