import { dirname } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { type Certificate, issueCertificate } from '../../support/certificates.ts';
import { cluster } from '../../support/cluster.ts';
import { setNetworkEnv, startFrontEnd, tryBoth, tryMoonsieve } from '../../support/network.ts';
import { tempDir, tempFile } from '../../support/temp.ts';

const NAMES = 'IP:127.0.0.1,IP:2001:db8::1,DNS:api.test,DNS:*.wild.test,DNS:part*.half.test';
const root = issueCertificate('root');
const intermediate = issueCertificate('intermediate', root);
const server = issueCertificate('server', intermediate, NAMES);
const sibling = issueCertificate('sibling', intermediate, NAMES);
const stranger = issueCertificate('stranger');

const TRUSTED = ['ok', 'ok'];
const REFUSED = [expect.stringMatching(/^Unreachable: .*certificate-authority/), expect.stringContaining('x509')];

beforeEach(() => setNetworkEnv());

/** Writes a kubeconfig that trusts `ca`, for a server that presents `chain`. */
async function serve(ca: string, fields = {}, chain: Certificate[] = [server, intermediate]): Promise<string> {
  const port = await startFrontEnd({ cert: chain.map(({ cert }) => cert).join(''), key: chain[0]?.key });
  const trust = { 'certificate-authority-data': btoa(ca), ...fields };
  return cluster.kubeconfig({ prod: { server: `https://127.0.0.1:${port}`, cluster: trust } });
}

test.each([
  ['the root', root.cert],
  ['an intermediate', intermediate.cert],
  ["the server's own certificate", server.cert],
  ['a damaged entry and the root', `-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n${root.cert}`],
])('a certificate-authority that holds %s is trusted, as by kubectl', async (_, ca) => {
  expect(await tryBoth(await serve(ca))).toEqual(TRUSTED);
});

test('a certificate-authority file may hold an intermediate that the server does not send', async () => {
  const file = await serve('', { 'certificate-authority': intermediate.certFile }, [server]);
  expect(await tryBoth(file)).toEqual(TRUSTED);
});

test.each([
  ['another CA', stranger.cert, [server, intermediate]],
  ["another server's certificate from the same CA", sibling.cert, [server, intermediate]],
  ['an intermediate, when its root signed the server', intermediate.cert, [issueCertificate('a', root, NAMES), root]],
  ['a server certificate that signed the one presented', server.cert, [issueCertificate('b', server, NAMES), server]],
])('a certificate-authority that holds %s is refused, as by kubectl', async (_, ca, chain) => {
  expect(await tryBoth(await serve(ca, {}, chain))).toEqual(REFUSED);
});

test.each([
  ['SSL_CERT_FILE', { SSL_CERT_FILE: root.certFile }],
  ['SSL_CERT_FILE with an intermediate', { SSL_CERT_FILE: intermediate.certFile }],
  ['SSL_CERT_DIR', { SSL_CERT_DIR: `${tempDir()}/absent:${dirname(root.certFile)}` }],
])('with no certificate-authority, %s is trusted, as by kubectl', async (_, env) => {
  setNetworkEnv(env);
  expect(await tryBoth(await serve(''))).toEqual(TRUSTED);
});

test('with no certificate-authority, NODE_EXTRA_CA_CERTS adds to the store', async () => {
  setNetworkEnv({ NODE_EXTRA_CA_CERTS: root.certFile, SSL_CERT_FILE: stranger.certFile });
  expect(await tryMoonsieve(await serve(''))).toBe('ok');
});

test('an empty store trusts nothing, whatever NODE_TLS_REJECT_UNAUTHORIZED says', async () => {
  setNetworkEnv({ SSL_CERT_FILE: tempFile('empty', ''), SSL_CERT_DIR: tempDir(), NODE_TLS_REJECT_UNAUTHORIZED: '0' });
  expect(await tryBoth(await serve(''))).toEqual(REFUSED);
});

test("a certificate-authority replaces all of this machine's trust", async () => {
  setNetworkEnv({ SSL_CERT_FILE: root.certFile, NODE_EXTRA_CA_CERTS: root.certFile });
  expect(await tryBoth(await serve(stranger.cert))).toEqual(REFUSED);
});

test('a certificate-authority without a certificate is Invalid, and does not fall back on the store', async () => {
  setNetworkEnv({ SSL_CERT_FILE: root.certFile });
  expect(await tryMoonsieve(await serve('no PEM'))).toMatch(/^Invalid: .*holds no PEM certificate/);
});

test('insecure-skip-tls-verify does not turn off a certificate-authority beside it', async () => {
  const insecure = { 'insecure-skip-tls-verify': true };
  expect(await tryMoonsieve(await serve(stranger.cert, insecure))).toEqual(REFUSED[0]);
  expect(await tryMoonsieve(await serve(root.cert, insecure))).toBe('ok');
});

test.each([
  ['API.test.', TRUSTED],
  ['a.wild.test', TRUSTED],
  ['[2001:db8:0::1]', TRUSTED],
  ['127.0.0.2', REFUSED],
  ['a.b.wild.test', REFUSED],
  ['partly.half.test', REFUSED],
])('the tls-server-name %s is judged as by kubectl', async (name, expected) => {
  expect(await tryBoth(await serve(root.cert, { 'tls-server-name': name }))).toEqual(expected);
});

test('a Common Name is no name of the server, as for kubectl', async () => {
  const chain = [issueCertificate('api.test', root, 'IP:127.0.0.1')];
  expect(await tryBoth(await serve(root.cert, { 'tls-server-name': 'api.test' }, chain))).toEqual(REFUSED);
});

test.each([
  ['api.test', ['api.test']],
  ['127.0.0.1', []],
])('the tls-server-name %s is sent as the SNI %j', async (name, expected) => {
  const sent = new Set<string>();
  const port = await startFrontEnd({
    cert: server.cert,
    key: server.key,
    SNICallback(sni, done) {
      sent.add(sni);
      done(null);
    },
  });
  const trust = { 'certificate-authority-data': btoa(intermediate.cert + root.cert), 'tls-server-name': name };
  const file = cluster.kubeconfig({ prod: { server: `https://127.0.0.1:${port}`, cluster: trust } });
  expect([await tryMoonsieve(file), [...sent]]).toEqual(['ok', expected]);
});
