import { Clusters } from '../kube/clusters.ts';
import type { ParseJson } from '../model/json.ts';
import { clusterAccessOf, type Flags } from './flags.ts';

/** The caller closes them, and so does an interrupt: credential plugins have a process group of their own. */
export function openClusters(flags: Flags, parseJson?: ParseJson): Clusters {
  const clusters = new Clusters({ ...clusterAccessOf(flags), parseJson });
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.once(signal, () => {
      clusters.close();
      process.kill(process.pid, signal);
    });
  }
  return clusters;
}
