import { expect, test } from 'vitest';
import { issueCertificate } from '../support/certificates.ts';
import { cliJson } from '../support/cli.ts';
import { cluster } from '../support/cluster.ts';
import { startForwardProxy, startFrontEnd } from '../support/network.ts';
import { folderOf } from '../support/tester.ts';

test('select reaches a cluster through a SOCKS proxy in HTTPS_PROXY, and trusts SSL_CERT_FILE', async () => {
  const ca = issueCertificate('ca');
  const target = `api.moonsieve.test:${await startFrontEnd(issueCertificate('server', ca, 'DNS:api.moonsieve.test'))}`;
  const proxy = await startForwardProxy('socks5');
  const prod = { server: `https://${target}`, cluster: { 'certificate-authority-data': null } };
  const env = { KUBECONFIG: cluster.kubeconfig({ prod }), HTTPS_PROXY: proxy.url, SSL_CERT_FILE: ca.certFile };
  const cwd = folderOf({ 'policy.yaml': { version: 'v1', kind: 'Namespace', name: 'kube-system' } });
  const { code, stdout } = await cliJson(['select', 'policy.yaml', '--cluster', 'prod'], { cwd, env });
  expect([code, stdout]).toEqual([0, expect.stringContaining('"kube-system"')]);
  expect([...new Set(proxy.targets)]).toEqual([target]);
});
