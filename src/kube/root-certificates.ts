import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { rootCertificates } from 'node:tls';

// This file finds the certificates that this machine trusts, in the places where kubectl looks for them.

/** Only the first of these that can be read is used. SSL_CERT_FILE replaces the list. */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/pki/tls/cacert.pem',
  '/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem',
  '/etc/ssl/cert.pem',
];
/** Every file in each of these is used. SSL_CERT_DIR replaces the list. */
const SYSTEM_FOLDERS = ['/etc/ssl/certs', '/etc/pki/tls/certs'];

const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** Splits a PEM bundle. Node stops reading a whole bundle at its first damaged entry, whereas kubectl skips that entry. */
export function splitCertificates(bundle = ''): string[] {
  return bundle.match(PEM_CERTIFICATE) ?? [];
}

/** As in kubectl, a file or folder of the system's store that cannot be read adds nothing. */
function tryRead<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

const readBundle = (file: string): string | undefined => tryRead(() => readFileSync(file, 'latin1'));

/** Returns the certificates of the system's store, which SSL_CERT_FILE and SSL_CERT_DIR can move. */
export function readSystemRoots(): readonly string[] {
  const { SSL_CERT_FILE: file, SSL_CERT_DIR: folders } = process.env;
  const bundle = (file ? [file] : SYSTEM_BUNDLES).map(readBundle).find((text) => text !== undefined);
  const others = (folders ? folders.split(delimiter) : SYSTEM_FOLDERS).flatMap((folder) =>
    (tryRead(() => readdirSync(folder)) ?? []).map((name) => readBundle(join(folder, name))),
  );
  const roots = new Set([bundle, ...others].flatMap((text) => splitCertificates(text)));
  // Slim container images and Windows have no such files, so the public roots that come with Node stand in for them.
  return roots.size > 0 || file || folders ? [...roots] : rootCertificates;
}

/** Returns the certificates in NODE_EXTRA_CA_CERTS. Node itself ignores them once it is given any other. */
export function readExtraRoots(): string[] {
  const file = process.env.NODE_EXTRA_CA_CERTS;
  return file ? splitCertificates(readBundle(file)) : [];
}
