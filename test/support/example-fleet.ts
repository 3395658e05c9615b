import type { Match, Outcome } from '../../src/model/result.ts';
import { sampleTrend } from '../../src/store/trend.ts';
import { load } from '../../src/tester/index.ts';
import { found, startStoredFleet } from './stored-fleet.ts';

// A made-up fleet for pictures of the console: bundled policies, with invented answers that are the same each time.

const REGIONS = ['eu-west', 'eu-north', 'us-east', 'us-west', 'ap-south'];
const STAGES = ['prod', 'prod', 'prod', 'prod', 'staging', 'staging', 'dev', 'dev', 'edge', 'ci'];
const WORKLOADS = Object.entries({
  shop: ['storefront', 'cart', 'catalog', 'checkout', 'reviews'],
  payments: ['gateway', 'ledger', 'refunds'],
  search: ['indexer', 'query-api', 'suggest'],
  monitoring: ['node-exporter', 'log-shipper', 'dashboards'],
  data: ['etl-nightly', 'warehouse-sync', 'stream-joiner'],
  identity: ['login', 'sessions'],
  legacy: ['billing', 'reports'],
  media: ['thumbnailer', 'uploads'],
  ingress: ['edge-proxy'],
  mail: ['dispatcher'],
}).flatMap(([namespace, names]) => names.map((name) => ({ namespace, name })));

/** The share of the clusters on which a policy of each severity tends to find something. */
const SPREAD: Record<string, number> = { critical: 0.1, high: 0.2, medium: 0.55, low: 0.9, info: 0.9 };

const HOUR_MS = 3_600_000;

function createRandom() {
  let state = 7;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

function inventMatches(spec: any, count: number, start: number): Match[] {
  const kind = spec.resourceSelectors[0].kind ?? 'Deployment';
  const message = spec.description.split(/\.\s/)[0].replace(/\s+/g, ' ');
  return Array.from({ length: count }, (_, at) => WORKLOADS[(start + at) % WORKLOADS.length]!).flatMap(
    ({ namespace, name }): Match[] => {
      const since = new Date(Date.now() - (1 + ((name.length * (start + 1) * 37) % 600)) * HOUR_MS).toISOString();
      if (kind !== 'Pod') return [{ apiVersion: 'v1', kind, namespace, name, message, since }];
      const owner = { kind: 'Deployment', name };
      return ['x7k2p', 'm4q9d'].map((end) => ({
        apiVersion: 'v1',
        kind,
        namespace,
        name: `${name}-6d5f8-${end}`,
        message,
        since,
        owner,
      }));
    },
  );
}

export async function startExampleFleet({ clusterCount = 50, policyCount = 70 } = {}) {
  const fleet = await startStoredFleet();
  const { client, db } = fleet;
  const random = createRandom();
  const clusters = Array.from({ length: clusterCount }, (_, at) => {
    const labels = { env: STAGES[Math.floor(at / 5) % STAGES.length]!, region: REGIONS[at % 5]! };
    return {
      name: `${labels.env}-${labels.region}-${Math.floor(at / 5) + 1}`,
      labels,
      neglect: 0.3 + 1.6 * random() ** 2,
    };
  });
  for (const { name, labels } of clusters) await client.addCluster(name, { labels });
  const names = clusters.map(({ name }) => name);

  const packs = await Promise.all(['recommended', 'reliability', 'security', 'unused'].map((pack) => load(pack)));
  const policies = [...new Map(packs.flat().map((it: any) => [it.metadata.name, it.spec]))].slice(0, policyCount);
  const savers = new Map<string, (outcome: Outcome, on?: string[]) => Promise<void>>();
  for (const [name, spec] of policies) {
    const save = await fleet.submit(name, names, spec);
    savers.set(name, save);
    const spread = SPREAD[spec.severity]! * random() ** 1.5;
    const counts = clusters.map(({ neglect }) =>
      random() < spread * neglect ? Math.ceil(random() ** 2 * 24 * spread) : 0,
    );
    for (const count of new Set(counts)) {
      const matches = inventMatches(spec, count, Math.floor(random() ** 2 * WORKLOADS.length));
      const outcome = { ...found(matches), counts: { listed: 120, matched: matches.length, errors: 0 } };
      await save(
        outcome,
        names.filter((_, at) => counts[at] === count),
      );
    }
  }

  /** Stores the samples of the last 30 days, in which the findings have mostly gone down to what they are now. */
  async function inventHistory() {
    await sampleTrend(db);
    const [[last]] = await db.read(db.layout.trend.listNames());
    const [present] = await db.read(db.layout.trend.field(last!).get());
    const sample = present.value!;
    let factor = 1;
    const writes = Array.from({ length: 119 }, (_, at) => {
      factor = Math.max(0.9, factor + (random() < 0.06 ? 0.09 : (random() - 0.48) * 0.03));
      const scale = (counts: number[]) => counts.map((count) => Math.round(count * factor));
      const time = sample.time - (at + 1) * 6 * HOUR_MS;
      return db.layout.trend.field(String(time)).set({
        ...sample,
        time,
        gaps: [],
        findings: scale(sample.findings),
        rows: sample.rows.map(([tenant, namespace, counts]) => [tenant, namespace, scale(counts)]),
        unbrokenSince: 0,
      });
    });
    const unbroken = db.layout.trend.field(last!).set({ ...sample, unbrokenSince: 0, breaksAt: sample.time + HOUR_MS });
    await db.commit([{ guards: [], writes: [...writes, unbroken] }]);
  }

  /** Fails every policy on one cluster, as when it is down. */
  async function loseCluster(cluster: string) {
    const failure = {
      reason: 'Unreachable',
      message: 'the API server did not accept a connection within 10 s',
    } as const;
    for (const save of savers.values()) await save(failure, [cluster]);
  }

  return { ...fleet, clusters: names, savers, inventHistory, loseCluster };
}
