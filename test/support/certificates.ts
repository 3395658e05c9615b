import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { findProgram } from './binaries.ts';
import { tempDir } from './temp.ts';

export interface Certificate {
  cert: string;
  key: string;
  certFile: string;
  keyFile: string;
}

/** Makes a certificate for `names`, such as `DNS:a.test,IP:::1`, or without them a CA. With no `issuer` it signs itself. */
export function issueCertificate(commonName: string, issuer?: Certificate, names?: string): Certificate {
  const dir = tempDir({ config: '[req]\ndistinguished_name = dn\n[dn]\n' });
  const [certFile, keyFile] = [join(dir, 'cert.pem'), join(dir, 'key.pem')];
  const extensions = names ? ['basicConstraints=CA:FALSE', `subjectAltName=${names}`] : ['basicConstraints=CA:TRUE'];
  const args = [
    ...'req -config config -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1'.split(' '),
    '-subj',
    `/CN=${commonName}`,
    '-out',
    certFile,
    '-keyout',
    keyFile,
    ...extensions.flatMap((extension) => ['-addext', extension]),
    ...(issuer ? ['-CA', issuer.certFile, '-CAkey', issuer.keyFile] : []),
  ];
  execFileSync(findProgram('openssl') ?? 'openssl', args, { cwd: dir, stdio: 'pipe' });
  return { cert: readFileSync(certFile, 'utf8'), key: readFileSync(keyFile, 'utf8'), certFile, keyFile };
}
