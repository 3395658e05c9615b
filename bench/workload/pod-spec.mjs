// Draws the Pod template of one workload. A few of them have the faults that the bundled policies look for.
import { drawBelow, drawHex, drawSuffix, happens, pick, repeat } from './random.mjs';

const REGISTRIES = ['registry.example.com/team/', 'ghcr.io/example/', 'quay.io/example/', 'example/', ''];
const SIDECARS = ['proxy', 'exporter', 'log-shipper', 'config-reloader'];
const SERVICES = 'CACHE QUEUE SEARCH BILLING AUTH MAIL STORE METRICS TRACING CATALOG ORDERS LEDGER'.split(' ');

/** Each draws the end of a variable's name, and its value. */
const SETTINGS = [
  () => ['HOST', `${drawSuffix(6)}.ns-${drawBelow(50)}.svc.cluster.local`],
  () => ['PORT', `${1024 + drawBelow(9000)}`],
  () => ['URL', `https://${drawSuffix(8)}.example.com/v${1 + drawBelow(3)}`],
  () => ['TIMEOUT', `${1 + drawBelow(120)}s`],
  () => ['ENABLED', pick(['true', 'false'])],
  () => ['LOG_LEVEL', pick(['debug', 'info', 'warn'])],
  () => ['POOL_SIZE', `${1 + drawBelow(64)}`],
  () => ['OPTS', `-Xmx${128 * (1 + drawBelow(16))}m -Dregion=${pick(['zürich', 'são-paulo', 'oregon'])}`],
];

function drawImage(name) {
  const version = `${drawBelow(4)}.${drawBelow(40)}.${drawBelow(12)}`;
  const digest = happens(10) ? `@sha256:${drawHex(64)}` : '';
  return `${pick(REGISTRIES)}${name}:${happens(10) ? 'latest' : pick([version, `v${version}`, drawHex(7)]) + digest}`;
}

function drawVariable(app) {
  const service = pick(SERVICES);
  if (happens(12)) return { name: `${service}_TOKEN`, valueFrom: { secretKeyRef: { name: app, key: 'token' } } };
  if (happens(1)) return { name: `${service}_PASSWORD`, value: drawSuffix(16) };
  const [setting, value] = pick(SETTINGS)();
  return { name: `${service}_${setting}`, value };
}

function drawVariables(app, count) {
  const variables = repeat(count, () => drawVariable(app));
  return happens(10) ? variables : [...new Map(variables.map((it) => [it.name, it])).values()];
}

function drawResources() {
  const requests = { cpu: `${10 * (1 + drawBelow(50))}m`, memory: `${32 * (1 + drawBelow(24))}Mi` };
  const limits = { cpu: `${1 + drawBelow(4)}`, memory: `${1 + drawBelow(8)}Gi` };
  return happens(5) ? {} : { requests, ...(happens(80) && { limits }) };
}

function drawSecurityContext() {
  if (happens(4)) return { privileged: true };
  if (happens(8)) return { capabilities: { add: [pick(['NET_ADMIN', 'NET_BIND_SERVICE', 'SYS_PTRACE'])] } };
  return { allowPrivilegeEscalation: false, readOnlyRootFilesystem: happens(60), capabilities: { drop: ['ALL'] } };
}

function drawProbe(port) {
  const check = happens(80) ? { httpGet: { path: pick(['/ready', '/healthz']), port, scheme: 'HTTP' } } : undefined;
  const timing = { periodSeconds: 5 * (1 + drawBelow(6)), timeoutSeconds: 1, successThreshold: 1, failureThreshold: 3 };
  return { ...(check ?? { tcpSocket: { port } }), ...timing };
}

function drawContainer(name, app, volumes, port) {
  return {
    name,
    image: drawImage(name === 'app' ? app : name),
    imagePullPolicy: pick(['IfNotPresent', 'IfNotPresent', 'Always']),
    ...(happens(30) && { args: repeat(1 + drawBelow(3), () => `--${drawSuffix(7)}=${drawBelow(100)}`) }),
    ...(port && { ports: [{ name: name === 'app' ? 'http' : name, containerPort: port, protocol: 'TCP' }] }),
    ...(happens(90) && { env: drawVariables(app, 1 + drawBelow(name === 'app' ? 12 : 4)) }),
    resources: drawResources(),
    ...(port && happens(88) && { readinessProbe: drawProbe(port) }),
    ...(port && happens(25) && { livenessProbe: drawProbe(port) }),
    ...(happens(45) && { securityContext: drawSecurityContext() }),
    volumeMounts: name === 'app' ? volumes.map((it) => ({ name: it.name, mountPath: `/mnt/${it.name}` })) : [],
    terminationMessagePath: '/dev/termination-log',
    terminationMessagePolicy: 'File',
  };
}

function drawVolumes(app, kind) {
  const hostPath = { path: pick(['/var/log', '/proc', '/run/containerd/containerd.sock']), type: '' };
  return [
    happens(40) && { name: 'config', configMap: { name: `${app}-config`, defaultMode: 420 } },
    happens(15) && { name: 'tls', secret: { secretName: `${app}-tls`, defaultMode: 420 } },
    happens(20) && { name: 'scratch', emptyDir: {} },
    kind === 'StatefulSet' && { name: 'data', persistentVolumeClaim: { claimName: `${app}-data` } },
    happens(kind === 'DaemonSet' ? 60 : 1) && { name: 'host', hostPath },
  ].filter(Boolean);
}

/** `kind` is that of the Pods' controller. */
export function drawPodSpec(app, kind) {
  const volumes = drawVolumes(app, kind);
  const names = ['app', ...SIDECARS.filter(() => happens(17))];
  return {
    ...(happens(15) && { initContainers: [drawContainer('migrate', app, volumes)] }),
    containers: names.map((name, index) => drawContainer(name, app, volumes, 8080 + index)),
    volumes,
    restartPolicy: kind === 'Job' ? 'Never' : 'Always',
    dnsPolicy: 'ClusterFirst',
    serviceAccountName: happens(50) ? app : 'default',
    securityContext: happens(40) ? { runAsNonRoot: true, runAsUser: 1000 + drawBelow(9000) } : {},
    ...(happens(kind === 'DaemonSet' ? 20 : 0) && { hostPID: true }),
    ...(happens(20) && { nodeSelector: { pool: pick(['general', 'memory', 'spot']) } }),
    terminationGracePeriodSeconds: pick([30, 30, 60]),
    tolerations: [
      { key: 'node.kubernetes.io/not-ready', operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 300 },
    ],
  };
}
