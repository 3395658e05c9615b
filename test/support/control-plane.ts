import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Access, send } from './admin.ts';
import { reservePort, type Stop, startServer } from './process.ts';
import { tempDir } from './temp.ts';

export interface ControlPlane {
  access: Access;
  /** The URL of its etcd. */
  etcd: string;
  /** Kills the API server, and leaves etcd running. */
  kill(): Promise<void>;
  /** Kills the API server if it is running, and starts it with the same address and data. */
  restart(): Promise<void>;
  stop(): Promise<void>;
}

function startControllers(access: Access, dir: string): Promise<Stop> {
  const kubeconfig = {
    'current-context': 'admin',
    contexts: [{ name: 'admin', context: { cluster: 'own', user: 'admin' } }],
    clusters: [{ name: 'own', cluster: { server: access.server, 'certificate-authority': 'apiserver.crt' } }],
    users: [{ name: 'admin', user: { token: access.token } }],
  };
  writeFileSync(join(dir, 'kubeconfig'), JSON.stringify(kubeconfig));
  const args = [
    '--kubeconfig=kubeconfig',
    '--secure-port=0',
    '--leader-elect=false',
    '--flex-volume-plugin-dir=flex',
    '--controllers=namespace,garbagecollector,serviceaccount,deployment,replicaset,job,pvc-protection',
  ];
  const ready = () => send(access, 'GET', '/api/v1/namespaces/default/serviceaccounts/default');
  return startServer('kube-controller-manager', dir, args, ready);
}

/**
 * etcd and kube-apiserver on loopback. Without `controllers`, nothing is garbage-collected and no Namespace finishes
 * being deleted. There is no kubelet, so Pods stay Pending.
 */
export async function startControlPlane(extraArgs: string[] = [], controllers = false): Promise<ControlPlane> {
  const token = randomUUID();
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'prime256v1' });
  const dir = tempDir({
    'tokens.csv': `${token},admin,admin,system:masters\n`,
    'sa.key': privateKey.export({ type: 'sec1', format: 'pem' }).toString(),
  });

  const [client, peer] = [`http://127.0.0.1:${await reservePort()}`, `http://127.0.0.1:${await reservePort()}`];
  const etcdArgs = [
    '--data-dir=etcd',
    `--listen-client-urls=${client}`,
    `--advertise-client-urls=${client}`,
    `--listen-peer-urls=${peer}`,
    `--initial-advertise-peer-urls=${peer}`,
    `--initial-cluster=default=${peer}`,
    '--unsafe-no-fsync',
  ];
  const stopEtcd = await startServer('etcd', dir, etcdArgs, async () => (await fetch(`${client}/health`)).ok);

  const port = await reservePort();
  const access = { server: `https://127.0.0.1:${port}`, token, ca: '', key: '' };
  const args = [
    `--etcd-servers=${client}`,
    '--bind-address=127.0.0.1',
    `--secure-port=${port}`,
    '--advertise-address=127.0.0.1',
    '--endpoint-reconciler-type=none',
    '--cert-dir=.',
    '--token-auth-file=tokens.csv',
    '--authorization-mode=RBAC',
    `--service-account-issuer=${access.server}`,
    '--service-account-key-file=sa.key',
    '--service-account-signing-key-file=sa.key',
    '--service-cluster-ip-range=10.0.0.0/16',
    '--disable-admission-plugins=ServiceAccount',
    // Streaming lists need a newer etcd than conda-forge has.
    '--feature-gates=WatchList=false',
    ...extraArgs,
  ];
  const start = () =>
    startServer('kube-apiserver', dir, args, async () => {
      access.ca = readFileSync(join(dir, 'apiserver.crt'), 'utf8');
      access.key = readFileSync(join(dir, 'apiserver.key'), 'utf8');
      await send(access, 'GET', '/readyz');
      await send(access, 'GET', '/api/v1/namespaces/default');
    });
  let kill = await start().catch(async (error) => {
    await stopEtcd();
    throw error;
  });
  const stopControllers = controllers
    ? await startControllers(access, dir).catch(async (error) => {
        await Promise.all([kill(), stopEtcd()]);
        throw error;
      })
    : undefined;

  return {
    access,
    etcd: client,
    kill: () => kill(),
    async restart() {
      await kill();
      kill = await start();
    },
    async stop() {
      await stopControllers?.();
      await kill();
      await stopEtcd();
    },
  };
}
