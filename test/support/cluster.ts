import { randomBytes } from 'node:crypto';
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inject } from 'vitest';
import { type Access, send } from './admin.ts';
import { type ControlPlane, startControlPlane } from './control-plane.ts';
import { eventually } from './eventually.ts';
import { tempDir } from './temp.ts';

export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; [field: string]: unknown };
  [field: string]: unknown;
}

/** An RBAC rule. By default: the core group, the verbs get, list and watch, and every namespace. */
export interface Grant {
  resources: string[];
  apiGroups?: string[];
  verbs?: string[];
  resourceNames?: string[];
  namespace?: string;
}

/** A kubeconfig context. By default it reaches this cluster as its administrator. */
export interface Context {
  token?: string;
  server?: string;
  /** Raw kubeconfig fields, added to the cluster entry. */
  cluster?: Record<string, unknown>;
  /** Raw kubeconfig fields, in place of the token. */
  user?: Record<string, unknown>;
}

export const uniqueName = (prefix: string) => `${prefix}-${randomBytes(4).toString('hex')}`;

function administer(access: Access) {
  const plurals = new Map<string, string>();

  async function pathOf({ apiVersion, kind, metadata: { name, namespace } }: Manifest) {
    const base = `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;
    const key = `${apiVersion}/${kind}`;
    if (!plurals.has(key)) {
      // A kind is served a moment after its CRD is made.
      await eventually(async () => {
        const { resources } = await send(access, 'GET', base);
        plurals.set(key, resources.find((it: any) => it.kind === kind && !it.name.includes('/')).name);
      });
    }
    return `${base}${namespace ? `/namespaces/${namespace}` : ''}/${plurals.get(key)}/${encodeURIComponent(name)}`;
  }

  /** Creates or replaces an object, and returns it as stored. */
  async function apply(object: Manifest) {
    const path = `${await pathOf(object)}?fieldManager=test&force=true`;
    return send(access, 'PATCH', path, object, 'application/apply-patch+yaml');
  }

  const remove = async (object: Manifest) => send(access, 'DELETE', await pathOf(object));

  /** Lets `user` do something, and returns the function that revokes it. Both wait until the server obeys. */
  async function grant(user: string, { namespace, ...given }: Grant) {
    const rule = { apiGroups: [''], verbs: ['get', 'list', 'watch'], ...given };
    const [apiGroup, name] = ['rbac.authorization.k8s.io', uniqueName('grant')];
    const apiVersion = `${apiGroup}/v1`;
    // Asking about a resource that only this role names tells it apart from the user's other roles.
    const marker = { apiGroups: [''], resources: [name], verbs: ['get'] };
    const review = { spec: { user, resourceAttributes: { namespace, resource: name, verb: 'get' } } };
    const allowed = async (): Promise<boolean> =>
      (await send(access, 'POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', review)).status.allowed;
    await apply({ apiVersion, kind: 'ClusterRole', metadata: { name }, rules: [rule, marker] });
    const binding = await apply({
      apiVersion,
      kind: namespace ? 'RoleBinding' : 'ClusterRoleBinding',
      metadata: { name, namespace },
      roleRef: { apiGroup, kind: 'ClusterRole', name },
      subjects: [{ apiGroup, kind: 'User', name: user }],
    });
    await eventually(allowed);
    return async () => {
      await remove(binding);
      await eventually(async () => !(await allowed()));
    };
  }

  /** The text of a kubeconfig. The first context is the current one. */
  function kubeconfigText(contexts: Record<string, Context> = { admin: {} }) {
    const entries = Object.entries(contexts);
    const trust = { 'certificate-authority-data': Buffer.from(access.ca).toString('base64') };
    return JSON.stringify({
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': entries[0]?.[0],
      contexts: entries.map(([name]) => ({ name, context: { cluster: name, user: name } })),
      clusters: entries.map(([name, { server = access.server, cluster }]) => ({
        name,
        cluster: { server, ...trust, ...cluster },
      })),
      users: entries.map(([name, { token = access.token, user = { token } }]) => ({ name, user })),
    });
  }

  return {
    access,
    apply,
    delete: remove,
    grant,
    kubeconfigText,
    request: (method: string, path: string, body?: unknown) => send(access, method, path, body),
    get: async (object: Manifest) => send(access, 'GET', await pathOf(object)),

    /** A JSON merge patch, of the object or of its `status`. */
    async patch(object: Manifest, patch: unknown, subresource?: 'status') {
      const path = `${await pathOf(object)}${subresource ? `/${subresource}` : ''}`;
      return send(access, 'PATCH', path, patch, 'application/merge-patch+json');
    },

    /** Makes a namespace that no other test uses, and returns its name. */
    async namespace(labels?: Record<string, string>) {
      const name = uniqueName('test');
      await apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } });
      return name;
    },

    /** Serves a kind that takes any fields. The group is a new one unless given. */
    async defineKind(
      kind: string,
      { group = `${uniqueName('g')}.test`, versions = ['v1'], scope = 'Namespaced' } = {},
    ) {
      const plural = `${kind.toLowerCase()}s`;
      const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
      const crd = await apply({
        apiVersion: 'apiextensions.k8s.io/v1',
        kind: 'CustomResourceDefinition',
        metadata: { name: `${plural}.${group}` },
        spec: {
          group,
          scope,
          names: { kind, plural },
          versions: versions.map((name, index) => ({ name, served: true, storage: index === 0, schema })),
        },
      });
      const apiVersion = `${group}/${versions[0]}`;
      for (const version of versions) await pathOf({ apiVersion: `${group}/${version}`, kind, metadata: { name: '' } });
      await eventually(() => send(access, 'GET', `/apis/${apiVersion}/${plural}`));
      // The list of groups is kept by another controller, which can lag behind on a busy server.
      await eventually(async () => {
        const { groups } = await send(access, 'GET', '/apis');
        const listed = groups.find((it: any) => it.name === group).versions.map((it: any) => it.version);
        return versions.every((version) => listed.includes(version));
      });
      return { group, apiVersion, kind, crd };
    },

    /** A new ServiceAccount, with no rights until they are granted. */
    async serviceAccount() {
      const metadata = { namespace: 'default', name: uniqueName('account') };
      const path = await pathOf(await apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata }));
      const user = `system:serviceaccount:default:${metadata.name}`;
      const token: string = (await send(access, 'POST', `${path}/token`, { spec: {} })).status.token;
      return { user, token, grant: (rule: Grant) => grant(user, rule) };
    },

    /** Writes a kubeconfig, to a new file or over `file`, and returns its path. */
    kubeconfig(contexts?: Record<string, Context>, file = join(tempDir(), 'kubeconfig')) {
      writeFileSync(`${file}.new`, kubeconfigText(contexts));
      renameSync(`${file}.new`, file);
      return file;
    },
  };
}

export type TestCluster = ReturnType<typeof administer>;

/** All test files use this cluster at the same time. Keep to a namespace, labels or a kind of your own. */
export const cluster: TestCluster = administer(inject('cluster') as Access);

/**
 * Starts a cluster of the caller's own, which takes seconds. It is for a test that restarts it, needs controllers or other
 * flags, or depends on what is in every namespace or of every kind.
 */
export async function startCluster(
  options: { args?: string[]; controllers?: boolean } = {},
): Promise<TestCluster & ControlPlane> {
  const plane = await startControlPlane(options.args, options.controllers);
  return { ...administer(plane.access), ...plane };
}
