import { BlockList, isIP } from 'node:net';
import { unescape as decodePercents } from 'node:querystring';
import { domainToASCII } from 'node:url';
import { MoonsieveError } from '../model/errors.ts';

// This file chooses the proxy for an API server as kubectl does: the kubeconfig's `proxy-url`, or else HTTPS_PROXY or
// HTTP_PROXY unless NO_PROXY exempts the server.

const DEFAULT_PORTS: Record<string, number> = { 'http:': 80, 'https:': 443, 'socks5:': 1080, 'socks5h:': 1080 };
const LOOPBACK = ['127.0.0.0/8', '::1', '::ffff:127.0.0.0/104'];

export interface Address {
  /** An IPv6 address has no brackets. */
  host: string;
  port: number;
}

export interface ProxyConfig extends Address {
  protocol: 'http' | 'https' | 'socks5';
  login?: { username: string; password: string };
  /** It is `proxy-url`, or the name of the environment variable. */
  source: string;
  /** It names the proxy in error messages, without its login. */
  description: string;
}

export function getAddress({ hostname, port, protocol }: URL): Address {
  return { host: hostname.replace(/^\[(.*)\]$/, '$1'), port: Number(port || DEFAULT_PORTS[protocol]) };
}

/** Takes `range` as an IP address or a CIDR. Returns false if it is neither. */
function isInRange(host: string, range: string): boolean {
  const [, network = '', bits] = /^([^/]*)(?:\/(\d+))?$/.exec(range) ?? [];
  if (!isIP(host) || isIP(host) !== isIP(network)) return false;
  const [family, width] = isIP(host) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  const prefix = Number(bits ?? width);
  if (prefix > width) return false;
  const list = new BlockList();
  list.addSubnet(network, prefix, family);
  return list.check(host, family);
}

export function isLoopback(host: string): boolean {
  return host === 'localhost' || LOOPBACK.some((range) => isInRange(host, range));
}

/** `example.com` covers that name and its subdomains. `.example.com` and `*.example.com` cover only the subdomains. */
function isInDomain(host: string, pattern: string): boolean {
  const bare = pattern.replace(/^\*?\./, '');
  const domain = /^[ -~]*$/.test(bare) ? bare : domainToASCII(bare);
  return host.endsWith(`.${domain}`) || (bare === pattern && host === domain);
}

function matchesNoProxy({ host, port }: Address, entry: string): boolean {
  if (entry === '*' || isInRange(host, entry)) return true;
  const [, bracketed, plain, onlyPort] = /^(?:\[(.+)\]|([^:]+)):(\d*)$/.exec(entry) ?? [];
  const name = bracketed ?? plain ?? entry;
  if (name === '' || name.includes('/') || (onlyPort && onlyPort !== String(port))) return false;
  return isIP(host) ? isInRange(host, name) : isInDomain(host, name);
}

/** Reads a variable by its name in upper case, or if that is empty, in lower case. */
function readVariable(env: NodeJS.ProcessEnv, upperCase: string): { name: string; value: string } {
  const name = env[upperCase] ? upperCase : upperCase.toLowerCase();
  return { name, value: env[name] ?? '' };
}

function parseProxy(text: string, source: string): ProxyConfig {
  const url = URL.parse(text.includes('://') ? text : `http://${text}`);
  // An unescaped / ? or # in a password ends the host early. Part of the login would then be looked up and shown.
  if (!url?.hostname || !DEFAULT_PORTS[url.protocol] || `${url.pathname}${url.search}${url.hash}`.includes('@')) {
    const form = 'write it as http://, https:// or socks5://[USER:PASSWORD@]HOST:PORT, with the login percent-encoded';
    throw new MoonsieveError('Invalid', `${source} is not the URL of a proxy: ${form}`);
  }
  const protocol = url.protocol === 'http:' ? 'http' : url.protocol === 'https:' ? 'https' : 'socks5';
  const address = getAddress(url);
  const [username, password] = [decodePercents(url.username), decodePercents(url.password)];
  return {
    ...address,
    protocol,
    login: username || password ? { username, password } : undefined,
    source,
    description: `the proxy ${protocol}://${url.hostname}:${address.port} from ${source}`,
  };
}

/** Returns undefined if the server is reached directly. Throws Invalid if the proxy that applies is malformed. */
export function chooseProxy(
  server: URL,
  proxyUrl: string | null | undefined,
  env: NodeJS.ProcessEnv,
): ProxyConfig | undefined {
  if (proxyUrl) return parseProxy(proxyUrl, 'proxy-url');
  const { name, value } = readVariable(env, server.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY');
  const address = getAddress(server);
  if (!value || isLoopback(address.host)) return undefined;
  const exemptions = readVariable(env, 'NO_PROXY').value.toLowerCase().split(',');
  return exemptions.some((entry) => matchesNoProxy(address, entry.trim())) ? undefined : parseProxy(value, name);
}
