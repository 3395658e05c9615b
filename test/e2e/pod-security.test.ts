import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { cliJson } from '../support/cli.ts';
import { startCluster } from '../support/cluster.ts';

type Level = 'baseline' | 'restricted';

/** The words with which the API server names the control of each policy. */
const BASELINE_REASONS = {
  'added-capabilities': 'non-default capabilities',
  'custom-selinux-options': 'seLinuxOptions',
  'host-namespaces': 'host namespaces',
  'host-path-volumes': 'hostPath volumes',
  'host-ports': 'hostPort',
  'host-probes': 'probe or lifecycle host',
  'host-process-containers': 'hostProcess',
  'privileged-containers': 'privileged',
  'unconfined-apparmor-profiles': 'forbidden AppArmor profile',
  'unconfined-seccomp-profiles': 'seccompProfile',
  'unmasked-proc-mounts': 'procMount',
  'unsafe-sysctls': 'forbidden sysctls',
};
const REASONS: Record<Level, Record<string, string>> = {
  baseline: BASELINE_REASONS,
  restricted: {
    ...BASELINE_REASONS,
    'added-capabilities': 'unrestricted capabilities',
    'host-path-volumes': 'restricted volume types',
    'missing-run-as-non-root': 'runAsNonRoot != true',
    'missing-seccomp-profiles': 'seccompProfile',
    'privilege-escalations': 'allowPrivilegeEscalation != false',
    'restricted-volume-types': 'restricted volume types',
    'root-user-ids': 'runAsUser=0',
    'unrestricted-capabilities': 'unrestricted capabilities',
    'user-namespace-proc-mounts': 'procMount',
  },
};

/** Gives `usual` most of the time, so that a Pod breaks only a few controls, and many break none. */
const mostly = (usual: unknown, ...others: unknown[]) =>
  fc.oneof({ weight: 11, arbitrary: fc.constant(usual) }, { weight: 1, arbitrary: fc.constantFrom(...others) });

const PROFILES = [{ type: 'Unconfined' }, { type: 'RuntimeDefault' }, { type: 'Localhost', localhostProfile: 'own' }];
const SELINUX = [
  { type: 'spc_t' },
  { type: 'container_t' },
  { type: 'container_engine_t' },
  { user: 'u' },
  { role: 'r' },
];
const SYSCTLS = [
  'kernel.msgmax',
  'kernel.shm_rmid_forced',
  'net.ipv4.ip_local_reserved_ports',
  'net.ipv4.tcp_fin_timeout',
  'net.ipv4.tcp_rmem',
  'net.ipv4.tcp_notsent_lowat',
];
const VOLUMES = [
  {},
  { hostPath: { path: '/var/log' } },
  { nfs: { server: 'files', path: '/' } },
  { secret: { secretName: 'web' } },
  { csi: { driver: 'csi.example' } },
];

const generateContainer = (name: string) =>
  fc.record({
    name: fc.constant(name),
    image: fc.constant('registry.example/web:1'),
    ports: mostly(undefined, [{ containerPort: 80 }], [{ containerPort: 81, hostPort: 81 }]),
    securityContext: fc.record({
      allowPrivilegeEscalation: mostly(false, true, undefined),
      appArmorProfile: mostly(undefined, ...PROFILES),
      capabilities: fc.record({
        add: mostly(undefined, ['NET_BIND_SERVICE'], ['CHOWN'], ['NET_RAW'], ['chown']),
        drop: mostly(['ALL'], ['all'], ['NET_RAW'], undefined),
      }),
      runAsNonRoot: mostly(undefined, true, false),
      runAsUser: mostly(undefined, 0, 1000),
      seccompProfile: mostly(undefined, ...PROFILES),
      seLinuxOptions: mostly(undefined, ...SELINUX),
    }),
  });

const linuxSpec = fc.record({
  hostNetwork: mostly(undefined, true, false),
  hostPID: mostly(undefined, true, false),
  hostIPC: mostly(undefined, true, false),
  initContainers: fc.array(generateContainer('setup'), { maxLength: 1 }),
  containers: fc.tuple(generateContainer('app')),
  volumes: fc.subarray(VOLUMES, { maxLength: 1 }).map((sources) => sources.map((it) => ({ name: 'data', ...it }))),
  securityContext: fc.record({
    appArmorProfile: mostly(undefined, ...PROFILES),
    runAsNonRoot: mostly(true, false, undefined),
    runAsUser: mostly(undefined, 0, 1000),
    seccompProfile: mostly({ type: 'RuntimeDefault' }, undefined, ...PROFILES),
    seLinuxOptions: mostly(undefined, ...SELINUX),
  }),
});

