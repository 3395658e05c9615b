// Compares the two Pod Security packs with Kubernetes' own test data.
// Set POD_SECURITY to a checkout of github.com/kubernetes/pod-security-admission at commit 8f84a87.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { cliJson } from '../support/cli.ts';

const CORPUS = process.env.POD_SECURITY;
if (!CORPUS) throw new Error('Set POD_SECURITY to a checkout of github.com/kubernetes/pod-security-admission.');

const MINOR_VERSIONS = Array.from({ length: 38 }, (_, minor) => minor);

/** A failing file is named after the check that it breaks. This is our policy for each of those checks. */
const POLICIES: Record<string, string> = {
  allowprivilegeescalation: 'privilege-escalations',
  apparmorprofile: 'unconfined-apparmor-profiles',
  capabilities_baseline: 'added-capabilities',
  capabilities_restricted: 'unrestricted-capabilities',
  hostnamespaces: 'host-namespaces',
  hostpathvolumes: 'host-path-volumes',
  hostports: 'host-ports',
  hostprobesandhostlifecycle: 'host-probes',
  privileged: 'privileged-containers',
  procmount: 'unmasked-proc-mounts',
  procmount_restricted: 'user-namespace-proc-mounts',
  restrictedvolumes: 'restricted-volume-types',
  runasnonroot: 'missing-run-as-non-root',
  runasuser: 'root-user-ids',
  seccompprofile_baseline: 'unconfined-seccomp-profiles',
  seccompprofile_restricted: 'missing-seccomp-profiles',
  selinuxoptions: 'custom-selinux-options',
  sysctls: 'unsafe-sysctls',
  windowshostprocess: 'host-process-containers',
};

/**
 * Where a restricted check includes a baseline one, Kubernetes reports both under the restricted name. Our restricted
 * policy has only what the level adds, so that one Exception is enough. These files break only the baseline part.
 */
const BASELINE_PARTS: Record<string, string> = {
  restrictedvolumes19: 'host-path-volumes',
  seccompprofile_restricted1: 'unconfined-seccomp-profiles',
  seccompprofile_restricted4: 'unconfined-seccomp-profiles',
};

/** Each workload's API version, and how its spec holds a Pod template. */
const WORKLOADS: Record<string, [apiVersion: string, wrap: (template: unknown) => unknown]> = {
  ReplicationController: ['v1', (template) => ({ template })],
  Deployment: ['apps/v1', (template) => ({ template })],
  ReplicaSet: ['apps/v1', (template) => ({ template })],
  StatefulSet: ['apps/v1', (template) => ({ template })],
  DaemonSet: ['apps/v1', (template) => ({ template })],
  Job: ['batch/v1', (template) => ({ template })],
  CronJob: ['batch/v1', (template) => ({ jobTemplate: { spec: { template } } })],
};

function readPods(folder: string) {
  return ['pass', 'fail'].flatMap((verdict) =>
    readdirSync(join(folder, verdict)).map((file) => {
      const { metadata, spec } = parse(readFileSync(join(folder, verdict, file), 'utf8'));
      return { verdict, name: basename(file, '.yaml'), template: { metadata, spec } };
    }),
  );
}

/** Maps `KIND VERDICT/NAME` to the policies that match. A Pod's verdict is its folder, and a workload's its namespace. */
function groupPolicies(results: any[]): Map<string, string[]> {
  const policies = new Map<string, string[]>();
  for (const result of results) {
    for (const { kind, namespace, name, source } of result.matches) {
      const key = `${kind} ${namespace ?? basename(dirname(source.file))}/${name}`;
      policies.set(key, [...(policies.get(key) ?? []), result.name]);
    }
  }
  return policies;
}

describe.each(['baseline', 'restricted'])('pod-security-%s', (level) => {
  test.each(MINOR_VERSIONS)("gives Kubernetes' verdict at 1.%i, on Pods and in every workload", async (minor) => {
    const folder = join(CORPUS, 'test/testdata', level, `v1.${minor}`);
    const pods = readPods(folder);
    expect(pods.length).toBeGreaterThanOrEqual(40);
    const items = pods.flatMap(({ verdict, name, template }) =>
      Object.entries(WORKLOADS).map(([kind, [apiVersion, wrap]]) => ({
        apiVersion,
        kind,
        metadata: { namespace: verdict, name },
        spec: wrap(template),
      })),
    );
    const args = ['select', `pod-security-${level}`, '--param', `version=1.${minor}`, '--from', folder, '--from', '-'];
    const { code, results } = await cliJson(args, { stdin: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }) });
    expect(code).toBe(0);
    for (const { counts } of results) expect(counts.listed).toBe(pods.length + items.length);

    const policies = groupPolicies(results);
    for (const { verdict, name } of pods) {
      const found = policies.get(`Pod ${verdict}/${name}`) ?? [];
      if (verdict === 'pass') expect.soft(found, name).toEqual([]);
      else expect.soft(found, name).toContain(BASELINE_PARTS[name] ?? POLICIES[name.replace(/\d+$/, '')]);
      for (const kind of Object.keys(WORKLOADS)) {
        expect.soft(policies.get(`${kind} ${verdict}/${name}`) ?? [], `${kind} ${name}`).toEqual(found);
      }
    }
  });
});
