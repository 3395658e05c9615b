// Labels each PersistentVolumeClaim that is seen unbound, on every registered cluster. Workers need --allow-writes.
//   MOONSIEVE_REDIS=redis://127.0.0.1:6379 node examples/controller.mjs NAMESPACE
import { connect } from 'moonsieve';

const client = connect({ redis: process.env.MOONSIEVE_REDIS });
const document = (kind, name, spec) => ({ apiVersion: 'moonsieve.dev/v1', kind, metadata: { name }, spec });
process.once('SIGTERM', () => void client.close());

const evaluate = 'function evaluate() return {matching = obj.status.phase ~= "Bound"} end';
await client.submit(
  document('Selection', 'claims-to-label', {
    clusterSelector: '',
    watch: true,
    resourceSelectors: [{ version: 'v1', kind: 'PersistentVolumeClaim', namespace: process.argv[2], evaluate }],
  }),
);

async function reconcile() {
  for (const { cluster, status, partial, matches } of await client.status('Selection/claims-to-label')) {
    // Any other result holds an earlier answer, or none.
    if (status !== 'Provisioned' || partial) continue;
    for (const { namespace, name, uid } of matches) {
      const patch = JSON.stringify({ metadata: { uid, labels: { 'example.com/seen-unbound': 'true' } } });
      const kube = { resource: 'persistentvolumeclaims', namespace, name, patch };
      // An Action runs once for each name, so it is safe to come here again, after a restart too.
      await client.submit(document('Action', `label-${uid}`, { actionType: 'Patch', kube }), { clusters: [cluster] });
    }
  }
}

// An event only says when to look. The feed starts with what it has retained, so nothing falls between the two.
await reconcile();
for await (const { kind, name } of client.events()) {
  if (kind === 'Selection' && name === 'claims-to-label') await reconcile();
}