/** Changes that the API server takes only together with other fields, or only on an ordinary container. */
const VARIANTS: ((pod: any, app: any) => unknown)[] = [
  () => {},
  (_, app) => Object.assign(app.securityContext, { privileged: true, allowPrivilegeEscalation: true }),
  (_, app) => Object.assign(app, { livenessProbe: { tcpSocket: { host: 'db.example', port: 80 } } }),
  (_, app) => Object.assign(app, { lifecycle: { preStop: { httpGet: { host: 'db.example', port: 80 } } } }),
  ({ spec }) => Object.assign(spec, { hostUsers: false }),
  ({ spec }) => Object.assign(spec, { hostNetwork: true }),
  ({ spec }, app) => {
    spec.hostUsers = false;
    app.securityContext.procMount = 'Unmasked';
  },
  ({ spec }) => {
    spec.hostNetwork = true;
    spec.securityContext.windowsOptions = { hostProcess: true };
  },
  (pod) => {
    const securityContext = { runAsNonRoot: pod.spec.securityContext.runAsNonRoot };
    pod.spec = {
      os: { name: 'windows' },
      securityContext,
      containers: [{ name: 'app', image: 'registry.example/iis:1' }],
    };
  },
  ...['unconfined', 'localhost/own'].map((profile) => (pod: any) => {
    pod.metadata.annotations = { 'container.apparmor.security.beta.kubernetes.io/app': profile };
  }),
  ...SYSCTLS.map((name) => (pod: any) => {
    pod.spec.securityContext.sysctls = [{ name, value: '1' }];
  }),
];

const PODS = fc.sample(fc.noBias(linuxSpec), { seed: 15, numRuns: 12 * VARIANTS.length }).map((spec, i) => {
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: `pod-${i}` }, spec: structuredClone(spec) };
  VARIANTS[i % VARIANTS.length]?.(pod, pod.spec.containers[0]);
  return pod;
});

let cluster: Awaited<ReturnType<typeof startCluster>>;
let serverVersion: string;
const validPods: typeof PODS = [];

/** Returns the API server's refusal of a Pod, or an empty string if it would create the Pod. */
const tryToCreate = (namespace: string, pod: unknown): Promise<string> =>
  cluster.request('POST', `/api/v1/namespaces/${namespace}/pods?dryRun=All`, pod).then(
    () => '',
    (error: Error) => error.message,
  );

beforeAll(async () => {
  cluster = await startCluster({ args: ['--allow-privileged'] });
  serverVersion = (await cluster.request('GET', '/version')).gitVersion;
  // The valid Pods are stored, so that the packs can also judge them with the API server's defaults filled in.
  for (const pod of PODS) {
    const refusal = await tryToCreate('default', pod);
    if (refusal.includes(': 422 ')) continue;
    await cluster.request('POST', '/api/v1/namespaces/default/pods', pod);
    validPods.push(pod);
  }
  expect(validPods.length).toBeGreaterThan(0.8 * PODS.length);
});

afterAll(() => cluster.stop());

/** Maps the name of each Pod to the controls that the API server says it breaks. */
async function askAdmission(level: Level, version: string): Promise<Record<string, string[]>> {
  const namespace = await cluster.namespace({
    'pod-security.kubernetes.io/enforce': level,
    'pod-security.kubernetes.io/enforce-version': version,
  });
  const known = [...new Set(Object.values(REASONS[level]))].sort();
  const entries = validPods.map(async (pod) => {
    const refusal = await tryToCreate(namespace, pod);
    const reasons = known.filter((reason) => new RegExp(`(: |\\), )${reason}s? \\(`).test(refusal));
    if (refusal && reasons.length === 0) throw new Error(`refused for an unknown reason: ${refusal}`);
    return [pod.metadata.name, reasons];
  });
  return Object.fromEntries(await Promise.all(entries));
}

/** Maps the name of each Pod to the controls whose policies match it. */
async function askPack(level: Level, args: string[], stdin?: string): Promise<Record<string, string[]>> {
  const { code, results } = await cliJson(['select', `pod-security-${level}`, ...args], { stdin });
  expect(code).toBe(0);
  const entries = validPods.map(({ metadata: { name } }) => {
    const matching = results.filter((result: any) => result.matches.some((match: any) => match.name === name));
    return [name, [...new Set<string>(matching.map((result: any) => REASONS[level][result.name]))].sort()];
  });
  return Object.fromEntries(entries);
}

describe.each<Level>(['baseline', 'restricted'])('pod-security-%s', (level) => {
  test.each(['v1.25', 'v1.28', 'v1.31'])('names the same controls in manifests as admission at %s', async (version) => {
    const stdin = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: validPods });
    const found = await askPack(level, ['--param', `version=${version}`, '--from', '-'], stdin);
    expect(found).toEqual(await askAdmission(level, version));
  });

  test("follows the cluster's own version by default, on live Pods that break each control or none", async () => {
    const expected = await askAdmission(level, 'latest');
    expect(await askPack(level, ['--kubeconfig', cluster.kubeconfig()])).toEqual(expected);

    const hasHostProbes = Number(serverVersion.split('.')[1]) >= 34;
    const controls = Object.values(REASONS[level]).filter(
      (it) => hasHostProbes || it !== REASONS[level]['host-probes'],
    );
    expect(new Set(Object.values(expected).flat())).toEqual(new Set(controls));
    expect(Object.values(expected)).toContainEqual([]);
  });
});

test('the security pack finds nothing in what Kubernetes itself installs', async () => {
  const { code, results } = await cliJson(['select', 'security', '--kubeconfig', cluster.kubeconfig()]);
  expect(code).toBe(0);

  expect(results.flatMap(({ matches }: any) => matches).filter(({ kind }: any) => kind !== 'Pod')).toEqual([]);
  expect(results.find(({ name }: any) => name === 'cluster-admin-bindings').counts.listed).toBeGreaterThan(30);
});
