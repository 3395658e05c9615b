import { createHmac, timingSafeEqual } from 'node:crypto';
import type { Context } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import { MoonsieveError } from '../model/errors.ts';
import { digestToken, type Tokens, type Viewer } from './tokens.ts';

// A request proves who it is from with a token, or with the cookie that the console gets for one. The cookie holds an expiry
// that is signed with the token. So it works on every replica and after a restart, and ends when the token is withdrawn.

const SESSION_SECONDS = 7 * 24 * 3600;

const COOKIE_OPTIONS = { httpOnly: true, sameSite: 'Strict', path: '/api/v1' } as const;

/** A browser shares a host's cookies among its ports, so two servers on one machine need different names. */
function nameCookie({ req }: Context): string {
  return ['moonsieve-session', new URL(req.url).port].filter(Boolean).join('-');
}

function sign(digest: string, expiry: string): Buffer {
  return createHmac('sha256', digest).update(`session until ${expiry}`).digest();
}

function findBearer({ req }: Context): string | undefined {
  const token = /^Bearer +(\S+)$/i.exec(req.header('authorization') ?? '')?.[1];
  return token && digestToken(token);
}

function findSession(context: Context, tokens: Tokens): string | undefined {
  const [, expiry = '', hex = ''] = /^(\d+)\.([0-9a-f]{64})$/.exec(getCookie(context, nameCookie(context)) ?? '') ?? [];
  if (Number(expiry) * 1000 < Date.now()) return undefined;
  const signature = Buffer.from(hex, 'hex');
  return [...tokens.keys()].find((digest) => timingSafeEqual(sign(digest, expiry), signature));
}

function createUnauthorizedError(): MoonsieveError {
  return new MoonsieveError('Unauthorized', 'the token is missing or unknown: send it as Authorization: Bearer TOKEN');
}

/** Throws Unauthorized. Without `tokens`, everyone sees everything. */
export function authenticate(context: Context, tokens: Tokens | undefined): Viewer {
  if (!tokens) return {};
  const digest = findBearer(context) ?? findSession(context, tokens);
  const viewer = digest && tokens.get(digest);
  if (!viewer) throw createUnauthorizedError();
  return viewer;
}

/** Sets the cookie. It takes the token itself, so that a stolen cookie cannot be renewed. */
export function logIn(context: Context, tokens: Tokens | undefined): void {
  if (!tokens) return;
  const digest = findBearer(context);
  if (!digest || !tokens.has(digest)) throw createUnauthorizedError();
  const expiry = String(Math.floor(Date.now() / 1000) + SESSION_SECONDS);
  setCookie(context, nameCookie(context), `${expiry}.${sign(digest, expiry).toString('hex')}`, {
    ...COOKIE_OPTIONS,
    maxAge: SESSION_SECONDS,
    // TLS ends at a proxy, so only the browser knows that the page came over HTTPS.
    secure: context.req.header('origin')?.startsWith('https:'),
  });
}

export function logOut(context: Context): void {
  deleteCookie(context, nameCookie(context), COOKIE_OPTIONS);
}
