import { BlockList, isIP } from 'node:net';
import { MoonsieveError } from '../model/errors.ts';
import { shorten } from '../model/text.ts';

// A web page elsewhere can point its own DNS name at this server, and the browser then lets it read the answers. Its
// requests still carry that name as their Host, so the server answers only for names that it knows.

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

export function isLoopback(host: string): boolean {
  const family = isIP(host);
  return family === 0 ? host.toLowerCase() === 'localhost' : LOOPBACK.check(host, family === 6 ? 'ipv6' : 'ipv4');
}

/** `names` is present if the server takes tokens. It then answers for those names and any address, and otherwise only for loopback. */
export function checkHost(header: string | undefined, names: readonly string[] | undefined): void {
  const host = (header ?? '')
    .toLowerCase()
    .replace(/:\d+$/, '')
    .replace(/^\[(.*)\]$/, '$1');
  if (isLoopback(host) || (names && (isIP(host) !== 0 || names.some((name) => name.toLowerCase() === host)))) return;
  const advice = names ? 'start it with --allow-host' : 'use localhost, or start it with --token-file and --allow-host';
  throw new MoonsieveError(
    'Forbidden',
    `this server does not answer for the host ${JSON.stringify(shorten(host, 300))}: ${advice}`,
  );
}
