import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { issueCertificate } from '../../support/certificates.ts';
import { cluster } from '../../support/cluster.ts';
import { tryBoth } from '../../support/network.ts';
import { tempFile } from '../../support/temp.ts';

const { server, ca, token } = cluster.access;
const API_VERSION = 'client.authentication.k8s.io/v1';
const CREDENTIAL = `apiVersion: ${API_VERSION}\nkind: ExecCredential\nstatus:\n  token: ${token}\n`;
const TRUST = `certificate-authority-data: ${btoa(ca)}`;

const buildYaml = ({ top = '', trust = TRUST, user = `token: ${token}`, otherUsers = '', bottom = '' }) => `${top}
contexts: [{name: prod, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: "${server}", ${trust}}}]
users: [{name: u, user: {${user}}}, ${otherUsers}]
${bottom}`;

const printing = (output: string, fields = '') => ({
  user: `exec: {apiVersion: ${API_VERSION}, interactiveMode: Never, command: printf, args: ["%s", ${JSON.stringify(output)}], ${fields}}`,
});

test.each([
  ['YAML 1.1 booleans', { trust: 'insecure-skip-tls-verify: yes, disable-compression: Off' }],
  ['an empty kind, and an entry without a name', { top: 'kind:', otherUsers: '{user: {}}' }],
  ['a second document', { bottom: '---\nusers: [' }],
  ['keys given twice', { top: 'apiVersion: v1\nkind: Config', bottom: 'apiVersion: v1\nkind: Config' }],
  ['empty extensions', { trust: `${TRUST}, extensions: [null, {name: a}, {extension: {}}]` }],
  ['a certificate as a list of bytes', { trust: `certificate-authority-data: [${[...Buffer.from(ca)].join()}]` }],
  ['a token beside a missing tokenFile', { user: `token: ${token}, tokenFile: absent` }],
  ['a client key without a certificate', { user: `token: ${token}, client-key: absent` }],
  ['a plugin that prints YAML', printing(`---\n${CREDENTIAL}  expirationTimestamp: 2099-01-01T00:00:00Z\n`)],
  [
    'a plugin with an odd time and a byte order mark',
    printing(`\uFEFF${CREDENTIAL}  expirationTimestamp: 2099-01-01T1:00:00,5Z`),
  ],
  ['a plugin with a variable that has no value', printing(CREDENTIAL, 'env: [{name: A}], provideClusterInfo: on')],
])('a kubeconfig with %s works, as with kubectl', async (_, parts) => {
  expect(await tryBoth(tempFile('config', buildYaml(parts)))).toEqual(['ok', 'ok']);
});

test('a kubeconfig in UTF-16, as PowerShell writes it, works as with kubectl', async () => {
  const file = tempFile('config', '');
  writeFileSync(file, `\uFEFF${buildYaml({})}`, 'utf16le');
  expect(await tryBoth(file)).toEqual(['ok', 'ok']);
});

test('the plugin of a user who has a client certificate is not run, as by kubectl', async () => {
  const { certFile, keyFile } = issueCertificate('unknown to the server');
  const exec = `exec: {apiVersion: ${API_VERSION}, interactiveMode: Never, command: "false"}`;
  const user = `client-certificate: ${certFile}, client-key: ${keyFile}, ${exec}`;
  const anonymous = expect.stringContaining('system:anonymous');
  expect(await tryBoth(tempFile('config', buildYaml({ user })))).toEqual([anonymous, anonymous]);
});
