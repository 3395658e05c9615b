import { isDeepStrictEqual } from 'node:util';
import type { ClusterApi } from '../../kube/clusters.ts';
import { hasReason, MoonsieveError } from '../../model/errors.ts';
import type { LabelRequirement } from '../../model/labels.ts';
import { type KubeObject, toObjectRef } from '../../model/object.ts';
import { readType } from '../../model/type-match.ts';
import {
  DEFINITION_ANNOTATION,
  FLEET_LABEL,
  hashToHex,
  MANAGED_BY_LABEL,
  MANAGER,
  type ReportContent,
} from '../../report/policy-report.ts';

// This file reads and writes one fleet's reports on one cluster, in either API. It touches no report of anyone else.

export interface ReportKind {
  apiVersion: string;
  kind: string;
  namespaced: boolean;
}

/** Of the kinds with one scope, reports are written in the first that the worker can list. */
export const REPORT_KINDS: readonly ReportKind[] = [
  { apiVersion: 'wgpolicyk8s.io/v1alpha2', kind: 'PolicyReport', namespaced: true },
  { apiVersion: 'wgpolicyk8s.io/v1alpha2', kind: 'ClusterPolicyReport', namespaced: false },
  { apiVersion: 'openreports.io/v1alpha1', kind: 'Report', namespaced: true },
  { apiVersion: 'openreports.io/v1alpha1', kind: 'ClusterReport', namespaced: false },
];

/** It lets a changed report be told from an unchanged one by its metadata. */
const DIGEST_ANNOTATION = 'moonsieve.dev/digest';

export interface ReportAccess {
  api: ClusterApi;
  fleet: string;
  signal: AbortSignal;
  onWrite: (verb: 'create' | 'update' | 'delete') => void;
}

/** The kinds in which reports are written, and the metadata of those that exist in any kind. */
export interface Survey {
  kinds: ReportKind[];
  reports: KubeObject[];
  /** It says why no kind could be used for a scope, if none could. */
  missing: Record<'namespaced' | 'cluster', MoonsieveError>;
}

function isManagedByOthers({ metadata }: KubeObject): boolean {
  return (metadata?.labels?.[MANAGED_BY_LABEL] ?? MANAGER) !== MANAGER;
}

export async function listReports(
  { api, fleet, signal }: ReportAccess,
  { apiVersion, kind }: Pick<ReportKind, 'apiVersion' | 'kind'>,
  filter: { name?: string; metadataOnly?: boolean },
): Promise<KubeObject[]> {
  const labels: LabelRequirement[] = [{ key: FLEET_LABEL, operator: 'In', values: [fleet] }];
  let reports: KubeObject[] = [];
  for await (const page of api.list({ ...readType({ apiVersion, kind }), ...filter, labels }, signal)) {
    const { items } = JSON.parse(new TextDecoder().decode(page.json)) as { items: KubeObject[] | null };
    if (page.restarted) reports = [];
    for (const item of items ?? []) if (!isManagedByOthers(item)) reports.push({ ...item, apiVersion, kind });
  }
  return reports;
}

/**
 * Lists the metadata of the reports in `candidates`, or only of those with one of the `names`. A kind that is not served is
 * passed over. So is a forbidden one, unless it is `inUse` and so may hold reports. Throws if no kind is left.
 */
export async function surveyReports(
  access: ReportAccess,
  candidates: readonly ReportKind[],
  inUse: readonly string[],
  names: readonly (string | undefined)[] = [undefined],
): Promise<Survey> {
  const advice = 'install the CRDs of wgpolicyk8s.io/v1alpha2 or openreports.io/v1alpha1';
  const missing = new MoonsieveError('KindNotServed', `the cluster serves no kind for these reports: ${advice}`);
  const survey: Survey = { kinds: [], reports: [], missing: { namespaced: missing, cluster: missing } };
  for (const candidate of candidates) {
    try {
      for (const name of names) {
        survey.reports = survey.reports.concat(await listReports(access, candidate, { name, metadataOnly: true }));
      }
      if (!survey.kinds.some(({ namespaced }) => namespaced === candidate.namespaced)) survey.kinds.push(candidate);
    } catch (error) {
      const scope = candidate.namespaced ? 'namespaced' : 'cluster';
      if (hasReason(error, 'Forbidden') && !inUse.includes(candidate.kind)) survey.missing[scope] = error;
      else if (!hasReason(error, 'KindNotServed')) throw error;
    }
  }
  if (survey.kinds.length === 0) throw survey.missing[survey.missing.namespaced === missing ? 'cluster' : 'namespaced'];
  return survey;
}

/** Replaces moonsieve's own labels or annotations, and keeps those that others have added. */
function mergeEntries(
  live: Record<string, string> | null | undefined,
  own: Record<string, string>,
): Record<string, string> {
  return {
    ...Object.fromEntries(Object.entries(live ?? {}).filter(([key]) => !key.startsWith('moonsieve.dev/'))),
    ...own,
  };
}

/** Whether a report that has lost the fleet's label, and so was not listed, is still the one that moonsieve wrote. */
function isOwnReport(report: KubeObject, { annotations }: ReportContent): boolean {
  const definition = report.metadata?.annotations?.[DEFINITION_ANNOTATION];
  return definition === annotations[DEFINITION_ANNOTATION] && !isManagedByOthers(report);
}

/**
 * Creates or replaces a report, unless `live` has that content already, and returns it as it then is. `isWhole` says that
 * `live` has its results, which are then compared. Otherwise its digest is believed.
 */
export async function writeReport(
  access: ReportAccess,
  address: KubeObject,
  content: ReportContent,
  live: KubeObject | undefined,
  isWhole: boolean,
): Promise<KubeObject> {
  const { api, signal, onWrite } = access;
  const {
    apiVersion: _version,
    kind: _kind,
    metadata: { managedFields: _fields, ...before } = {},
    ...body
  } = live ?? address;
  const labels = mergeEntries(before.labels, content.labels);
  const annotations = mergeEntries(before.annotations, {
    ...content.annotations,
    [DIGEST_ANNOTATION]: hashToHex(content.body),
  });
  const hasMetadata = isDeepStrictEqual([labels, annotations], [before.labels, before.annotations]);
  if (live && hasMetadata && (!isWhole || isDeepStrictEqual(body, content.body))) return live;

  const report = { ...address, metadata: { ...before, labels, annotations }, ...content.body };
  try {
    const { metadata = {} } = await (live ? api.replace(report, { signal }) : api.create(report, { signal }));
    onWrite(live ? 'update' : 'create');
    return { ...address, metadata };
  } catch (error) {
    const other = !live && hasReason(error, 'Conflict') ? await api.get(toObjectRef(address), signal) : undefined;
    if (!other || !isOwnReport(other, content)) throw error;
    return writeReport(access, address, content, other, true);
  }
}

/** The preconditions spare a report that someone has replaced or taken over since it was listed. */
export async function deleteReport({ api, signal, onWrite }: ReportAccess, report: KubeObject): Promise<void> {
  const { uid, resourceVersion, deletionTimestamp } = report.metadata ?? {};
  if (deletionTimestamp) return;
  try {
    await api.delete(toObjectRef(report), { uid, resourceVersion, signal });
    onWrite('delete');
  } catch (error) {
    if (!hasReason(error, 'NotFound')) throw error;
  }
}
