import { createHash, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { type ConnectionOptions, createSecureContext, type PeerCertificate, type SecureContext } from 'node:tls';
import { MoonsieveError } from '../model/errors.ts';
import { createCache } from './cache.ts';
import { getErrorCode } from './failures.ts';
import { readExtraRoots, readSystemRoots, splitCertificates } from './root-certificates.ts';

// This file decides whether the certificate of an API server or of an HTTPS proxy is trusted, by kubectl's rules.

/** A kubeconfig's TLS fields, with its files read. Certificates and keys are PEM. */
export interface TlsConfig {
  /** If it is empty, this machine's store is used. */
  ca?: string;
  cert?: string;
  key?: string;
  insecure?: boolean;
  /** Trusts NODE_EXTRA_CA_CERTS even beside a `ca`. */
  withExtraRoots?: boolean;
}

export interface TlsSettings {
  /** Settings with the same id are equal, and so may share connections. */
  id: string;
  options: Pick<ConnectionOptions, 'secureContext' | 'servername' | 'rejectUnauthorized' | 'checkServerIdentity'>;
}

/** The peer's certificate must be valid for one of `names`. The first of them is sent as SNI. */
export type LoadTlsSettings = (config: TlsConfig, names: [string, ...string[]]) => Promise<TlsSettings>;

const hash = (value: unknown): string => createHash('sha256').update(JSON.stringify(value)).digest('base64');

/** Removes the brackets of an IPv6 address and the final dot of a host name, neither of which a certificate has. */
const normalizeName = (name: string): string => name.replace(/^\[(.*)\]$|\.$/, '$1').toLowerCase();

/** Node's own check is looser than kubectl's: it falls back on the Common Name, and takes `a*` for a wildcard. */
function isValidFor(name: string, { raw, subjectaltname = '' }: PeerCertificate): boolean {
  if (isIP(name)) return new X509Certificate(raw).checkIP(name) !== undefined;
  const entries = subjectaltname.toLowerCase().split(', ');
  return entries.includes(`dns:${name}`) || entries.includes(`dns:${name.replace(/^[^.]+/, '*')}`);
}

function checkNames(names: string[], peer: PeerCertificate): Error | undefined {
  if (names.some((name) => isValidFor(name, peer))) return undefined;
  return Object.assign(new Error('the certificate is for another name'), { code: 'ERR_TLS_CERT_ALTNAME_INVALID' });
}

function listRoots({ ca, insecure, withExtraRoots }: TlsConfig): string[] {
  if (!ca) return insecure ? [] : [...readSystemRoots(), ...readExtraRoots()];
  const roots = splitCertificates(ca);
  if (roots.length === 0) {
    throw new MoonsieveError('Invalid', "the kubeconfig's certificate-authority holds no PEM certificate");
  }
  return withExtraRoots ? [...roots, ...readExtraRoots()] : roots;
}

function createContext(config: TlsConfig): { context: SecureContext; digest: string } {
  const { cert, key } = config;
  const ca = listRoots(config);
  try {
    // As in kubectl, a chain may end at any trusted certificate: a root, an intermediate, or the server's own.
    const context = createSecureContext({ ca, cert, key, allowPartialTrustChain: true });
    return { context, digest: hash([ca, cert, key]) };
  } catch (error) {
    const message = `the kubeconfig's client certificate or key is malformed (${getErrorCode(error)})`;
    throw new MoonsieveError('Invalid', message);
  }
}

/** Clusters with the same TLS fields share one parsed copy of them. This machine's store is read again after `rereadMs`. */
export function createTlsLoader(rereadMs: number): LoadTlsSettings {
  const contexts = createCache<ReturnType<typeof createContext>>(() => rereadMs);

  return async (config, givenNames) => {
    const { context, digest } = await contexts(hash(config), async () => createContext(config));
    const names = givenNames.map(normalizeName);
    const [sni = ''] = names;
    // kubectl refuses insecure-skip-tls-verify beside a certificate-authority, so that pair never turns the check off.
    const rejectUnauthorized = !config.insecure || Boolean(config.ca);
    return {
      id: hash([digest, names, rejectUnauthorized]),
      options: {
        secureContext: context,
        // SNI cannot carry an IP address, and newer versions of Node throw if they are given one.
        servername: isIP(sni) ? '' : sni,
        rejectUnauthorized,
        checkServerIdentity: (_host, peer) => checkNames(names, peer),
      },
    };
  };
}
